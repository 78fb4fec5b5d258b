"""Columns that stand in a file's path, as Hive, Spark and Arrow write them: `wallet=w0/`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from urllib.parse import unquote

import pyarrow as pa

from ..parsing import names
from ..parsing.cells.arrays import as_text, from_texts
from ..parsing.cells.dates import DATE_LIKE
from ..parsing.rules import Columns
from .chunk import Chunk, Table
from .nesting import is_time

_FOLDER = re.compile(r"[^=]+=.*")
_NULL = "__HIVE_DEFAULT_PARTITION__"
# Partitions by these cut one series into pieces.
_PIECE = re.compile(
    r"(?i)(?:^|[\W_])(?:year|yr|yyyy|quarter|month|mm|week|day|dd|hour|hr|hh|minute|date|dt|ds|ymd"
    r"|yyyymm(?:dd)?|bucket|shard|part|partition|batch|chunk)(?:$|[\W_])"
)


def is_partition(folder: str) -> bool:
    return _FOLDER.fullmatch(folder) is not None


def with_partitions(table: Table, folders: Sequence[str], declared: Columns) -> Table:
    """The table with a column for each partition that tells series apart, or that is needed."""
    pairs = [folder.split("=", 1) for folder in takewhile(is_partition, reversed(folders))][::-1]
    found = {unquote(name): "" if text == _NULL else unquote(text) for name, text in pairs}
    dates = [name for name, text in found.items() if DATE_LIKE.match(text)]
    series = [name for name in found if name not in dates and not _PIECE.search(name)]
    wanted = {*series, *declared.time, *declared.feed}

    def chunks() -> Iterator[Chunk]:
        timed = None
        for chunk in table.chunks:
            rows = max(map(len, chunk.columns.values()), default=0)
            if not rows:
                yield chunk
                continue
            timed = _has_time(chunk) if timed is None else timed
            added = {
                name: pa.repeat(from_texts([text])[0], rows)
                for name, text in found.items()
                if name not in chunk.columns and (name in wanted or (name in dates and not timed))
            }
            yield replace(chunk, columns=chunk.columns | added)

    return replace(table, chunks=chunks()).knowing(series=tuple(series)) if found else table


def _has_time(chunk: Chunk) -> bool:
    """Whether a column holds more than a time of day."""
    for name, column in chunk.columns.items():
        cells = as_text(column[:100]).to_pylist()
        if any(map(DATE_LIKE.match, cells)) or (
            names.mentions_time(name) and any(map(is_time, cells))
        ):
            return True
    return False
