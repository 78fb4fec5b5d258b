"""What a sample of a column's cells says about it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cached_property

import numpy as np
import pyarrow as pa

from ....pipeline.readings import Outcome
from ..cells.arrays import as_text, from_numpy, to_numpy, try_cast
from ..cells.dates import CLOCK_LIKE, DATE_LIKE
from ..cells.parser import LIST_LIKE, CellParser

SAMPLE_ROWS = 200  # from the top, and as many again from all the rest
_EPOCH = re.compile(r"[12][0-9]{9}([0-9]{3})*([.,][0-9e]*)?$|1\.[0-9]+e\+(9|12|15|18)$")
_ADDRESS_OR_HASH = re.compile(r"0x(?:\w{40}|[^0]\w{63})")


class CellKind(Enum):
    EMPTY = "empty"
    NUMBER = "number"  # on/off words too
    DATE = "date"
    CLOCK = "clock"
    TEXT = "text"


class ColumnSample:
    """A sample of one column, from the same rows as in the table's other columns."""

    def __init__(self, column: pa.Array, parser: CellParser, *, leading: bool = False) -> None:
        self.leading = leading  # the table's first column
        self._column = as_text(column) if pa.types.is_string_view(column.type) else column
        self._parser = parser

    def within(self, rows: Sequence[int]) -> ColumnSample:
        """The sample of some of these rows."""
        part = ColumnSample(self._column, self._parser, leading=self.leading)
        part.texts = self.texts.take(from_numpy(np.array(rows, np.int64)))
        return part

    @cached_property
    def texts(self) -> pa.Array:
        size = len(self._column)
        rest = np.arange(SAMPLE_ROWS, size, 1 + size // SAMPLE_ROWS)
        rows = from_numpy(np.concatenate([np.arange(min(size, SAMPLE_ROWS)), rest]))
        return as_text(self._column.take(rows))

    @cached_property
    def cells(self) -> list[str]:
        return list(map(str.strip, self.texts.to_pylist()))

    @cached_property
    def kind(self) -> CellKind:
        """What most of the cells are that are not missing."""
        numbers = try_cast(self.texts, pa.float64())
        if numbers is not None and not np.isnan(to_numpy(numbers)).all():
            return CellKind.NUMBER
        if self.like_lists and self._are_lists():
            return CellKind.TEXT
        kinds: Counter[CellKind] = Counter()
        for cell, count in Counter(self.cells).items():
            kinds[self._kind_of(cell)] += count
        del kinds[CellKind.EMPTY]
        if kinds[CellKind.TEXT] == kinds[CellKind.NUMBER] > 0 and all(
            map(math.isnan, self.numbers)
        ):
            return CellKind.TEXT  # modes such as eco and away, of which one is also a word for off
        return max(CellKind, key=kinds.__getitem__)

    @cached_property
    def numbers(self) -> list[float]:
        """Each cell as a number or NaN, under the decimal mark that the column shows."""
        parsed = list(map(self._parser.parse, self.cells))
        commas = any(cell.mark == "," for cell in parsed)
        return [
            math.nan if cell.worded else cell.by_comma if commas else cell.by_point
            for cell in parsed
        ]

    @cached_property
    def distinct(self) -> set[str]:
        """The different cells that are not blank."""
        return set(self.cells) - {""}

    @cached_property
    def unsampled(self) -> set[str]:
        """Some different cells from the whole column, for one that is too sparse to sample."""
        return {cell.strip() for cell in as_text(self._column).unique()[:20].to_pylist()} - {""}

    @property
    def varies(self) -> bool:
        return len(self.distinct) > 1

    @property
    def filled(self) -> bool:
        return sum(map(bool, self.cells)) >= 0.8 * len(self.cells)

    @property
    def repeats(self) -> bool:
        return len(set(self.cells)) < len(self.cells)

    @property
    def epochs(self) -> bool:
        """Whether most cells have the digits of a recent epoch, in any unit."""
        return self.mostly(_EPOCH)

    @property
    def signed_or_fractional(self) -> bool:
        return self.mostly(r"-|[0-9]*[.,][0-9]")

    def mostly(self, pattern: re.Pattern[str] | str) -> bool:
        """Whether most cells that are not blank begin with the pattern."""
        hits = [bool(re.match(pattern, cell)) for cell in self.cells if cell]
        return 2 * sum(hits) > len(hits)

    def always(self, pattern: str) -> bool:
        """Whether there are cells, and all that are not blank match the pattern in full."""
        return bool(self.distinct) and all(re.fullmatch(pattern, cell) for cell in self.distinct)

    @property
    def like_lists(self) -> bool:
        """Whether all cells are such as "120,121,119", which is a list or a large number."""
        return self.always(LIST_LIKE)

    def _are_lists(self) -> bool:
        """Groups of thousands have three digits, and are not near each other in every cell."""
        groups = [list(map(int, re.split("[, ]", cell))) for cell in self.distinct]
        return all(min(one) > max(0.8 * max(one), 99) for one in groups) or any(
            self._parser.parse(cell).outcome == Outcome.NOT_A_NUMBER for cell in self.distinct
        )

    def _kind_of(self, cell: str) -> CellKind:
        if DATE_LIKE.match(cell):
            return CellKind.DATE
        if CLOCK_LIKE.match(cell):
            return CellKind.CLOCK
        outcome = self._parser.parse(cell).outcome
        if outcome == Outcome.MISSING:
            return CellKind.EMPTY
        textual = outcome == Outcome.NOT_A_NUMBER or _ADDRESS_OR_HASH.fullmatch(cell)
        return CellKind.TEXT if textual else CellKind.NUMBER


Samples = Mapping[str, ColumnSample]
