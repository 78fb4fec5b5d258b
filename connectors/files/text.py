"""A stream of bytes as blocks of whole lines of UTF-8."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from .chunk import LocatedError

BLOCK_BYTES = 1 << 23
LONGEST_LINE = 1 << 24
NOT_TEXT = "Pass --encoding, such as cp1252 or utf-16, or save the file as UTF-8."


class Block(NamedTuple):
    text: bytes  # ends with a line feed
    line: int  # the number of its first line


def pieces(stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """The text as UTF-8, cut anywhere, with line feeds for line ends and no byte-order mark."""
    source: IO[Any] = io.TextIOWrapper(stream, encoding, newline="") if encoding else stream
    start, held = codecs.BOM_UTF8, b""
    while read := source.read(BLOCK_BYTES) + source.readline(BLOCK_BYTES >> 4):
        piece = read.encode() if isinstance(read, str) else read
        piece, start, held = held + piece.removeprefix(start), b"", b""
        if b"\r" in piece:
            if piece.endswith(b"\r"):  # its line feed may open the next piece
                piece, held = piece[:-1], b"\r"
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield piece


def blocks(
    source: Iterable[bytes], whole: Callable[[bytes], int] = lambda text: text.rfind(b"\n") + 1
) -> Iterator[Block]:
    """Regroup pieces, where `whole` tells how many bytes of a text are complete rows."""
    rest, line = b"", 1
    for piece in _ending_in_line_feed(source):
        text = rest + piece
        end = whole(text)
        text, rest = text[:end], text[end:]
        if text:
            yield Block(checked(text, line), line)
            line += count_lines(text)
        if len(rest) > LONGEST_LINE:
            raise LocatedError(
                f"line {line}",
                f"The row is over {LONGEST_LINE >> 20} MB long, or has an open quote.",
            )
    if rest:
        raise LocatedError(
            f"line {line}", 'A quote (") opens and never closes. Remove or close it.'
        )


def checked(text: bytes, line: int = 1) -> bytes:
    """The text, if it is UTF-8."""
    try:
        if not text.isascii():
            text.decode()
    except UnicodeDecodeError as error:
        line += count_lines(text[: error.start])
        raise LocatedError(f"line {line}", f"The text is not UTF-8. {NOT_TEXT}") from None
    return text


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _ending_in_line_feed(source: Iterable[bytes]) -> Iterator[bytes]:
    last = b""
    for piece in source:
        if last:
            yield last
        last = piece
    yield last if last.endswith(b"\n") else last + b"\n"
