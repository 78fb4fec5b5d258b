"""Calls into the recurrence from Python, spread over threads by feed."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.distribution import QUANTILES
from ..alerts.record import Alert, Log, new_log
from .sorting import ByFeed
from .step import ABOVE, AGE, BELOW, FORECAST_COLUMNS, HELD, LOOK_WIDTH, ROLE, advance

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

NONE = np.empty(0)
NO_PROVENANCE, NO_OUTAGES = np.empty(0, np.uint16), np.empty((0, 3))
_LEAST_SHARE = 3000  # steps that are worth handing to a thread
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


class RowColumns(NamedTuple):
    """Arrays with an entry for each row of a batch. From `forecasts` on, they may be empty."""

    worded: NDArray[np.bool_] = np.empty(0, np.bool_)
    outcomes: NDArray[np.uint8] = np.empty(0, np.uint8)
    forecasts: Floats = np.empty((0, len(FORECAST_COLUMNS)))
    holds: Floats = NONE
    provenance: NDArray[np.uint16] = NO_PROVENANCE


def question(
    levels: tuple[float, ...] = QUANTILES,
    threshold: float = math.nan,
    reading_arrives: bool = False,
    until: float = -math.inf,
) -> Floats:
    return np.array(
        [*(levels * len(QUANTILES))[: len(QUANTILES)], threshold, reading_arrives, until]
    )


USUAL_QUESTION = question()


def no_readings(slots: Indexes) -> ByFeed:
    return ByFeed(slots, np.zeros(len(slots) + 1, np.intp), np.empty(0, np.intp), NONE, NONE)


def run(
    table: NDArray[np.uint8],
    threads: int,
    slots: Indexes,
    groups: ByFeed,
    rows: RowColumns,
    ticks: Floats = NONE,
    ages: Floats = NONE,
    asked: Floats = USUAL_QUESTION,
    outages: Floats = NO_OUTAGES,
) -> tuple[Floats, list[Log]]:
    """The looks on each tick, and the alerts that were raised. `step.advance` has the details."""
    looks = np.full((len(slots), len(ticks), LOOK_WIDTH), math.nan)
    readings = (groups.rows, groups.times, groups.values, rows.worded)
    results = (rows.outcomes, rows.forecasts, rows.holds)

    def work(span: tuple[int, int]) -> Log:
        first, last = span
        feeds, starts = slice(first, last), groups.starts[first : last + 1]
        log = new_log(len(Alert) * int(starts[-1] - starts[0] + last - first))
        advance(
            table,
            slots[feeds],
            starts,
            *readings,
            *results,
            ticks,
            ages[feeds],
            asked,
            looks[feeds],
            rows.provenance,
            outages,
            log,
        )
        return log[: int(log[0, 0]) + 1].copy()

    steps = len(groups.rows) + len(slots) * (len(ticks) + 1)
    if len(slots) < 2 or steps < 2 * (_LEAST_SHARE if threads > 1 else _LARGEST_SHARE):
        return looks, [work((0, len(slots)))]
    steps_before = groups.starts + (len(ticks) + 1) * np.arange(len(slots) + 1)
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
