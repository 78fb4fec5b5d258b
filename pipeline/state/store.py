"""Where checkpoints lie: a folder, or an object store that fsspec reaches."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .frames import Damaged, Parts, StateError

_ABANDONED = 3600  # seconds after which a half-written file is no other worker's work in hand
_READ_AHEAD = 2**18  # bytes; a driver's default would fetch a piece's rows along with its names


class Store:
    """Files by name. One appears whole or not at all, and a failure is an OSError."""

    def __init__(self, location: str) -> None:
        from fsspec.core import url_to_fs

        try:
            self._files, self._root = url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise StateError(f"cannot keep state in {location}: {error}") from error
        self._location = location.rstrip("/")

    def place(self, name: str) -> str:
        return f"{self._location}/{name}"

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError), _as_os_error():
            if "file" in self._files.protocol:  # fsspec would fail on a file that has just gone
                return [path.name for path in Path(self._root, folder).iterdir()]
            paths: list[str] = self._files.ls(f"{self._root}/{folder}", detail=False)
            return [path.rpartition("/")[2] for path in paths]
        return []

    @contextmanager
    def opened(self, name: str) -> Generator[IO[bytes]]:
        with _as_os_error(), self._files.open(f"{self._root}/{name}", "rb", _READ_AHEAD) as file:
            opened: Any = file
            yield opened

    def write(self, name: str, parts: Parts) -> None:
        path = f"{self._root}/{name}"
        if "file" in self._files.protocol:
            _replace(Path(path), parts)
        else:
            with _as_os_error():  # an object appears only once it is whole
                self._files.pipe_file(path, b"".join(parts))

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError), _as_os_error():
                self._files.rm_file(f"{self._root}/{name}")


def sync_folder(folder: Path) -> None:
    """Make the folder's list of files survive a power cut. Windows has no such step."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def _replace(path: Path, parts: Parts) -> None:
    _make_folder(path.parent)
    for left in path.parent.glob(f"{path.name}.*.part"):
        with suppress(FileNotFoundError):
            if left.stat().st_mtime < time.time() - _ABANDONED:
                left.unlink()
    part = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        with part.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    sync_folder(path.parent)


@contextmanager
def _as_os_error() -> Generator[None]:
    """Each object store's client has errors of its own."""
    try:
        yield
    except (OSError, Damaged, StateError, MemoryError):
        raise
    except Exception as error:
        raise OSError(f"{type(error).__name__}: {error}") from error
