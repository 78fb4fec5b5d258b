"""What every format is read into."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...pipeline.readings import InputError
from ..parsing.cells.arrays import as_text, compute, select, to_numpy
from ..parsing.mapper import FileFacts

MOST_COLUMNS = 20_000
CELLS_AT_ONCE = 1_000_000


class LocatedError(InputError):
    """A fault at a known place, such as "line 14". The caller knows the file."""

    def __init__(self, place: str, message: str) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True, slots=True)
class Chunk:
    """Consecutive rows of a table, as columns of cells."""

    columns: dict[str, pa.Array]
    place: Callable[[int], str]  # where in the file a row is
    malformed: NDArray[np.bool_] | None = None

    def text(self, column: str, row: int) -> str:
        return as_text(self.columns[column][row : row + 1])[0].as_py()

    def without_empty_rows(self) -> Chunk:
        empty = np.True_ if self.malformed is None else ~self.malformed
        for column in self.columns.values():
            texts = as_text(column)
            blank = to_numpy(compute.binary_length(texts)) == 0
            empty = empty & (blank | to_numpy(compute.ascii_is_space(texts)))
            if not empty.any():
                return self
        kept = np.atleast_1d(~empty)
        return Chunk(
            {name: select(column, kept) for name, column in self.columns.items()},
            lambda row: self.place(int(np.flatnonzero(kept)[row])),
            None if self.malformed is None else self.malformed[kept],
        )


@dataclass(frozen=True, slots=True)
class Table:
    """An opened file."""

    description: str  # such as "CSV with semicolons"
    chunks: Iterable[Chunk]
    notes: Sequence[str] = ()
    facts: FileFacts = FileFacts()  # noqa: RUF009 (frozen)

    def knowing(self, **facts: Any) -> Table:
        return replace(self, facts=replace(self.facts, **facts))


def rows_at_once(columns: int) -> int:
    """How many rows of this width to handle together."""
    if columns > MOST_COLUMNS:
        raise InputError(
            f"There are over {MOST_COLUMNS:,} columns. Use a row of time, feed and value "
            "for each reading."
        )
    return CELLS_AT_ONCE // max(columns, 1)


def refuse_sparse(rows: int, columns: int, bound: int) -> None:
    """Refuse a table whose empty cells would swell it past a bound."""
    if rows * columns > max(CELLS_AT_ONCE, bound):
        raise InputError(
            f"Nearly all rows lack nearly all of the {columns:,} columns. Use a row of time, "
            "feed and value for each reading."
        )


def numbered(word: str, first: int) -> Callable[[int], str]:
    """Places that count up from `first`, such as "row 12"."""
    return lambda row: f"{word} {first + row}"
