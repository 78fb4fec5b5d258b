"""The engine that replay, the service and the Python API all drive."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...scoring.distribution import QUANTILES
from ..alerts.findings import Finding, read_logs
from ..alerts.record import Alert, new_log
from ..alerts.starving import Starving
from ..fleet.counts import OutcomeCounts
from ..fleet.table import UNKNOWN, Fleet
from ..order.reordering import Reordering
from ..readings import Batch, Outcome, picked
from ..recurrence.calls import NONE, Beliefs, RowColumns, no_readings, question, run
from ..recurrence.sorting import ByFeed, sort_by_feed
from ..recurrence.step import FORECAST_COLUMNS, active_alerts
from ..retention.budget import Retention
from ..roles.routing import Roles
from ..settings import Settings
from .admission import Admission
from .challengers import from_settings

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Ingested:
    outcomes: NDArray[np.uint8]  # an Outcome for each row
    forecasts: Floats  # FORECAST_COLUMNS for each row, if asked for; NaN where none was made
    beliefs: Beliefs  # of every feed on each tick, if there were ticks
    looked_at: Sequence[str]  # the feeds of those beliefs
    alerts: list[Finding]  # raised by these readings, or in the silences that they ended
    slots: Indexes  # for each of the batch's names; negative with no usable row, or if evicted
    groups: ByFeed  # the rows that reached a feed, accepted or not


class Engine:
    """Batches in, scored beliefs out. It takes no lock: call it from one thread at a time."""

    def __init__(self, settings: Settings | None = None, *, threads: int | None = None) -> None:
        self.fleet = Fleet((settings or Settings()).checked())
        self.ledger = OutcomeCounts()
        self.roles, self.starving = Roles(self.fleet), Starving(self.fleet)
        self.retention = Retention(self.fleet)
        self.reordering = Reordering(self.fleet, self.ledger)
        self.challengers = list(from_settings(self.fleet.settings.challengers))
        self.threads = threads or os.cpu_count() or 1

    @property
    def latest_time(self) -> float:
        """The time of the latest accepted reading of any feed, or -inf."""
        states = self.fleet.states
        heard = states["readings"] > 0
        return float(states["cadence"]["last_time"].max(where=heard, initial=-math.inf))

    def slots(self, wanted: ArrayLike | None) -> Indexes:
        """These slots, or all. Kernels do not check bounds, so that is done here."""
        known = len(self.fleet)
        slots = np.arange(known) if wanted is None else np.array(wanted, np.intp)
        if len(slots) and not 0 <= slots.min() <= slots.max() < known:
            raise IndexError("no such slot")
        return slots

    def ingest(
        self,
        batch: Batch,
        *,
        forecasts: bool = False,
        ticks: Floats = NONE,
        heard_until: float = -math.inf,
    ) -> Ingested:
        """Forecast, score and learn each reading.

        One that is older than its feed's last counts as late, unless `reordering` can place it.
        If no reading before `heard_until` is still to come, no feed is evicted before the alerts
        of its silence are raised.
        """
        fleet, outcomes, removals = self.fleet, batch.outcomes.copy(), self.fleet.removals
        groups = sort_by_feed(batch, outcomes)
        if not len(ticks):  # a grid shows every feed
            groups = self.retention.pass_through(batch.names, groups)
        names = picked(batch.names, groups.feeds)
        if roles := self.roles.declared:
            names = ["" if name in roles else name for name in names]  # no feed may take the name
        kept = len(batch) if forecasts or self.challengers else 0
        made = np.full((kept, len(FORECAST_COLUMNS)), math.nan)
        rows = RowColumns(
            batch.worded.copy(), outcomes, made, np.empty(len(batch)) if roles else NONE
        )
        if batch.provenance is not None:
            rows = rows._replace(provenance=batch.provenance.copy())
        intake = Admission(
            fleet, self.retention, self.reordering, self.threads, rows, ticks, heard_until
        )
        slots = intake.take(names, groups)
        self.ledger.record(batch, outcomes)
        # Roles and challengers cannot go back in time.
        current = np.where(intake.behind, np.uint8(Outcome.LATE), outcomes)
        if roles:
            fleet.announce(self.roles.slots)
            log = self.roles.hear(batch, groups, current, rows)
            fleet.announce(self.roles.slots)  # with those that have just got a row
            intake.alerts += read_logs([log], fleet.names)
        for challenger in self.challengers:
            challenger.contest(batch, np.flatnonzero(current == Outcome.ACCEPTED), made)
        self.retention.enforce(intake.watch)
        if fleet.removals != removals:
            placed = np.flatnonzero(slots >= 0)
            slots[placed] = fleet.find(picked(names, placed))
        by_name = np.full(len(batch.names), UNKNOWN, np.intp)
        by_name[groups.feeds] = slots
        beliefs = Beliefs(np.concatenate(intake.looks) if intake.looks else NONE)
        alerts = sorted(intake.alerts)
        return Ingested(outcomes, made, beliefs, intake.looked_at, alerts, by_name, groups)

    def watch(self, now: float, except_for: ArrayLike = ()) -> list[Finding]:
        """Raise the alerts that fell due in silence, given that all before now has been heard.

        The slots in `except_for`, and the roles that they feed, are left alone.
        """
        watched = np.ones(len(self.fleet), np.bool_)
        watched[self.slots(except_for)] = False
        slots, asked = np.flatnonzero(watched), question(until=now)
        _, logs = run(
            self.fleet.table,
            self.threads,
            slots,
            no_readings(slots),
            RowColumns(),
            asked=asked,
            outages=self.fleet.outages,
        )
        raised = read_logs([*logs, self.roles.pass_time(now, watched)], self.fleet.names)
        return sorted([*raised, *self.starving.due(now)])

    def alerts(self, at: float, slots: ArrayLike | None = None) -> list[Finding]:
        """The active alerts of these feeds, or else all, with their evidence as of this time."""
        states, chosen = self.fleet.states, self.slots(slots)
        chosen = chosen[states["health"]["active"][chosen] > 0]
        chosen = chosen[~states["is_role"][chosen]]
        logs, starved = [new_log(len(Alert) * len(chosen))], []
        if len(chosen):
            active_alerts(self.fleet.table, chosen, float(at), logs[0])
        if slots is None:
            logs.append(self.roles.look(at)[1])
            starved = self.starving.active(at)
        return read_logs(logs, self.fleet.names) + starved

    def beliefs(
        self,
        at: ArrayLike,
        slots: ArrayLike | None = None,
        *,
        levels: Sequence[float] = QUANTILES,
        threshold: float = math.nan,
        reading_arrives: bool = False,
        ages: Floats = NONE,
    ) -> Beliefs:
        """Look at feeds, all by default, at one time or several. Looking changes nothing.

        A time before a feed's last reading counts as the time of that reading. With
        `reading_arrives` this is the forecast for a reading at that time, which no hold narrows.
        With `ages`, times count from that long after each feed's last reading.
        There may be up to seven `levels`.
        """
        chosen, ticks = self.slots(slots), np.array(at, np.float64, ndmin=1)
        ages = np.array(ages, np.float64)  # numba would compile again for a read-only array
        asked, groups = question(tuple(levels), threshold, reading_arrives), no_readings(chosen)
        return Beliefs(
            run(self.fleet.table, self.threads, chosen, groups, RowColumns(), ticks, ages, asked)[0]
        )
