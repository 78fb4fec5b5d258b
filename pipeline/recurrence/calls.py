"""Calls into the recurrence from Python, spread over threads by feed."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..alerts.findings import Finding
from ..alerts.table import ALERTS, read_logs
from ..detectors.state import Log, new_log
from ..fleet.table import Fleet
from .arguments import (
    ABOVE,
    AGE,
    BELOW,
    FORECAST_COLUMNS,
    HELD,
    LOOK_WIDTH,
    NO_COLUMNS,
    NO_OUTAGES,
    NO_QUERY,
    NONE,
    ON_CHANGE,
    ROLE,
    BeliefQuery,
    RowColumns,
)
from .predictions import new_predictions
from .sorting import ByFeed
from .step import advance

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

_LEAST_SHARE = 3000  # steps that are worth handing to a thread
_STEPS_IN_A_LOOK = 4  # it takes as long as half a reading, or as eight in a silence
_LARGEST_SHARE = 100_000  # bounds the room that is set aside for alerts


@dataclass(frozen=True, slots=True)
class Beliefs:
    """Feeds as seen at some times. Each array is indexed by feed, then by time.

    Everything is NaN for a feed that has had no reading by then.
    """

    looks: Floats

    @property
    def mean(self) -> Floats:
        return self.looks[..., 0]

    @property
    def quantiles(self) -> Floats:
        """With a last axis of seven levels."""
        return self.looks[..., 1 : len(FORECAST_COLUMNS)]

    @property
    def age(self) -> Floats:
        return self.looks[..., AGE]

    @property
    def held(self) -> Floats:
        """The last value while its hold lasts, and then NaN."""
        return self.looks[..., HELD]

    @property
    def below(self) -> Floats:
        """The probability of being below the threshold that was asked about."""
        return self.looks[..., BELOW]

    @property
    def above(self) -> Floats:
        return self.looks[..., ABOVE]

    @property
    def role(self) -> Floats:
        """The z of an on/off feed's own role."""
        return self.looks[..., ROLE]

    @property
    def on_change(self) -> NDArray[np.bool_]:
        """Whether the feed's silence means that it has not changed."""
        return self.looks[..., ON_CHANGE] == 1.0


def no_readings(slots: Indexes) -> ByFeed:
    return ByFeed(slots, np.zeros(len(slots) + 1, np.intp), np.empty(0, np.intp), NONE, NONE)


def look(fleet: Fleet, threads: int, slots: Indexes, query: BeliefQuery) -> Beliefs:
    return Beliefs(run(fleet.table, threads, slots, no_readings(slots), NO_COLUMNS, query)[0])


def predict(fleet: Fleet, slots: Indexes, query: BeliefQuery) -> NDArray[np.uint8]:
    """The same looks as whole distributions: a `Prediction` for each feed and tick."""
    columns = RowColumns(predictions=new_predictions(len(slots) * len(query.ticks)))
    looks, asked = (
        np.empty((len(slots), len(query.ticks), LOOK_WIDTH)),
        query._replace(in_full=True),
    )
    advance(fleet.table, slots, no_readings(slots), columns, asked, looks, NO_OUTAGES, new_log(0))
    return columns.predictions


def pass_time(fleet: Fleet, threads: int, slots: Indexes, until: float) -> list[Finding]:
    """Raise the alerts that fall due if these feeds stay silent until then."""
    nothing, query = no_readings(slots), BeliefQuery(silent_until=float(until))
    _, logs = run(fleet.table, threads, slots, nothing, NO_COLUMNS, query, fleet.outages)
    return read_logs(logs, fleet.names)


def run(
    table: NDArray[np.uint8],
    threads: int,
    slots: Indexes,
    readings: ByFeed,
    columns: RowColumns,
    query: BeliefQuery = NO_QUERY,
    outages: Floats = NO_OUTAGES,
) -> tuple[Floats, list[Log]]:
    """The looks on each tick, and the alerts that were raised. `step.advance` has the details."""
    ticks = query.ticks
    looks = np.full((len(slots), len(ticks), LOOK_WIDTH), math.nan)

    def work(span: tuple[int, int]) -> Log:
        feeds = slice(*span)
        some, asked = readings.part(feeds), query._replace(ages=query.ages[feeds])
        steps = int(some.starts[-1] - some.starts[0] + span[1] - span[0])
        log = new_log(2 * len(ALERTS) * steps)  # each may be raised, and cleared
        advance(table, slots[feeds], some, columns, asked, looks[feeds], outages, log)
        return log[: int(log[0, 0]) + 1].copy()

    steps_each = _STEPS_IN_A_LOOK * len(ticks) + 1
    steps = len(readings.rows) + len(slots) * steps_each
    if len(slots) < 2 or steps < 2 * (_LEAST_SHARE if threads > 1 else _LARGEST_SHARE):
        return looks, [work((0, len(slots)))]
    steps_before = readings.starts + steps_each * np.arange(len(slots) + 1)
    with ThreadPoolExecutor(threads) as pool:
        return looks, list(pool.map(work, _spans(steps_before, threads)))


def _spans(steps_before: Indexes, threads: int) -> list[tuple[int, int]]:
    """Runs of whole feeds, the longest first, so that a busy feed starts at once, and alone.

    They shrink toward the end, so that threads finish together and seldom wait for the GIL.
    """
    marks, steps = [0], int(steps_before[-1])
    while marks[-1] < steps:
        share = (steps - marks[-1]) // (2 * threads)
        marks.append(marks[-1] + min(max(share, _LEAST_SHARE), _LARGEST_SHARE))
    busy = np.flatnonzero(np.diff(steps_before) >= max(steps // (2 * threads), _LEAST_SHARE))
    cuts = [*np.searchsorted(steps_before, marks[:-1]), *busy, *(busy + 1)]
    spans = pairwise(np.unique([*cuts, len(steps_before) - 1]).tolist())
    return sorted(spans, key=lambda span: steps_before[span[0]] - steps_before[span[1]])
