"""Files of InfluxDB line protocol."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from ..parsing import to_column
from ..parsing.wire.line_protocol import NAME, lines_in, parse_point, series_name
from .chunk import Chunk, Table
from .text import Block, blocks

_BROKEN = {"name": "", "tags": {}, "fields": {"": None}, "timestamp": None}


def read_line_protocol(source: Iterable[bytes]) -> Table:
    return Table(NAME, (chunk for block in blocks(source) for chunk in _chunks(block)))


def _chunks(block: Block) -> Iterator[Chunk]:
    """A row for each field."""
    rows = []
    for line, text in lines_in(block.text.decode()):
        point = parse_point(text) or _BROKEN
        for field, value in point["fields"].items():
            name = series_name(point["name"], field, point["tags"])
            rows.append((line, point["timestamp"], name, value, point is _BROKEN))
    if rows:
        lines, times, feeds, values, malformed = zip(*rows, strict=True)
        columns = {"time": to_column(times), "feed": to_column(feeds), "value": to_column(values)}
        yield Chunk(columns, lambda row: f"line {block.line - 1 + lines[row]}", np.array(malformed))
