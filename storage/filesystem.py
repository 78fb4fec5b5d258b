"""Where checkpoints lie: a folder, or an object store that fsspec reaches."""

from __future__ import annotations

import secrets
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .durability import sync, sync_folder
from .frames import Damaged, Parts, StateError

_ABANDONED = 3600  # seconds after which a half-written file is no other worker's work in hand
_READ_AHEAD = 2**18  # bytes; a driver's default would fetch a segment's rows along with its names


class FileSystem:
    """Files by name. One appears whole or not at all, and a failure is an OSError."""

    def __init__(self, location: str) -> None:
        self._url, self._location = location, location.rstrip("/")
        try:
            self._connect()
        except Exception as error:  # some drivers log in at once, and each has errors of its own
            cause = str(error).rstrip(".") or type(error).__name__
            raise StateError(
                f"cannot keep state in {location}: {cause}. "
                "Check the address and the login, and that its fsspec driver is installed."
            ) from error

    def place(self, name: str) -> str:
        return f"{self._location}/{name}"

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError), self._using():
            if "file" in self._files.protocol:  # fsspec would fail on a file that has just gone
                return [path.name for path in Path(self._root, folder).iterdir()]
            paths: list[str] = self._files.ls(f"{self._root}/{folder}", detail=False)
            return [path.rpartition("/")[2] for path in paths]
        return []

    @contextmanager
    def opened(self, name: str) -> Generator[IO[bytes]]:
        with self._using(), self._files.open(f"{self._root}/{name}", "rb", _READ_AHEAD) as file:
            opened: Any = file
            yield opened

    def write(self, name: str, parts: Parts) -> None:
        path = f"{self._root}/{name}"
        if "file" in self._files.protocol:
            _replace(Path(path), parts)
            return
        with self._using():
            if self._files.async_impl:  # an object store, where a file appears once it is whole
                self._files.pipe_file(path, b"".join(parts))
            else:
                part = f"{path}.{secrets.token_hex(4)}.part"
                self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
                self._files.pipe_file(part, b"".join(parts))
                self._files.mv(part, path)

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError), self._using():
                self._files.rm_file(f"{self._root}/{name}")

    def _connect(self) -> None:
        from fsspec.core import url_to_fs

        self._files, self._root = url_to_fs(self._url, skip_instance_cache=True)
        # Not as an argument, which some drivers would pass on to their client.
        self._files.dircache.use_listings_cache = False
        self._failed = False

    @contextmanager
    def _using(self) -> Generator[None]:
        """Each driver has errors of its own, and not all of them connect again by themselves."""
        try:
            if self._failed:
                self._connect()
            yield
        except (FileNotFoundError, Damaged, StateError, MemoryError):
            raise
        except Exception as error:
            self._failed = True
            if isinstance(error, OSError):
                raise
            raise OSError(f"{type(error).__name__}: {error}") from error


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
            sync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    sync_folder(path.parent)
