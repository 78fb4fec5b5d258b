"""From decoded messages and spreadsheet rows to columns of cells."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from .arrays import UNREADABLE, compute, from_numpy, from_texts, number_text

Record = dict[str, Any]

_DEEPEST = 32
_LONGEST_PREFIX = 512  # every field within repeats it


def to_column(cells: Sequence[Any]) -> pa.Array:
    """Python objects as a column: of numbers if all are numbers, otherwise of text."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        return from_texts(cells)
    if kinds in ({int}, {float}, {int, float}):
        with suppress(OverflowError):  # text keeps every digit of a huge integer
            return from_numpy(np.array(cells, np.int64 if kinds == {int} else np.float64))
    if not any(issubclass(kind, float) for kind in kinds):
        return from_texts(list(map(_text, cells)))
    objects = np.fromiter(cells, object, len(cells))
    floats = np.fromiter(map(isinstance, cells, repeat(float)), np.bool_, len(cells))
    numbers = number_text(from_numpy(np.where(floats, objects, 0.0).astype(np.float64)))
    others = from_texts(list(map(_text, objects[~floats])))
    return compute.replace_with_mask(numbers, from_numpy(~floats), others)


def _text(cell: Any) -> str:
    return "" if cell is None else UNREADABLE if isinstance(cell, list | dict) else str(cell)


def flatten(record: Record, prefix: str = "", depth: int = 1) -> Record:
    """The record with nested objects spread out under dotted names."""
    if not prefix and dict not in map(type, record.values()):
        return record
    flat = {}
    for key, cell in record.items():
        if isinstance(cell, dict) and depth < _DEEPEST:
            flat.update(flatten(cell, f"{prefix}{key}."[:_LONGEST_PREFIX], depth + 1))
        else:
            flat[prefix + key] = cell
    return flat


def flatten_all(records: Sequence[Record]) -> Sequence[Record]:
    """Most tables have no nested object, and one look at all cells tells so."""
    cells = chain.from_iterable(map(dict.values, records))
    return list(map(flatten, records)) if dict in set(map(type, cells)) else records


def to_columns(records: Sequence[Record], names: Sequence[str]) -> dict[str, pa.Array]:
    """The named fields of flat records. A field that a record lacks is empty."""
    return {name: to_column(list(map(dict.get, records, repeat(name)))) for name in names}
