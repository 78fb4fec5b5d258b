"""Take one batch through its feeds, with no more new feeds at a time than the budget can spare."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ..alerts.findings import Cleared, Finding
from ..alerts.table import read_cleared, read_logs
from ..fleet.table import OVERFLOW, Fleet, Indexes
from ..order.reordering import Reordering
from ..readings import picked
from ..recurrence.arguments import BeliefQuery, RowColumns
from ..recurrence.calls import pass_time, run
from ..recurrence.sorting import ByFeed
from ..retention.budget import Retention

Floats = NDArray[np.float64]


class Admission:
    """Feeds are independent, so they may take their turns in any order."""

    def __init__(
        self,
        fleet: Fleet,
        retention: Retention,
        reordering: Reordering,
        threads: int,
        rows: RowColumns,
        query: BeliefQuery,
        heard_until: float,
    ) -> None:
        self._fleet, self._retention, self._threads = fleet, retention, threads
        self._rows, self._query, self._heard_until = rows, query, heard_until
        self._reordering = reordering
        self.behind = np.zeros(len(rows.outcomes), np.bool_)  # accepted, but not a feed's latest
        self.alerts: list[Finding] = []
        self.cleared: list[Cleared] = []
        self.looks: list[Floats] = []
        self.looked_at: list[str] = []

    def take(self, names: list[str], by_feed: ByFeed) -> Indexes:
        """There is a name for each feed. Their slots hold only if no feed was evicted."""
        slots = self._fleet.find(names)
        known = slots >= 0
        if known.all():
            self._advance(slots, by_feed, with_silent=True)
            return slots
        # Known feeds go first, so that none is evicted with readings of its own still to come.
        self._advance(slots[known], by_feed.only(known), with_silent=True)
        new, by_feed = np.flatnonzero(~known), by_feed.only(~known)
        for first in range(0, len(new), OVERFLOW):
            some = slice(first, first + OVERFLOW)
            slots[new[some]] = self._admit(picked(names, new[some]), by_feed.part(some))
        return slots

    def watch(self, slots: Indexes) -> None:
        """Raise what fell due in these feeds' silence, if time is known to have passed."""
        if self._heard_until > -math.inf:
            self.alerts += pass_time(self._fleet, self._threads, slots, self._heard_until)

    def _admit(self, names: list[str], by_feed: ByFeed) -> Indexes:
        slots = self._fleet.replace(self._retention.evict(self.watch), names)
        taken = slots >= 0
        if not taken.all():
            refusals = np.repeat(np.maximum(-slots, 0), np.diff(by_feed.starts))
            self._rows.outcomes[by_feed.rows[by_feed.span]] = refusals
            names, by_feed = picked(names, np.flatnonzero(taken)), by_feed.only(taken)
        self._retention.welcome(slots[taken], names)
        self._advance(slots[taken], by_feed, with_silent=False)
        return slots

    def _advance(self, heard: Indexes, by_feed: ByFeed, *, with_silent: bool) -> None:
        fleet, slots = self._fleet, heard
        fleet.announce(heard)
        padded, raised = self._reordering.take(
            heard, by_feed, self._rows, self.behind, self._threads
        )
        if with_silent and len(self._query.ticks):
            silent = np.setdiff1d(np.arange(len(fleet)), heard)
            slots = np.concatenate([heard, silent])
            padded = padded._replace(starts=np.pad(padded.starts, (0, len(silent)), "edge"))
        query, threads = self._query, self._threads
        looks, logs = run(fleet.table, threads, slots, padded, self._rows, query, fleet.outages)
        self.alerts += raised + read_logs(logs, fleet.names)
        self.cleared += read_cleared(logs, fleet.names)
        self._retention.note(heard, by_feed, self._rows.outcomes)
        if len(query.ticks):
            self.looks.append(looks[np.argsort(slots)])
            self.looked_at += picked(fleet.names, np.sort(slots))
