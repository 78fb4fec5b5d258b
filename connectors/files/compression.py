"""Compressed files, known by how they begin."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zlib
from typing import Any

import pyarrow as pa

from ...pipeline.readings import InputError

STARTS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "LZ4": rb"\x04\x22\x4d\x18",
}
_OPENERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}


def unpacking(stream: io.BufferedReader[Any]) -> io.BufferedReader[Any] | None:
    """What the stream unpacks to, or None if it is not compressed."""
    start = stream.peek(16)
    name = next((name for name, pattern in STARTS.items() if re.match(pattern, start)), None)
    return io.BufferedReader(_Unpacked(stream, name)) if name else None


class _Unpacked(io.RawIOBase):
    def __init__(self, stream: Any, name: str) -> None:
        opener, self._name = _OPENERS.get(name), name
        self._file = opener(stream) if opener else pa.CompressedInputStream(stream, name.lower())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto(buffer)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
            if getattr(error, "strerror", None):  # the disk failed
                raise
            raise InputError(f"The {self._name} file is damaged or cut short ({error}).") from error
