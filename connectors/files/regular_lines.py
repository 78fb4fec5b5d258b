"""JSON Lines whose fields keep their types, which Arrow splits without making Python objects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from ..mapping.arrays import compute, from_texts, to_numpy

_SAMPLE_BYTES = 1 << 16
_DEEPEST, _LONGEST_KEY = 4, 100
_TYPES = {
    frozenset(): pa.string(),
    frozenset({str}): pa.string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}
_TRUE, _FALSE = from_texts([str(True), str(False)])


def regular_columns(text: bytes) -> dict[str, pa.Array] | None:
    """The columns, if every line is one object that fits the first lines' fields and types."""
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    if not ((data[np.r_[0, ends[:-1] + 1]] == ord("{")) & (data[ends - 1] == ord("}"))).all():
        return None
    try:
        sample = text[: text.rfind(b"\n", 0, _SAMPLE_BYTES) + 1]
        fields = _fields(msgspec.json.Decoder(dict).decode_lines(sample), _DEEPEST)
        schema = pa.schema(fields)
        if not fields or len(ends) * _flat(pa.Table.from_batches([], schema)).num_columns > len(
            text
        ):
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
    whole = len(filled) == len(ends) and filled.all() and len(columns) == table.num_columns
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
