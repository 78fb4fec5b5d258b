"""Files of InfluxDB line protocol."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from ..parsing.cells.arrays import (
    compute,
    distinct,
    from_numpy,
    from_texts,
    matches,
    select,
    with_exponents,
)
from ..parsing.wire.line_protocol import (
    NAME,
    Points,
    line_numbers,
    series_name,
    split_series,
    unescaped,
    value_of,
)
from .chunk import Chunk, Table
from .text import Block, blocks


def read_line_protocol(source: Iterable[bytes]) -> Table:
    return Table(NAME, filter(None, map(_chunk, blocks(source))))


def _chunk(block: Block) -> Chunk | None:
    """A row for each field."""
    points = Points([block.text])
    lines, starts = points.lines, points.starts
    if not len(lines):
        return None

    def place(row: int) -> str:
        return f"line {block.line - 1 + line_numbers(block.text, starts[lines[row]])}"

    times = points.stamps.take(from_numpy(lines))
    columns = {"time": times, "feed": _feeds(points), "value": _values(points.values)}
    return Chunk(columns, place, ~points.valid[lines])


def _feeds(points: Points) -> pa.Array:
    """Each distinct pair of a series and a field is named once."""
    (series, of_line), (keys, of_field) = distinct(points.series), distinct(points.keys)
    series, keys = list(map(split_series, series)), list(map(unescaped, keys))
    pairs, codes = distinct(from_numpy(of_line[points.lines] * np.int64(len(keys)) + of_field))
    names = [
        series_name(series[one][0], keys[key], series[one][1])
        for one, key in (divmod(pair, len(keys)) for pair in pairs)
    ]
    codes = np.where(points.valid[points.lines], codes, len(names))
    return from_texts([*names, ""]).take(from_numpy(codes))


def _values(written: pa.Array) -> pa.Array:
    """As text, in which a long integer keeps its digits."""
    worded = matches(written, '^["tTfF]')
    numerals = compute.ascii_rtrim(select(written, ~worded).view(pa.string()), "iu")
    numerals = with_exponents(compute.ascii_lower(numerals))
    if not worded.any():
        return numerals
    words, codes = distinct(select(written, worded))
    texts = from_texts([str(value_of(word)) for word in words]).take(from_numpy(codes))
    order = np.where(worded, len(numerals) + np.cumsum(worded), np.cumsum(~worded)) - 1
    return pa.concat_arrays([numerals, texts]).take(from_numpy(order))
