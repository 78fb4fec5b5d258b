"""The recent readings that plots need, each with the forecast that came before it.

Every feed has a ring in one array. A few rings are long: those of the first feeds to appear, and
later of the feeds that were last looked at. It is kept by name, and stored as changes.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..fleet.table import Fleet, Indexes
from ..readings import Batch, picked
from ..recurrence.arguments import FORECAST_COLUMNS
from ..recurrence.sorting import sort_by_feed
from .core import Ingested

SHORT_RING, LONG_RING = 32, 1024  # readings
BAND = ("q05", "q50", "q95")

# The band is kept as distances from the value, which single precision holds well enough.
_READING = np.dtype([("time", np.float64), ("value", np.float64), ("band", np.float32, len(BAND))])
_NAME_BYTES = 64
_BAND_COLUMNS = [FORECAST_COLUMNS.index(name) for name in BAND]


class RecentChanges(msgspec.Struct):
    """What has happened to the rings since they were last stored, in the order of the fields."""

    whole: bool  # nothing earlier is needed
    dropped: list[str]
    followed: list[str]
    names: list[str]
    counts: list[int]  # of each name's new readings
    readings: bytes


class RecentReadings:
    """Like the engine, it is for one thread at a time. Rings never written take no memory."""

    def __init__(self, fleet: Fleet, most_feeds: int = 125_000, long_rings: int = 1000) -> None:
        self._fleet = fleet
        self._rings: dict[str, int] = {}
        self._owners = [""] * most_feeds
        self._free = list(reversed(range(most_feeds)))
        self._by_slot = fleet.column(np.int32, -1)  # a cache of _rings, with -1 where unknown
        self._long = OrderedDict.fromkeys(reversed(range(long_rings)))  # least lately seen first
        self._cells = np.zeros(most_feeds * SHORT_RING + long_rings * LONG_RING, _READING)
        self._written = np.zeros(most_feeds, np.intp)
        self._unstored = np.zeros(most_feeds, np.intp)  # how many of the latest readings
        self._stored = np.zeros(most_feeds, np.bool_)
        self._dropped: list[str] = []
        self._followed: dict[int, None] = {}
        self._sizes = np.full(most_feeds, SHORT_RING)
        self._starts = np.arange(most_feeds) * SHORT_RING
        self._sizes[:long_rings] = LONG_RING
        self._starts[:long_rings] = most_feeds * SHORT_RING + np.arange(long_rings) * LONG_RING

    def record(self, batch: Batch, ingested: Ingested) -> None:
        """The batch must have been ingested with its forecasts."""
        by_feed = ingested.by_feed
        if ingested.outcomes.any():
            by_feed = sort_by_feed(batch, ingested.outcomes)
        rings = self._rings_of(ingested.slots[by_feed.feeds])
        counts, known = np.diff(by_feed.starts), rings >= 0
        rings, counts, ends = rings[known], counts[known], by_feed.starts[1:][known]
        kept, back = self._extend(rings, counts)
        rows = by_feed.rows[np.repeat(ends, kept) - back]
        fresh = np.empty(len(rows), _READING)
        fresh["time"], fresh["value"] = batch.times[rows], batch.values[rows]
        with np.errstate(over="ignore"):
            fresh["band"] = ingested.forecasts[rows][:, _BAND_COLUMNS] - fresh["value"][:, None]
        self._cells.put(self._places(np.repeat(rings, kept), back), fresh)

    def forget(self, names: Iterable[str]) -> None:
        for name in filter(self._rings.__contains__, names):
            self._free.append(ring := self._rings.pop(name))
            if self._stored[ring]:
                self._dropped.append(name)
            self._written[ring] = self._unstored[ring] = self._stored[ring] = 0
            if (slot := self._fleet.slots.get(name)) is not None:
                self._by_slot.values[slot] = -1

    def rename(self, old: str, new: str) -> None:
        """The readings of both go under the new name."""
        readings = np.concatenate([self.recent(old), self.recent(new)])
        self.forget([new, old])
        if (slot := self._fleet.slots.get(new)) is not None:
            self._by_slot.values[slot] = -1
        if len(readings):
            self._append(
                [new], [len(readings)], readings[np.argsort(readings["time"], kind="stable")]
            )

    def stored_sizes(self) -> tuple[int, int]:
        """About how many bytes it takes to store all the readings, and those not yet stored."""
        names = len(self._rings) * _NAME_BYTES
        counts = (np.minimum(each, self._sizes).sum() for each in (self._written, self._unstored))
        whole, unstored = (int(count) * _READING.itemsize + names for count in counts)
        return whole, unstored

    def take_changes(self, whole: bool) -> RecentChanges:
        counts = np.minimum(self._written if whole else self._unstored, self._sizes)
        rings = np.flatnonzero(counts)
        counts = counts[rings]
        readings = self._cells.take(self._places(np.repeat(rings, counts), _countdown(counts)))
        long = [ring for ring in (self._long if whole else self._followed) if self._written[ring]]
        followed, names = picked(self._owners, np.array(long, np.intp)), picked(self._owners, rings)
        changes = RecentChanges(
            whole, self._dropped, followed, names, counts.tolist(), readings.tobytes()
        )
        self._mark_stored()
        return changes

    def restore(self, changes: RecentChanges) -> None:
        self.forget(changes.dropped)
        for name in changes.followed:
            self.follow(name)
        self._append(changes.names, changes.counts, np.frombuffer(changes.readings, _READING))
        self._mark_stored()

    def _mark_stored(self) -> None:
        self._stored[self._unstored > 0] = True
        self._unstored[:], self._dropped, self._followed = 0, [], {}

    def _append(self, names: list[str], sizes: list[int], readings: NDArray[np.void]) -> None:
        found = (self._rings[name] if name in self._rings else self._add(name) for name in names)
        rings, counts = np.fromiter(found, np.intp), np.array(sizes, np.intp)
        ends, rings, counts = (each[rings >= 0] for each in (np.cumsum(counts), rings, counts))
        kept, back = self._extend(rings, counts)
        places = self._places(np.repeat(rings, kept), back)
        self._cells.put(places, readings.take(np.repeat(ends, kept) - back))

    def _extend(self, rings: Indexes, counts: Indexes) -> tuple[Indexes, Indexes]:
        """Count new readings. Gives how many of each ring's fit, and their `_countdown`."""
        self._written[rings] += counts
        self._unstored[rings] += counts
        kept = np.minimum(counts, self._sizes[rings])
        return kept, _countdown(kept)

    def _rings_of(self, slots: Indexes) -> Indexes:
        by_slot, names = self._by_slot.values, self._fleet.names
        kept = slots[slots >= 0]
        unknown, find = kept[by_slot[kept] < 0], self._rings.get
        by_slot[unknown] = [
            self._add(name) if (ring := find(name)) is None else ring
            for name in map(names.__getitem__, unknown.tolist())
        ]
        rings = np.full(len(slots), -1, np.intp)
        rings[slots >= 0] = by_slot[kept]
        return rings

    def recent(self, name: str) -> NDArray[np.void]:
        """The feed's `time`, `value` and `band`, oldest first."""
        ring = self._rings.get(name)
        return np.empty(0, _READING) if ring is None else self._readings(ring)

    def _readings(self, ring: int) -> NDArray[np.void]:
        back = np.arange(min(self._written[ring], self._sizes[ring]), 0, -1)
        readings = self._cells[self._places(ring, back)]
        # A partition that returns from a checkpoint is read again, and the second reading stands.
        again = readings["time"].copy()
        again[np.unique(readings[["time", "value"]], return_index=True)[1]] = np.inf
        readings = readings[readings["time"] <= np.minimum.accumulate(again[::-1])[::-1]]
        readings = readings[np.argsort(readings["time"], kind="stable")]
        gaps, moves = (np.diff(readings[name], append=np.nan) for name in ("time", "value"))
        return readings[(gaps != 0) | (moves != 0)]

    def follow(self, name: str) -> None:
        """Give the feed a long ring from now on: that of the feed least lately looked at."""
        oldest = next(iter(self._long))
        if name not in self._rings and self._add(name) < 0:
            self.forget([self._owners[oldest]])
            self._add(name)
        ring = self._rings[name]
        if ring not in self._long:
            del self._long[oldest]
            self._followed[ring] = None
            start = self._starts[oldest]
            self._move(oldest, oldest * SHORT_RING, SHORT_RING)
            self._move(ring, start, LONG_RING)
        self._long[ring] = None
        self._long.move_to_end(ring)

    def _add(self, name: str) -> int:
        if not self._free:
            return -1
        ring = self._rings[name] = self._free.pop()
        self._owners[ring] = name
        return ring

    def _move(self, ring: int, start: int, size: int) -> None:
        readings = self._readings(ring)[-size:]
        self._cells[start : start + len(readings)] = readings
        self._starts[ring], self._sizes[ring], self._written[ring] = start, size, len(readings)
        self._unstored[ring] = min(self._unstored[ring], len(readings))

    def _places(self, rings: Indexes | int, back: Indexes) -> Indexes:
        return self._starts[rings] + (self._written[rings] - back) % self._sizes[rings]


def _countdown(counts: Indexes) -> Indexes:
    """For each count, from it down to 1: how far back each of a ring's readings is."""
    return np.repeat(np.cumsum(counts), counts) - np.arange(counts.sum())
