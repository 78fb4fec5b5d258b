"""Data that is written to a terminal, where a feed's name could otherwise steer it."""

from __future__ import annotations

import codecs
import io
import json
from typing import IO, Any


def terminal_safe(stream: IO[bytes]) -> Any:
    """On a terminal, control characters are spelled as JSON would. A pipe gets the exact bytes."""
    return _Escaping(stream) if stream.isatty() else stream


class _Escaping(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        lines = self._decoder.decode(bytes(data)).split("\n")
        self._stream.write("\n".join(map(_escaped, lines)).encode())
        return len(data)


def _escaped(line: str) -> str:
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in line)
