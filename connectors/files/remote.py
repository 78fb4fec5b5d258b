"""Files behind a URL, through fsspec. No name or message from here holds a credential."""

from __future__ import annotations

import io
import re
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

from ...pipeline.readings import InputError
from ..extras import needing_extra
from ..live.credentials import MASK, redacted, secrets_in

_URL = re.compile(r"(?i)(?:\w+::)*[a-z][a-z0-9+.-]+://")
_WEB = re.compile(r"https?://")
_LOGIN = re.compile(r"://([^/:@]*:(?![0-9]*(?:/|\Z))[^?]*|[^/:@]+)@")
_SHORTEST_SECRET = 6
_BLOCK = 1 << 23  # bytes in one request to an object store
_PATIENCE = 120  # seconds for which a web server may send nothing


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


class Remote:
    """What one URL names: a file, a folder or a pattern. Any failure is an InputError."""

    def __init__(self, url: str) -> None:
        # In a chain such as zip://*.csv::s3://bucket/a.zip, the first link names the files.
        first = next(link for link in url.split("::") if "://" in link)
        self._scheme = first.partition("://")[0]
        self._on_web = _WEB.match(first) is not None
        self._secrets = _secrets(url)
        self.name = self._shown(url)
        try:
            with self._translating():
                self._store, self.path = _connect(url)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def name_of(self, path: str) -> str:
        return self._shown(path if is_url(path) else f"{self._scheme}://{path}")

    def listing(self) -> dict[str, int | None]:
        """The size of each file that is named, by its path. Folders are expanded."""
        try:
            with self._translating():
                return {
                    path: file.get("size")
                    for name, entry in sorted(self._entries().items())
                    for path, file in sorted(self._files_in(name, entry).items())
                }
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    @contextmanager
    def opened(self, path: str) -> Generator[io.RawIOBase]:
        """From start to end, as not every server can give part of a file."""
        with self._translating():
            file = self._store.open(path, "rb", block_size=0 if self._on_web else _BLOCK)
        try:
            yield _Download(file, self)
        finally:
            with suppress(Exception):  # it was only read
                file.close()

    def _entries(self) -> dict[str, Any]:
        if re.match(r"[^?]*\*" if self._on_web else r".*[*?[]", self.path):
            if matched := self._store.glob(self.path, detail=True):
                return matched
            if "*" in self.path:
                raise InputError("No file matches this pattern.")
        return {self.path: self._store.info(self.path)}

    def _files_in(self, path: str, entry: Any) -> dict[str, Any]:
        if entry["type"] == "directory":
            return self._store.find(path, detail=True)
        return {path: entry}

    def _shown(self, url: str) -> str:
        bare = url.partition("?")[0] if _WEB.search(url) else url
        return redacted(_LOGIN.sub(f"://{MASK}@", bare), self._secrets)

    @contextmanager
    def _translating(self) -> Generator[None]:
        """Each driver has errors of its own, and they may quote the URL."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(redacted(_explained(error, self._on_web), self._secrets)) from None


class _Download(io.RawIOBase):
    def __init__(self, file: Any, remote: Remote) -> None:
        self._file, self._remote = file, remote

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """It fills the buffer, since the format is told from the first read."""
        filled = 0
        with self._remote._translating():
            while filled < len(buffer) and (piece := self._file.read(len(buffer) - filled)):
                buffer[filled : filled + len(piece)] = piece
                filled += len(piece)
        return filled


def _connect(url: str) -> tuple[Any, str]:
    import fsspec

    options: dict[str, Any] = {}
    for scheme in (link.partition("://")[0] for link in url.split("::") if "://" in link):
        _load_driver(scheme)
        if scheme in ("http", "https"):
            from aiohttp import ClientTimeout

            # aiohttp would otherwise give up on any download after five minutes.
            timeout = ClientTimeout(sock_connect=30, sock_read=_PATIENCE)
            options[scheme] = {"timeout": timeout}
    return fsspec.url_to_fs(url, skip_instance_cache=True, use_listings_cache=False, **options)


def _load_driver(scheme: str) -> None:
    from fsspec import available_protocols, get_filesystem_class, registry

    if scheme not in registry and scheme not in available_protocols():
        raise InputError(
            f"No fsspec driver is known for {scheme}://. A history is a file, a folder, or a URL "
            "such as s3://, gs://, az://, sftp:// or https://."
        )
    if scheme in ("s3", "s3a"):
        with needing_extra("s3", "Reading from S3"):
            get_filesystem_class(scheme)
    try:
        get_filesystem_class(scheme)
    except ImportError as error:
        raise InputError(f"The driver for {scheme}:// is missing. {error}.") from None


def _secrets(url: str) -> list[str]:
    """A driver may quote any part of a login or of a signed query by itself."""
    login, query = _LOGIN.search(url), url.partition("?")[2] if _WEB.search(url) else ""
    password = login[1].partition(":")[2] if login else ""
    token = login[1] if login and not password and _WEB.search(url) else ""
    parts = [*re.split("[/@#]", password), *(it.partition("=")[2] for it in query.split("&"))]
    long_parts = [part for part in parts if len(part) >= _SHORTEST_SECRET]
    return list(filter(None, [*secrets_in(url), token, query, *long_parts]))


def _explained(error: BaseException, on_web: bool) -> str:
    if on_web and isinstance(error, FileNotFoundError):  # as fsspec calls any failure there
        error = error.__cause__ or error
    if isinstance(error, FileNotFoundError):
        return "No such file or folder."
    if isinstance(status := getattr(error, "status", None), int):
        return f"The server answered {status} {getattr(error, 'message', '')}".rstrip() + "."
    cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    return f"{cause}. Check the address and the login."
