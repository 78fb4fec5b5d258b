"""Give a reading that comes out of order its place, by rewinding its feed and learning again.

The feed's row is then the one that the same readings would have given in time order. A reading in
order waits for nothing. Readings dated ahead of the clock are deferred once an honest one follows:
they leave the row, and return when the feed's time reaches them.
"""

from __future__ import annotations

import math
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..alerts.findings import Finding
from ..alerts.table import read_logs
from ..alerts.watch import RAISED_IN_SILENCE
from ..detectors.state import Log
from ..fleet.counts import OutcomeCounts
from ..fleet.table import Fleet, Indexes
from ..readings import Outcome
from ..recurrence.arguments import NO_COLUMNS, RowColumns
from ..recurrence.calls import run
from ..recurrence.predictions import new_predictions
from ..recurrence.sorting import ByFeed
from .buffers import Buffers
from .insertion import AHEAD, COUNT, DEFERRED, READING, REPLAYED, SETTLED, YEAR, Readings, insert

Times = float | NDArray[np.float64]

CONFIRMING = 8  # readings after a leap ahead, by which it has proved right or wrong


class Buffering(NamedTuple):
    """Which feeds get a buffer. One whose time leaps past the clock always does, up to `most`."""

    first: int  # so many of the fleet's first feeds have one from the start
    most: int
    lasting: bool  # disorder earns a feed one too, and none is given back


SORTED = Buffering(0, 0, lasting=False)
BY_HAND = Buffering(0, 1024, lasting=False)
LIVE = Buffering(4096, 65_536, lasting=True)


class Reordering:
    def __init__(self, fleet: Fleet, counts: OutcomeCounts) -> None:
        self._fleet, self._counts, self.buffers = fleet, counts, Buffers(fleet)
        self.buffering = SORTED
        self.arrival: float | None = None  # of the readings being taken, if that is not now

    def take(
        self,
        slots: Indexes,
        by_feed: ByFeed,
        rows: RowColumns,
        behind: NDArray[np.bool_],
        threads: int,
    ) -> tuple[ByFeed, list[Finding]]:
        """The readings that are left for the rows to take as they come, and new alerts.

        `behind` marks the accepted rows that are not their feed's latest.
        """
        if not self.buffering.most:
            return by_feed, []
        buffers, now = self.buffers, time.time() if self.arrival is None else self.arrival
        self._open(slots, by_feed, now)
        places = buffers.places.values[slots].astype(np.intp)
        first, stop = by_feed.starts[0], by_feed.starts[-1]
        buffered = places >= 0
        if len(slots) and not buffered.any():  # an empty batch goes on, and so compiles all this
            return by_feed, []
        room = int(stop - first + buffers.sizes[places[buffered], COUNT].sum())
        settled, replayed = np.empty(room, READING), np.empty(room, READING)
        direct, ends = np.ones(stop, np.bool_), np.zeros((2, len(slots) + 1), np.intp)
        pool = buffers.bases, buffers.readings, buffers.sizes, places
        insert(*pool, by_feed, rows, now, behind, direct, settled, replayed, ends)

        alerts = self._rewind(slots, places, (settled, replayed), ends, rows, threads)
        outages = self._fleet.outages
        _learn(buffers.bases, places, settled, ends[SETTLED], NO_COLUMNS, threads, outages)
        if not self.buffering.lasting:
            self._close_confirmed(slots[buffered])
        if direct.all():
            return by_feed, alerts
        kept = first + np.flatnonzero(direct[first:])
        left = by_feed.rows[kept], by_feed.times[kept], by_feed.values[kept]
        return ByFeed(by_feed.feeds, np.searchsorted(kept, by_feed.starts), *left), alerts

    def _open(self, slots: Indexes, by_feed: ByFeed, now: float) -> None:
        buffering, lacking = self.buffering, self.buffers.places.values[slots] < 0
        if not lacking.any():
            return
        states, starts = self._fleet.states, by_feed.starts[:-1] - by_feed.starts[0]
        times = by_feed.times[by_feed.starts[0] : by_feed.starts[-1]]
        before = np.roll(times, 1)
        heard = states["readings"][slots] > 0
        before[starts] = np.where(heard, states["cadence"]["last_time"][slots], -math.inf)
        wanted = np.logical_or.reduceat(leaps(before, times, now), starts)
        if buffering.lasting:
            wanted |= (slots < buffering.first) | np.logical_or.reduceat(times < before, starts)
        else:
            wanted &= np.diff(by_feed.starts) <= CONFIRMING
        if len(opening := slots[wanted & lacking]):
            self.buffers.open(opening[: max(buffering.most - self.buffers.in_use, 0)])

    def _close_confirmed(self, slots: Indexes) -> None:
        """What is still deferred was wrongly dated, and is counted as `future` after all."""
        sizes = self.buffers.sizes[self.buffers.places.values[slots]]
        done = sizes[:, COUNT] - sizes[:, DEFERRED] > CONFIRMING
        self.buffers.close(slots[done])
        for slot, wrong in zip(slots[done].tolist(), sizes[done, DEFERRED].tolist(), strict=True):
            if wrong:
                self._counts.totals[Outcome.ACCEPTED] -= wrong
                self._counts.count(self._fleet.names[slot], Outcome.FUTURE, wrong)

    def _rewind(
        self,
        slots: Indexes,
        places: Indexes,
        readings: tuple[Readings, Readings],
        ends: Indexes,
        rows: RowColumns,
        threads: int,
    ) -> list[Finding]:
        rewound = np.diff(ends[REPLAYED]) > 0
        if not rewound.any():
            return []
        fleet, chosen = self._fleet, slots[rewound]
        states, health = fleet.states, fleet.states["health"]
        last_times, active = states["cadence"]["last_time"][chosen], health["active"][chosen]
        checks = health["checks"][chosen]
        fleet.table[chosen] = self.buffers.bases[places[rewound]]
        logs, wanted = list[Log](), np.where(rewound, slots, -1)
        for some, starts in zip(readings, ends, strict=True):
            logs += _learn(fleet.table, wanted, some, starts, rows, threads, fleet.outages)

        # A silence that still lasts keeps its alerts, and what was told is not told again.
        silent = states["cadence"]["last_time"][chosen] == last_times
        health["active"][chosen[silent]] |= active[silent] & RAISED_IN_SILENCE
        health["checks"][chosen[silent]] = checks[silent]
        ranks = {slot: rank for rank, slot in enumerate(chosen.tolist())}

        def is_news(alert: Finding) -> bool:
            slot, bit = fleet.slots[alert.feed], alert.alert.mask
            stands = alert.time > last_times[ranks[slot]] or health["active"][slot] & bit
            return bool(stands and not active[ranks[slot]] & bit)

        return list(filter(is_news, read_logs(logs, fleet.names)))


def leaps(before: Times, at: Times, now: float) -> Any:
    """Whether the time passes the clock here, or jumps a year when it already has."""
    return (at > now + AHEAD) & ((before <= now + AHEAD) | (at > before + YEAR))


def _learn(
    table: NDArray[np.uint8],
    slots: Indexes,
    readings: Readings,
    starts: Indexes,
    rows: RowColumns,
    threads: int,
    outages: NDArray[np.float64],
) -> list[Log]:
    """Let rows learn their readings, skipping negative slots. New readings get their results."""
    sizes = np.diff(starts)
    wanted = (sizes > 0) & (slots >= 0)
    if not wanted.any():
        return []
    readings = readings[: starts[-1]][np.repeat(wanted, sizes)]
    count, slots = len(readings), slots[wanted]
    starts, times, values = np.r_[0, np.cumsum(sizes[wanted])], readings["time"], readings["value"]
    by_feed = ByFeed(slots, starts, np.arange(count), times.copy(), values.copy())
    forecasts = np.full((count if len(rows.forecasts) else 0, rows.forecasts.shape[1]), math.nan)
    holds = np.zeros(count if len(rows.holds) else 0)
    worded, provenance = readings["worded"].copy(), readings["provenance"].copy()
    own = RowColumns(worded, np.zeros(count, np.uint8), forecasts, holds, provenance, rows.summed)
    own = own._replace(predictions=new_predictions(count if len(rows.predictions) else 0))
    _, logs = run(table, threads, slots, by_feed, own, outages=outages)
    new = np.flatnonzero(readings["row"] >= 0)
    results = (forecasts, rows.forecasts), (holds, rows.holds), (own.outcomes, rows.outcomes)
    for made, kept in (*results, (own.predictions, rows.predictions)):
        if len(kept):
            kept[readings["row"][new]] = made[new]
    return logs
