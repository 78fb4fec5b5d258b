"""Finding input files, and telling their format by their first bytes."""

from __future__ import annotations

import gzip
import io
import re
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ...pipeline.readings import InputError
from ...pipeline.wording import listing
from ..overlap import ahead
from ..parsing.wire.line_protocol import begins_with_points
from .chunk import Table
from .delimited import read_delimited
from .json_files import read_json, read_json_lines
from .limits import SizeLimits
from .line_protocol import read_line_protocol
from .options import FileOptions
from .parquet import read_parquet
from .partitions import with_partitions
from .signatures import refuse_binary, refuse_text
from .text import NOT_TEXT, pieces
from .workbooks import read_workbook

_DATA_FILE = re.compile(r"(?i)\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx|line|lp)(\.gz)?$")
_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[\[\]{])')
_OBJECT_ON_EACH_LINE = re.compile(rb"(?m)^[ \t]*+\{.*\}[ \t]*+\n\s*+\{")


def find_files(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files that the paths name, each once and with folders expanded, and notes on that."""
    files: dict[Path, str] = {}
    passed_over: list[str] = []
    for path in map(str, paths):
        found = [path]
        if path != "-" and Path(path).is_dir():
            inside = [
                str(file)
                for file in sorted(Path(path).rglob("*"))
                if file.is_file()
                and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
            ]
            found = [file for file in inside if _DATA_FILE.search(file)]
            passed_over += [Path(file).name for file in inside if not _DATA_FILE.search(file)]
            if not found:
                raise InputError(f"{path} holds no CSV, TSV, JSON, Parquet or xlsx file.")
        elif path != "-" and not Path(path).exists():
            raise InputError(f"{path}: No such file or folder.")
        for file in found:
            files.setdefault(Path(file).resolve(), file)
    if not files:
        raise InputError("No input was named. Give a file, a folder, or - for standard input.")
    notes = [f"Files of other types were left out: {listing(passed_over)}."] if passed_over else []
    return list(files.values()), notes


def stem(path: str) -> str:
    """The file's name without folder and extensions."""
    return "value" if path == "-" else Path(re.sub(r"(?i)\.gz$", "", path)).stem


@contextmanager
def open_table(path: str, options: FileOptions, advance: Callable[[int], None]) -> Generator[Table]:
    """Open a file, or standard input for "-". `advance` hears of the bytes that are read."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        limits = SizeLimits(0)
        if file.seekable():
            start = file.tell()
            limits.stored = file.seek(0, io.SEEK_END)
            file.seek(start)
        stream: Any = io.BufferedReader(_Counted(file, advance, limits))
        if packed := stream.peek(2).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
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
            table = _text_table(path, text, options, limits)
            table = replace(table, chunks=limits.of_chunks(table.chunks))
        else:
            table = _text_table(path, pieces(stream, options.encoding), options, limits)
        yield with_partitions(table, path, options.columns)


def _text_table(
    path: str, rest: Iterator[bytes], options: FileOptions, limits: SizeLimits
) -> Table:
    head = next(rest, b"")
    source, start = chain([head], rest), head[: 1 << 16]
    if not head or head.isspace():
        return Table("an empty file", ())
    if b"\0" in start[:8]:
        raise InputError(f"This is not {options.encoding or 'UTF-8'} text. {NOT_TEXT}")
    refuse_text(start)
    if not _JSON.match(start) and begins_with_points(start.decode(errors="replace")):
        return read_line_protocol(source)
    named = _DATA_FILE.search(path)
    extension = named[1].lower() if named else ""
    if not _JSON.match(start) and "json" not in extension:
        return read_delimited(head, source, options)
    by_name = extension in ("jsonl", "ndjson") and not re.match(rb"\s*(\[|\{\n)", start)
    if by_name or _OBJECT_ON_EACH_LINE.search(start):
        return read_json_lines(source)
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
