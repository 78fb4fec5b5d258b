"""Columns of cells, and the way between Arrow and numpy.

`pa.array`, `pa.scalar` and `to_numpy` all import pandas, which takes longer than reading a
million rows. These functions go through the buffers instead.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

compute: Any = pyarrow.compute  # its functions are made at import, unseen by type checkers

CellTable = Mapping[str, pa.Array]  # by the names of its columns

UNREADABLE = "[…]"  # stands for a cell that has no text, such as a list


def to_numpy(cells: pa.Array, null: float = np.nan) -> NDArray[Any]:
    """Numbers or booleans as an array that may be read-only, with `null` in the gaps."""
    if pa.types.is_boolean(cells.type):
        return to_numpy(cells.cast(pa.uint8()), 0).view(np.bool_)
    if not cells.null_count:
        return np.from_dlpack(cells)
    bare = pa.Array.from_buffers(
        cells.type, len(cells), [None, cells.buffers()[1]], 0, cells.offset
    )
    return np.where(to_numpy(cells.is_valid()), np.from_dlpack(bare), null)


def from_numpy(numbers: NDArray[Any]) -> pa.Array:
    """Numbers or booleans as an Arrow array."""
    if numbers.dtype == np.bool_:
        return from_numpy(numbers.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def from_texts(texts: Sequence[str]) -> pa.Array:
    """Strings as an Arrow array."""
    joined = "".join(texts)
    letters, ends = joined.encode(errors="replace"), np.zeros(len(texts) + 1, np.intp)
    np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)), out=ends[1:])
    if len(letters) > len(joined):  # the ends count characters, and some take several bytes
        ends = np.flatnonzero(np.frombuffer(letters + b" ", np.uint8) & 0xC0 != 0x80).take(ends)
    buffers = [None, pa.py_buffer(ends.astype(np.int32)), pa.py_buffer(letters)]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def as_text(cells: pa.Array) -> pa.Array:
    """Any cells as strings. Nulls are empty."""
    try:
        texts = cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        texts = pa.repeat(from_texts([UNREADABLE])[0], len(cells))
    return texts.fill_null(from_texts([""])[0]) if texts.null_count else texts


def number_text(cells: pa.Array) -> pa.Array:
    """As `as_text`, but floats leave no doubt about their decimal mark."""
    if not pa.types.is_floating(cells.type):
        return as_text(cells)
    cells = cells.cast(pa.float64())
    texts, numbers = as_text(cells), to_numpy(cells)
    # Arrow gives whole numbers of over ten digits an exponent, and they may be ids.
    ids = (abs(numbers) >= 1e10) & (abs(numbers) < 1e16) & (np.trunc(numbers) == numbers)
    if ids.any():
        digits = as_text(from_numpy(numbers[ids].astype(np.int64)))
        texts = compute.replace_with_mask(texts, from_numpy(ids), digits)
    return with_exponents(texts)


def with_exponents(numerals: pa.Array) -> pa.Array:
    """1.234 as 1.234e0, which cannot be taken for a number over a thousand."""
    nothing, exponent = from_texts(["", "e0"])
    pointed = compute.and_not(*(compute.match_substring(numerals, mark) for mark in ".e"))
    endings = compute.if_else(pointed, exponent, nothing)
    return compute.binary_join_element_wise(numerals, endings, nothing)


def join(columns: Sequence[pa.Array], separator: str) -> pa.Array:
    """The cells of each row as one string."""
    if len(columns) == 1:
        return columns[0]
    parts = [compute.utf8_trim_whitespace(as_text(column)) for column in columns]
    return compute.binary_join_element_wise(*parts, from_texts([separator])[0])


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which strings hold the regular expression."""
    return to_numpy(compute.match_substring_regex(texts, pattern))


def distinct(texts: pa.Array) -> tuple[list[Any], NDArray[np.int32]]:
    """Each string once, and for every cell the index of its string."""
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


def try_cast(texts: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The strings parsed as `kind`, or None unless every one of them can be."""
    try:
        texts[:64].cast(kind)  # Arrow goes on past a failure, and each is slow
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def select(cells: pa.Array, chosen: NDArray[np.bool_]) -> pa.Array:
    """The chosen cells."""
    return cells if chosen.all() else cells.filter(from_numpy(chosen))


def is_number(kind: pa.DataType) -> bool:
    """Whether cells of this type are binary numbers, which need no parsing."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)
