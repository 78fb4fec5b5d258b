"""One reading or one question at a time, without the cost of building arrays for each."""

from __future__ import annotations

import time as clock
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ...simd.compiling import specialised
from ..alerts.findings import Finding
from ..alerts.table import ALERTS, read_logs
from ..beliefs.question import BELIEF, FORECAST, OUTLOOK
from ..detectors.state import new_log
from ..fleet.row import Feed
from ..order.insertion import AHEAD
from ..order.reordering import BY_HAND, leaps
from ..readings import EARLIEST_TIME, LARGEST_VALUE, LATEST_TIME, Batch
from ..recurrence.arguments import (
    FORECAST_COLUMNS,
    LOOK_WIDTH,
    NO_COLUMNS,
    NO_OUTAGES,
    NO_QUERY,
    NONE,
    BeliefQuery,
    RowColumns,
)
from ..recurrence.calls import no_readings
from ..recurrence.sorting import ByFeed
from ..recurrence.step import advance
from .core import Engine


class Single:
    """A batch of one that is made once and filled again, for the engine's own compiled loop."""

    # On the class, since River measures an estimator by following all that it refers to.
    _advance: ClassVar[Callable[..., None] | None] = None

    def __init__(self, engine: Engine) -> None:
        self._engine, self._fleet = engine, engine.fleet
        engine.reordering.buffering, self._now = BY_HAND, clock.time()
        self._buffers = engine.reordering.buffers.places
        self._table = self._readings = self._last_times = NONE  # the last two view the first
        self._slots, row = np.zeros(1, np.intp), np.zeros(1, np.intp)
        self._times, self._values = np.zeros(1), np.zeros(1)
        self._worded, self._outcomes = np.zeros(1, np.bool_), np.zeros(1, np.uint8)
        self._by_feed = ByFeed(row, np.arange(2), row, self._times, self._values)
        forecasts, looks = np.empty((1, len(FORECAST_COLUMNS))), np.empty((1, 1, LOOK_WIDTH))
        self._forecast, self._look = forecasts[0], looks[0, 0, : len(FORECAST_COLUMNS)]
        self._log = new_log(4 * len(ALERTS))
        columns = RowColumns(self._worded, self._outcomes, forecasts)
        self._taking = self._by_feed, columns, NO_QUERY, looks, NO_OUTAGES, self._log
        queries = {
            BELIEF: BeliefQuery(self._times),
            FORECAST: BeliefQuery(self._times, reading_arrives=True),
            OUTLOOK: BeliefQuery(self._times, outlook=True),
        }
        self._looking = {
            question: (no_readings(row), NO_COLUMNS, query, looks, NO_OUTAGES, self._log)
            for question, query in queries.items()
        }

    def __reduce__(self) -> tuple[type[Single], tuple[Engine]]:
        """A copy of these arrays would no longer share their memory."""
        return Single, (self._engine,)

    def _specialise(self) -> Callable[..., None]:
        Single._advance = specialised(advance, self._fleet.table, self._slots, *self._taking)
        return Single._advance

    def last_time(self, name: str) -> float | None:
        slot = self._fleet.slots.get(name)
        if self._table is not self._fleet.table:
            self._table = self._fleet.table
            states = self._table.view(Feed.dtype)[:, 0]
            self._readings, self._last_times = states["readings"], states["cadence"]["last_time"]
        return self._last_times.item(slot) if slot is not None and self._readings[slot] else None

    def take(
        self, name: str, time: float, value: float, worded: bool, outcome: int
    ) -> tuple[int, list[float], list[Finding]]:
        """The reading's Outcome, its forecast or else NaNs, and the alerts that it raised.

        It comes with an outcome other than 0 if it could not be read.
        """
        engine, fleet = self._engine, self._fleet
        slot = fleet.slots.get(name)
        if (
            slot is None
            or outcome
            or engine.challengers
            or (engine.stages and self._is_staged(name))
            or not (EARLIEST_TIME <= time <= LATEST_TIME and abs(value) <= LARGEST_VALUE)
            or self._buffers.cells.item(slot) >= 0
            or (time > self._now + AHEAD and self._leaps(name, time))
        ):
            batch = Batch.of([name], [0], [time], [value], [worded], [outcome])
            ingested = engine.ingest(batch, forecasts=True)
            return ingested.outcomes.item(), ingested.forecasts[0].tolist(), ingested.alerts
        self._slots[0], self._times[0], self._values[0] = slot, time, value
        self._worded[0], self._forecast[0] = worded, np.nan
        fleet.announce(self._slots)
        (Single._advance or self._specialise())(fleet.table, self._slots, *self._taking)
        engine.retention.note(self._slots, self._by_feed, self._outcomes)
        outcome, alerts = self._outcomes.item(), []
        engine.counts.count(name, outcome)
        if outcome:
            if self.last_time(name) is None:
                batch = Batch.of([name], [0], [time], [value], [worded], [0])
                alerts = engine.never_usable.take(batch, self._outcomes)
            self._outcomes[0] = 0
        if self._log.item(0):
            alerts += read_logs([self._log], fleet.names)
            self._log[0, 0] = 0.0
        return outcome, self._forecast.tolist(), alerts

    def _is_staged(self, name: str) -> bool:
        engine = self._engine
        return name in engine.derived or any(name in stage.inputs for stage in engine.stages)

    def _leaps(self, name: str, time: float) -> bool:
        self._now, last = clock.time(), self.last_time(name)
        return leaps(-np.inf if last is None else last, time, self._now)

    def look(self, slot: int, at: float, question: int) -> list[float]:
        """The mean and quantiles, as `Engine.beliefs` gives them."""
        self._slots[0], self._times[0] = slot, at
        self._look.fill(np.nan)
        look = Single._advance or self._specialise()
        look(self._fleet.table, self._slots, *self._looking[question])
        if self._engine.stages:
            _, _, query, looks, *_ = self._looking[question]
            self._engine.groups.inform(self._slots, query, looks)
        return self._look.tolist()
