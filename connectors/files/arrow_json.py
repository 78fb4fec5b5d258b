"""JSON Lines of a few regular shapes, which Arrow splits without making Python objects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json
from numpy.typing import NDArray

from ..parsing.cells.arrays import compute, from_numpy, from_texts, number_text, to_numpy

_SAMPLE_BYTES = 1 << 16
_DEEPEST, _LONGEST_KEY = 4, 100
_MOST_SHAPES = 8
_TYPES = {
    frozenset(): pa.string(),
    frozenset({str}): pa.string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}
_TRUE, _FALSE = from_texts([str(True), str(False)])

Columns = dict[str, pa.Array]


def regular_columns(text: bytes) -> Columns | None:
    """The columns, if every line is one object, and the lines have few shapes."""
    data = np.frombuffer(text, np.uint8)
    edges = np.r_[0, np.flatnonzero(data == ord("\n")) + 1]
    if not ((data[edges[:-1]] == ord("{")) & (data[edges[1:] - 2] == ord("}"))).all():
        return None
    return _alike(text, len(edges) - 1) or _by_shape(data, edges)


def _by_shape(data: NDArray[np.uint8], edges: NDArray[np.intp]) -> Columns | None:
    """A word in a number's place adds two quotes, so lines with as many quotes are often alike."""
    quotes = np.diff(np.flatnonzero(data == ord('"')).searchsorted(edges))
    counts, firsts = np.unique(quotes, return_index=True)
    if not 1 < len(counts) <= _MOST_SHAPES:
        return None
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(data)]
    lines = pa.Array.from_buffers(pa.large_binary(), len(quotes), buffers)
    shapes, parts = [np.flatnonzero(quotes == count) for count in counts[firsts.argsort()]], []
    for rows in shapes:
        size = int((edges[rows + 1] - edges[rows]).sum())
        text = lines.take(from_numpy(rows)).buffers()[2][:size].to_pybytes()
        if not (part := _alike(text, len(rows))):
            return None
        parts.append(part)
    names = dict.fromkeys(chain.from_iterable(parts))
    nested = {name[:at] for name in names for at, mark in enumerate(name) if mark == "."}
    if names.keys() & nested or len(quotes) * len(names) > len(data):
        return None
    order, sizes = from_numpy(np.concatenate(shapes).argsort(kind="stable")), list(map(len, shapes))
    return {name: _joined([part.get(name) for part in parts], sizes).take(order) for name in names}


def _joined(parts: Sequence[pa.Array | None], sizes: Sequence[int]) -> pa.Array:
    if len({part.type for part in parts if part is not None}) > 1:
        parts = [part if part is None else number_text(part) for part in parts]
    kind = next(part.type for part in parts if part is not None)
    sized = zip(parts, sizes, strict=True)
    return pa.concat_arrays([pa.nulls(size, kind) if it is None else it for it, size in sized])


def _alike(text: bytes, lines: int) -> Columns | None:
    """The columns, if every line fits the first lines' fields and types."""
    try:
        sample = text[: text.rfind(b"\n", 0, _SAMPLE_BYTES) + 1]
        fields = _fields(msgspec.json.Decoder(dict).decode_lines(sample), _DEEPEST)
        schema = pa.schema(fields)
        width = _flat(pa.Table.from_batches([], schema)).num_columns
        if not fields or lines * width > len(text):
            return None
        table = pyarrow.json.read_json(
            pa.BufferReader(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, RecursionError, pa.ArrowException):
        return None
    table = _flat(table)
    columns = {name: _cells(cells) for name, cells in zip(table.schema.names, table, strict=True)}
    filled = np.zeros(table.num_rows, np.bool_)
    for cells in columns.values():
        filled |= to_numpy(cells.is_valid())
    whole = len(filled) == lines and filled.all() and len(columns) == table.num_columns
    return columns if whole else None


def _fields(records: Sequence[dict[str, Any]], depth: int) -> list[pa.Field]:
    fields = []
    for key in dict.fromkeys(chain.from_iterable(records)):
        cells = [cell for record in records if (cell := record.get(key)) is not None]
        kinds = frozenset(map(type, cells))
        nested = kinds == {dict} and depth
        if len(key) > _LONGEST_KEY or not (nested or kinds in _TYPES):
            raise ValueError("not regular")
        fields.append(
            pa.field(key, pa.struct(_fields(cells, depth - 1)) if nested else _TYPES[kinds])
        )
    return fields


def _flat(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _cells(column: pa.ChunkedArray) -> pa.Array:
    cells = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return compute.if_else(cells, _TRUE, _FALSE) if pa.types.is_boolean(cells.type) else cells
