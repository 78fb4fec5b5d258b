"""The table of feeds: each name's slot, and the state in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..readings import LONGEST_FEED_NAME, Outcome, picked
from ..settings import Settings
from .declarations import declare, named_in, pinned
from .row import Feed

Indexes = NDArray[np.intp]

UNKNOWN = -1
OVERFLOW = 16_384  # feeds beyond the budget that may be there while a batch is taken in
GROWTH = 16  # untouched zeros take no memory, so a wide step costs nothing and saves copies
_ROWS_AT_ONCE = 4096  # moved through a copy


class Column:
    """An entry for each slot, which stays with its feed when slots change."""

    def __init__(self, fleet: Fleet, dtype: DTypeLike, fill: Any) -> None:
        self._names, self.fill = fleet.names, fill
        self.cells = np.zeros(len(fleet.table), dtype)
        self.values[:] = fill

    @property
    def values(self) -> NDArray[Any]:
        """A view that holds until a feed comes or goes."""
        return self.cells[: len(self._names)]


class Fleet:
    """Slots run from 0 with no gaps, so the last feeds move down when others leave."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.names: list[str] = []
        self.slots: dict[str, int] = {}
        self.removals = 0  # whoever keeps slots must look them up again when this changes
        self.table = np.zeros((1, Feed.dtype.itemsize), np.uint8)
        self.outages = np.empty((0, 3))  # see `downtime`
        # Told of rows that are about to take readings, or to be removed.
        self.before_change: Callable[[Indexes], None] | None = None
        self._named = named_in(settings)
        self._columns: list[Column] = []
        self.pinned = self.column(np.bool_, False)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def states(self) -> NDArray[np.void]:
        """The table with its fields named, indexed by slot."""
        return np.ndarray(len(self), Feed.dtype, self.table)  # `view` would take 10 µs

    def column(self, dtype: DTypeLike, fill: Any = 0) -> Column:
        """A new column, in which every feed starts with `fill`."""
        self._columns.append(Column(self, dtype, fill))
        return self._columns[-1]

    def announce(self, slots: Indexes) -> None:
        """These rows are about to change."""
        if self.before_change:
            self.before_change(slots)

    def find(self, names: Sequence[str]) -> Indexes:
        """Each name's slot, or UNKNOWN."""
        return np.fromiter(map(self.slots.get, names, repeat(UNKNOWN)), np.intp, len(names))

    def admit(self, names: Sequence[str]) -> Indexes:
        """Each name's slot, a new one if need be. A refused name gets minus its Outcome.

        The budget is left to `Retention`, unless pinned feeds fill it.
        """
        slots = self.find(names)
        if len(unknown := np.flatnonzero(slots < 0)):
            slots[unknown] = self.replace(slots[:0], picked(names, unknown))
        return slots

    def replace(self, leaving: Indexes, names: Sequence[str]) -> Indexes:
        """Remove some feeds and `admit` unknown names, which saves moving rows into the gaps."""
        vacant, (slots, pins) = np.sort(leaving), self._screen(names)
        self._vacate(vacant)
        taken, known = np.flatnonzero(slots == 0), len(self)
        fresh = picked(names, taken)
        places = np.r_[vacant[: len(fresh)], known : known + len(fresh) - len(vacant)]
        self._make_room(known + len(fresh) - len(vacant))
        self.names += fresh[len(vacant) :]
        for slot, name in zip(vacant.tolist(), fresh, strict=False):
            self.names[slot] = name
        self.slots.update(zip(fresh, places.tolist(), strict=True))
        for column in self._columns:
            column.cells[places] = column.fill
        self.pinned.cells[places], slots[taken] = pins[taken], places
        declare(self.states, fresh, self.settings, places)
        self._close_gaps(vacant[len(fresh) :])
        return slots

    def refusals(self, names: Sequence[str]) -> Indexes:
        """The Outcome with which each name would be refused, or zero."""
        refusals, unknown = np.zeros(len(names), np.intp), np.flatnonzero(self.find(names) < 0)
        if len(unknown):
            refusals[unknown] = -self._screen(picked(names, unknown))[0]
        return refusals

    def remove(self, names: Iterable[str]) -> None:
        """Forget these feeds."""
        slots = self.find(list(names))
        self.replace(slots[slots >= 0], [])

    def rename(self, slots: Indexes, names: Sequence[str]) -> None:
        """Each takes the declarations of its new name, which no other feed may have."""
        self.announce(slots)
        for slot, name in zip(slots.tolist(), names, strict=True):
            del self.slots[self.names[slot]]
            self.names[slot], self.slots[name] = name, slot
        self.pinned.values[slots] = pinned(names, self.settings)
        declare(self.states, names, self.settings, slots)
        self.removals += 1

    def _screen(self, names: Sequence[str]) -> tuple[Indexes, NDArray[np.bool_]]:
        """Zero for a name that may come in, or minus its Outcome. And whether each is pinned."""
        lengths = np.fromiter(map(len, names), np.intp, len(names))
        usable = (lengths > 0) & (lengths <= LONGEST_FEED_NAME)
        verdicts, pins = np.where(usable, 0, -Outcome.BAD_FEED), pinned(names, self.settings)
        if self.settings.feeds or self._named:
            room = self.settings.max_feeds - np.count_nonzero(self.pinned.values)
            pins &= usable
            for row in np.flatnonzero(usable & (np.cumsum(pins) - pins >= room)).tolist():
                if names[row] not in self._named:
                    verdicts[row] = -Outcome.FEED_LIMIT
        return verdicts, pins

    def _vacate(self, slots: Indexes) -> None:
        if not len(slots):
            return
        self.announce(slots)
        for name in picked(self.names, slots):
            del self.slots[name]
        self.table[slots] = 0
        self.removals += 1

    def _close_gaps(self, vacant: Indexes) -> None:
        if not len(vacant):
            return
        known, left = len(self), len(self) - len(vacant)
        gaps, movers = vacant[vacant < left], np.setdiff1d(np.arange(left, known), vacant, True)
        for first in range(0, len(gaps), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            self.table[gaps[some]] = self.table[movers[some]]
        self.table[left:known] = 0
        for column in self._columns:
            column.cells[gaps] = column.cells[movers]
        for gap, mover in zip(gaps.tolist(), movers.tolist(), strict=True):
            self.names[gap] = name = self.names[mover]
            self.slots[name] = gap
        del self.names[left:]

    def _make_room(self, needed: int) -> None:
        if needed <= len(self.table):
            return
        # Sizes count down from the largest, so that the last copy is of a small table.
        rows = self.settings.max_feeds + 2 * OVERFLOW
        while rows < needed:
            rows *= 2
        while rows // GROWTH >= needed:
            rows //= GROWTH
        self.table = grown(self.table, len(self), rows)
        for column in self._columns:
            column.cells = grown(column.cells, len(self), rows)


def grown(cells: NDArray[Any], used: int, rows: int) -> NDArray[Any]:
    grown = np.zeros((rows, *cells.shape[1:]), cells.dtype)
    grown[:used] = cells[:used]
    return grown
