"""Opening an input file, and telling its format by its first bytes."""

from __future__ import annotations

import io
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from ...pipeline.readings import InputError
from ..overlap import ahead
from ..parsing.wire.line_protocol import begins_with_points
from .chunk import Table
from .compression import unpacking
from .delimited import read_delimited
from .finding import InputFile
from .json_files import read_json, read_json_lines
from .limits import SizeLimits
from .line_protocol import read_line_protocol
from .message_logs import as_log
from .options import FileOptions
from .parquet import read_parquet
from .partitions import with_partitions
from .signatures import refuse_binary, refuse_text
from .text import NOT_TEXT, pieces
from .workbooks import read_workbook

_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[\[\]{])')
_OBJECT_ON_EACH_LINE = re.compile(rb"(?m)^[ \t]*+\{.*\}[ \t]*+\n\s*+\{")


@contextmanager
def open_table(
    source: InputFile, options: FileOptions, advance: Callable[[int], None]
) -> Generator[Table]:
    """`advance` hears of the bytes that are read."""
    with ExitStack() as stack:
        file = stack.enter_context(source.open())
        limits = SizeLimits(source.size or 0)
        if file.seekable():
            start = file.tell()
            limits.stored = file.seek(0, io.SEEK_END)
            file.seek(start)
        stream: Any = io.BufferedReader(_Counted(file, advance, limits))
        if packed := unpacking(stream):
            stream = packed
        refuse_binary(first := stream.peek(512))
        if first.startswith((b"PAR1", b"PK\x03\x04")):
            if packed or not file.seekable():  # both formats are read from their end
                file = stack.enter_context(tempfile.TemporaryFile())
                file.writelines(limits.of_text(iter(partial(stream.read, 1 << 20), b"")))
            if first.startswith(b"PAR1"):
                table = read_parquet(file, limits)
            else:
                table = read_workbook(file, options, limits)
        elif packed:
            text = limits.of_text(pieces(stream, options.encoding))
            if file.seekable():  # a wait for a pipe could not be interrupted
                text = stack.enter_context(closing(ahead(text)))
            table = _text_table(source.extension, text, options, limits)
            table = replace(table, chunks=limits.of_chunks(table.chunks))
        else:
            table = _text_table(source.extension, pieces(stream, options.encoding), options, limits)
        yield with_partitions(table, source.parts[:-1], options.columns)


def _text_table(
    extension: str, rest: Iterator[bytes], options: FileOptions, limits: SizeLimits
) -> Table:
    head = next(rest, b"")
    source, start = chain([head], rest), head[: 1 << 16]
    if not head or head.isspace():
        return Table("an empty file", ())
    if b"\0" in start[:8]:
        raise InputError(f"This is not {options.encoding or 'UTF-8'} text. {NOT_TEXT}")
    refuse_text(start)
    if not _JSON.match(start) and begins_with_points(start):
        return read_line_protocol(source)
    if not _JSON.match(start) and "json" not in extension:
        return as_log(read_delimited(head, source, options), options)
    by_name = extension in ("jsonl", "ndjson") and not re.match(rb"\s*(\[|\{\n)", start)
    if by_name or _OBJECT_ON_EACH_LINE.search(start):
        return read_json_lines(head, source, options)
    return read_json(source, options, limits)


class _Counted(io.RawIOBase):
    def __init__(self, file: Any, advance: Callable[[int], None], limits: SizeLimits) -> None:
        self._limits, self._read = limits, 0
        self._file = file
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(buffer)
        self._advance(size)
        self._read += size
        self._limits.stored = max(self._limits.stored, self._read)
        return size
