"""The engine that replay, the service and the Python API all drive."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...scoring.distribution import QUANTILES
from ..alerts.findings import Cleared, Finding
from ..alerts.kinds.starved import FirstReadings
from ..alerts.kinds.unavailable import NeverUsable
from ..alerts.table import ALERTS, log_active, read_logs
from ..causes.tracking import Causes
from ..detectors.state import new_log
from ..fleet.counts import OutcomeCounts
from ..fleet.table import UNKNOWN, Fleet
from ..groups.stage import Groups, Neighbours
from ..order.reordering import Reordering
from ..readings import Batch, Outcome, picked
from ..recurrence.arguments import FORECAST_COLUMNS, NONE, BeliefQuery, RowColumns
from ..recurrence.calls import Beliefs, look, pass_time
from ..recurrence.predictions import new_predictions
from ..recurrence.sorting import ByFeed, sort_by_feed
from ..retention.budget import Retention
from ..roles.routing import Roles
from ..settings import Settings
from ..stages import Stage, Taken
from .admission import Admission
from .challengers import from_settings
from .text_states import with_text_states

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
SomeStage = TypeVar("SomeStage", bound=Stage)

STAGES: list[Callable[[Fleet], Stage]] = [Roles, Groups]  # they take a batch in this order


@dataclass(frozen=True, slots=True)
class Ingested:
    outcomes: NDArray[np.uint8]  # an Outcome for each row
    forecasts: Floats  # FORECAST_COLUMNS for each row, if asked for; NaN where none was made
    beliefs: Beliefs  # of every feed on each tick, if there were ticks
    looked_at: Sequence[str]  # the feeds of those beliefs
    alerts: list[Finding]  # raised by these readings, or in the silences that they ended
    cleared: list[Cleared]  # by these readings, except those that were out of order
    slots: Indexes  # for each of the batch's names; negative with no usable row, or if evicted
    by_feed: ByFeed  # the rows that reached a feed, accepted or not


class Engine:
    """Batches in, scored beliefs out. It takes no lock: call it from one thread at a time."""

    def __init__(self, settings: Settings | None = None, *, threads: int | None = None) -> None:
        self.fleet = Fleet((settings or Settings()).checked())
        self.counts = OutcomeCounts()
        self.derived, self.first_readings = self.fleet.settings.derived, FirstReadings(self.fleet)
        self._stages = [make(self.fleet) for make in STAGES]
        self.stages = [stage for stage in self._stages if stage.inputs]  # those that have work
        self.groups = self.stage(Groups)
        self.causes = Causes(self.fleet)
        self.retention = Retention(self.fleet)
        self.never_usable = NeverUsable(self.fleet)
        self.reordering = Reordering(self.fleet, self.counts)
        self.challengers = list(from_settings(self.fleet.settings.challengers))
        self.threads = threads or os.cpu_count() or 1

    @property
    def latest_time(self) -> float:
        """The time of the latest accepted reading of any feed, or -inf."""
        states = self.fleet.states
        heard = states["readings"] > 0
        return float(states["cadence"]["last_time"].max(where=heard, initial=-math.inf))

    def stage(self, kind: type[SomeStage]) -> SomeStage:
        return next(stage for stage in self._stages if isinstance(stage, kind))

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
        outlook: bool = False,
        heard_until: float = -math.inf,
    ) -> Ingested:
        """Forecast, score and learn each reading.

        One that is older than its feed's last counts as late, unless `reordering` can place it.
        If no reading before `heard_until` is still to come, no feed is evicted before the alerts
        of its silence are raised. Where there are groups, no reading may follow the first tick.
        """
        batch, texts = with_text_states(batch, self.fleet)
        fleet, outcomes, removals = self.fleet, batch.outcomes.copy(), self.fleet.removals
        by_feed = sort_by_feed(batch, outcomes)
        if not len(ticks):  # a grid shows every feed
            by_feed = self.retention.pass_through(batch.names, by_feed)
        names = picked(batch.names, by_feed.feeds)
        if self.derived:
            names = ["" if name in self.derived else name for name in names]  # refused as BAD_FEED
        kept = len(batch) if forecasts or self.challengers else 0
        made = np.full((kept, len(FORECAST_COLUMNS)), math.nan)
        holds = np.empty(len(batch)) if self.stages else NONE
        rows = RowColumns(batch.worded.copy(), outcomes, made, holds, summed=batch.summed)
        if batch.provenance is not None:
            rows = rows._replace(provenance=batch.provenance.copy())
        if self.groups.inputs:
            rows = rows._replace(predictions=new_predictions(len(batch)))
        query = BeliefQuery(ticks, outlook=outlook)
        admission = Admission(
            fleet, self.retention, self.reordering, self.threads, rows, query, heard_until
        )
        slots = admission.take(names, by_feed)
        outcomes[texts] = Outcome.NOT_A_NUMBER
        self.counts.record(batch, outcomes)
        current = (outcomes == Outcome.ACCEPTED) & ~admission.behind  # what follows cannot rewind
        beliefs = Beliefs(np.concatenate(admission.looks) if admission.looks else NONE)
        if self.stages:
            if fleet.removals != removals:
                slots = np.where(slots >= 0, fleet.find(names), slots)
            taken = Taken(batch, by_feed, slots, current, rows, admission.alerts, admission.cleared)
            admission.alerts += [found for stage in self.stages for found in stage.take(taken)]
            self.groups.inform(fleet.find(admission.looked_at), query, beliefs.looks)
        admission.alerts += self.never_usable.take(batch, outcomes)
        for challenger in self.challengers:
            challenger.take(batch, np.flatnonzero(current), made)
        self.retention.enforce(admission.watch)
        if fleet.removals != removals:
            placed = np.flatnonzero(slots >= 0)
            slots[placed] = fleet.find(picked(names, placed))
        by_name = np.full(len(batch.names), UNKNOWN, np.intp)
        by_name[by_feed.feeds] = slots
        alerts = sorted(admission.alerts)
        return Ingested(
            outcomes,
            made,
            beliefs,
            admission.looked_at,
            alerts,
            admission.cleared,
            by_name,
            by_feed,
        )

    def watch(self, now: float, except_for: ArrayLike = ()) -> list[Finding]:
        """Raise the alerts that fell due in silence, given that all before now has been heard.

        The slots in `except_for`, and what is derived from them, are left alone.
        """
        watched = np.ones(len(self.fleet), np.bool_)
        watched[self.slots(except_for)] = False
        raised = pass_time(self.fleet, self.threads, np.flatnonzero(watched), now)
        for stage in self.stages:
            raised += stage.pass_time(now, watched)
        return sorted([*raised, *self.first_readings.due(now)])

    def alerts(self, at: float, slots: ArrayLike | None = None) -> list[Finding]:
        """The active alerts of these feeds, or else all, with their evidence as of this time."""
        states, chosen = self.fleet.states, self.slots(slots)
        chosen = chosen[states["health"]["active"][chosen] > 0]
        chosen = chosen[~states["is_role"][chosen]]
        log = new_log(len(ALERTS) * len(chosen))
        if len(chosen):
            log_active(self.fleet.table, chosen, float(at), log)
        staged, names = self.staged_alerts(at), self.fleet.names
        if slots is not None and staged:
            wanted = set(picked(names, self.slots(slots)))
            staged = [each for each in staged if each.feed in wanted]
        return sorted(self.causes.recall(read_logs([log], names)) + staged)

    def staged_alerts(self, at: float) -> list[Finding]:
        """The active alerts that the recurrence does not raise. Their names may have no slot."""
        found = [each for stage in self.stages for each in stage.active_alerts(at)]
        return found + self.first_readings.active(at) + self.never_usable.active(at)

    def beliefs(
        self,
        at: ArrayLike,
        slots: ArrayLike | None = None,
        *,
        levels: Sequence[float] = QUANTILES,
        threshold: float = math.nan,
        reading_arrives: bool = False,
        outlook: bool = False,
        ages: Floats = NONE,
        neighbours: Neighbours = "heard",
    ) -> Beliefs:
        """Look at feeds, all by default, at one time or several. Looking changes nothing.

        A time before a feed's last reading counts as the time of that reading. With
        `reading_arrives` this is the forecast for a reading at that time, which no hold narrows.
        With `outlook` nothing is supposed: any number of readings may come before then.
        With `ages`, times count from that long after each feed's last reading.
        There may be up to seven `levels`.
        """
        query = BeliefQuery(
            np.array(at, np.float64, ndmin=1),
            np.array(ages, np.float64),  # numba would compile again for a read-only array
            np.resize(np.array(levels, np.float64), len(QUANTILES)),
            float(threshold),
            bool(reading_arrives),
            outlook=bool(outlook),
        )
        chosen = self.slots(slots)
        beliefs = look(self.fleet, self.threads, chosen, query)
        self.groups.inform(chosen, query, beliefs.looks, neighbours)
        return beliefs
