"""Keep a fleet within its budget: choose the feeds to evict, and account for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...scoring.scores import added_up
from ...scoring.tally import Tally
from ..fleet.declarations import take_any_reading
from ..fleet.table import OVERFLOW, Fleet, Indexes
from ..readings import EARLIEST_TIME, Outcome, picked
from ..recurrence.sorting import ByFeed
from .evicted import Counts, Evicted, Reason, RetentionState
from .eviction_cost import UNFORECAST, belief_value, cost, loss_ratio
from .keys import Keys, keys, may_be_among
from .policies import Exponential, Floats, Uses, chosen
from .usage import USE, EvictedUsage

ESTABLISHED = 3  # readings, with those before an eviction
_SAMPLE = 256  # names of a batch, from which a flood is recognised
_SPARE = 64  # a search of the fleet frees this part of the budget, so that searches are rare


class Retention:
    """Feeds leave in this order: newcomers, oldest first; established feeds, by the policy; and
    those that are alerting. Pinned feeds never do.

    A new name is always taken in, and then competes. So a flood of them evicts only itself.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self.budget = fleet, fleet.settings.max_feeds
        self.policy = chosen(fleet.settings.retention)
        self.uses = fleet.column(USE)
        self.counts = Counts()
        self.totals = np.zeros(1, Tally.dtype)  # of the evicted feeds
        self.listeners: list[Callable[[Evicted], object]] = []
        # A newcomer's last time, infinity for any other feed, and NaN until it has been looked up.
        self._newcomer_time = fleet.column(np.float64, np.nan)
        self._evicted_usage = EvictedUsage(self.budget)
        self._time = -math.inf
        keys([])  # so that no flood waits for the compiler

    def snapshot(self) -> RetentionState:
        usage = self._evicted_usage.entries.view(np.uint8).data if self.counts.evicted else b""
        return RetentionState(deepcopy(self.counts), self._time, self.totals.tobytes(), usage)

    def restore(self, stored: RetentionState) -> None:
        self.counts, self._time = deepcopy(stored.counts), stored.time
        self.totals = np.frombuffer(stored.totals, Tally.dtype).copy()
        self._evicted_usage.add(np.frombuffer(stored.usage, USE))

    def welcome(self, slots: Indexes, names: Sequence[str]) -> None:
        """These feeds are new. Those that were here before get their record of use back."""
        if not self.counts.evicted:
            return
        uses, hashed = self.uses.values, keys(names)
        uses["key"][slots] = hashed
        returning, earlier = self._evicted_usage.take(hashed)
        uses[slots[returning]] = earlier
        self.counts.returns += len(returning)
        self.counts.loss += float(earlier["cost"].sum(dtype=np.float64))

    def note(self, slots: Indexes, by_feed: ByFeed, outcomes: NDArray[np.uint8]) -> None:
        """These feeds have taken readings. Only the exponential policy needs their times."""
        self._newcomer_time.cells[slots] = np.nan
        if isinstance(self.policy, Exponential) and len(slots):
            rows = by_feed.span
            accepted = outcomes[by_feed.rows[rows]] == Outcome.ACCEPTED
            times = np.where(accepted, by_feed.times[rows] - EARLIEST_TIME, -np.inf)
            weighted, starts = self.uses.values["weighted"], by_feed.starts[:-1] - rows.start
            weighted[slots] = self.policy.after(weighted[slots], times, starts)

    def look_again(self, slots: Indexes) -> None:
        """These feeds have been reset or renamed."""
        self._newcomer_time.cells[slots], self.uses.cells["key"][slots] = np.nan, 0

    def pass_through(self, names: Sequence[str], by_feed: ByFeed) -> ByFeed:
        """Evict a flood's one-off names without giving them rows, and return the other feeds.

        Each such reading counts as accepted, since a feed's first has no forecast to be made.
        """
        fleet, feeds = self._fleet, by_feed.feeds
        vacancies = self.budget - len(fleet)
        room = max(OVERFLOW, vacancies)
        if len(feeds) <= room:
            return by_feed
        sample = fleet.find(picked(names, feeds[:: len(feeds) // _SAMPLE + 1]))
        if np.mean(sample < 0) * len(feeds) <= room:
            return by_feed
        hashed = keys(names)[feeds]
        passing = (np.diff(by_feed.starts) == 1) & take_any_reading(names, fleet.settings)[feeds]
        present = self._keys(np.arange(len(fleet)))
        passing &= ~(self._evicted_usage.knows(hashed) | may_be_among(hashed, present))
        latest = max(math.ceil(OVERFLOW / 4), vacancies)  # these still get a row
        passing[np.flatnonzero(passing)[-latest:]] = False
        chosen = np.flatnonzero(passing)
        rows = by_feed.starts[chosen]
        times, values = by_feed.times[rows], by_feed.values[rows]
        usage, ones = np.zeros(len(chosen), USE), np.ones(len(chosen), np.int64)
        usage["key"], usage["since"], usage["earlier"] = hashed[chosen], times, ones
        usage["weighted"], usage["cost"] = times - EARLIEST_TIME, UNFORECAST - 1
        self._evicted_usage.add(usage)
        self._time = float(times.max(initial=self._time))
        unranked = np.full(len(chosen), np.nan)
        self._report("newcomer", names, feeds[chosen], ones, times, values, unranked)
        return by_feed.only(~passing)

    def enforce(self, watch: Callable[[Indexes], object] | None = None) -> None:
        if len(self._fleet) > self.budget:
            self._fleet.replace(self.evict(watch), [])

    def evict(self, watch: Callable[[Indexes], object] | None = None) -> Indexes:
        """Account for the feeds that must leave, and give their slots, to be emptied at once.

        `watch` gets the chance to raise the alerts of established feeds before any is chosen.
        """
        leaving = [np.empty(0, np.intp)]
        for reason, slots, worth in self._choose(watch):
            if len(slots):
                self._account(reason, slots, worth)
                leaving.append(slots)
        return np.concatenate(leaving)

    def _choose(
        self, watch: Callable[[Indexes], object] | None
    ) -> Iterator[tuple[Reason, Indexes, Floats]]:
        excess, spare = len(self._fleet) - self.budget, self.budget // _SPARE
        if excess <= 0:
            return
        times = self._newcomer_times()
        newcomers = np.flatnonzero(times < np.inf)
        oldest = newcomers[_lowest(times[newcomers], excess + spare)]
        yield "newcomer", oldest, np.full(len(oldest), np.nan)
        if len(oldest) >= excess:
            return
        slots = np.flatnonzero((times == np.inf) & ~self._fleet.pinned.values)
        if not len(slots):
            return
        if watch:
            watch(slots)
        uses = self._uses(slots)
        worth = self.policy.worth(uses)
        order = np.lexsort((uses.last, worth))
        alerting = self._fleet.states["health"]["active"][slots[order]] > 0
        # Dead feeds are all stale, so alerting feeds are protected only up to half the budget.
        shielded = alerting & (np.cumsum(alerting[::-1])[::-1] <= math.ceil(self.budget / 2))
        going = np.argsort(shielded, kind="stable")[: excess - len(oldest) + spare]
        calm, alarmed = order[going[~alerting[going]]], order[going[alerting[going]]]
        yield "least_worth", slots[calm], worth[calm]
        yield "alerting", slots[alarmed], worth[alarmed]

    def _newcomer_times(self) -> Floats:
        times = self._newcomer_time.values
        slots = np.flatnonzero(np.isnan(times))
        safe = self._fleet.pinned.values[slots] | (self._count(slots) >= ESTABLISHED)
        times[slots] = np.where(safe, np.inf, self._last_times(slots))
        return times

    def _keys(self, slots: Indexes) -> Keys:
        """Names are hashed only once the budget has been reached."""
        known = self.uses.values["key"]
        unhashed = slots[known[slots] == 0]
        known[unhashed] = keys(picked(self._fleet.names, unhashed))
        return known[slots]

    def _count(self, slots: Indexes) -> NDArray[np.int64]:
        return self._fleet.states["readings"][slots] + self.uses.values["earlier"][slots]

    def _first_times(self, slots: Indexes) -> Floats:
        uses, first = self.uses.values, self._fleet.states["health"]["first_time"][slots]
        return np.where(uses["earlier"][slots] > 0, uses["since"][slots], first)

    def _last_times(self, slots: Indexes) -> Floats:
        times = self._fleet.states["cadence"]["last_time"][slots]
        self._time = float(times.max(initial=self._time))
        return times

    def _uses(self, slots: Indexes) -> Uses:
        last = self._last_times(slots)
        return Uses(
            self._time,
            self._count(slots).astype(np.float64),
            np.minimum(self._first_times(slots), last),
            last,
            self.uses.values["weighted"][slots] + EARLIEST_TIME,
            belief_value(self._fleet.states, slots),
        )

    def _account(self, reason: Reason, slots: Indexes, worth: Floats) -> None:
        states, known = self._fleet.states, self._fleet.names
        readings, usage = states["readings"][slots], self.uses.values.take(slots)
        scored = readings > 1
        self.totals = added_up(np.r_[self.totals, states["tally"][slots[scored]]])
        ratio = np.ones(len(slots))
        ratio[scored] = loss_ratio(states, slots[scored])
        usage["key"] = self._keys(slots)
        usage["since"], usage["cost"] = self._first_times(slots), cost(ratio, readings)
        usage["earlier"] = np.minimum(readings + usage["earlier"], 2**32 - 1)
        self._evicted_usage.add(usage.compress(usage["earlier"] > 0))
        last = self._last_times(slots), states["last_value"][slots]
        self._report(reason, known, slots, readings, *last, worth)

    def _report(self, reason: Reason, names: Sequence[str], rows: Indexes, *evidence: Any) -> None:
        self.counts.evictions[reason] += len(rows)
        if self.listeners and len(rows):
            policy = self._fleet.settings.retention.policy
            evicted = Evicted(self._time, reason, policy, picked(names, rows), *evidence)
            for listener in self.listeners:
                listener(evicted)


def _lowest(figures: Floats, count: int) -> Indexes:
    if count >= len(figures):
        return np.arange(len(figures))
    return np.sort(np.argpartition(figures, count)[:count])
