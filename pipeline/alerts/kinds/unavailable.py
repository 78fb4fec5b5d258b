"""`unavailable`: a feed keeps reporting, and has never had a value that could be used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...fleet.table import Fleet
from ...readings import EARLIEST_TIME, LATEST_TIME, LONGEST_FEED_NAME, Batch, Outcome, picked
from ...wording import spoken
from ..alert import Alert, Severity
from ..findings import Finding

REMEDY = "Check that the sensor is connected, and any min or max that is declared for it."
FEWEST_READINGS, SHORTEST = 20, 3600.0
MOST_NAMES = 10_000  # that are followed at once


class Refusals(NamedTuple):
    readings: int
    seconds: float

    def describe(self) -> str:
        return (
            f"is unavailable: all its {self.readings:,} readings, over {spoken(self.seconds)}, "
            f'were "unavailable" or out of range. {REMEDY}'
        )


ALERT = Alert(
    bit=13,
    label="unavailable",
    severity=Severity.WARNING,
    evidence=Refusals,
    summary="{feed} reports, but has never had a usable value",
    remedy=REMEDY,
)


@dataclass(slots=True)
class _Streak:
    first: float
    last: float
    readings: int = 0
    raised: bool = False


class NeverUsable:
    """Such feeds have no row, so they are followed here, and afresh after a restart.

    A feed that has had a value goes `stale` instead.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._streaks: dict[str, _Streak] = {}

    def take(self, batch: Batch, outcomes: NDArray[np.uint8]) -> list[Finding]:
        """Call this once the fleet has taken in the batch."""
        rows = np.flatnonzero(outcomes)
        # An empty cell says nothing: a table has them for a sensor that was put in later.
        said = (outcomes[rows] == Outcome.MISSING) & batch.worded[rows]
        rows = rows[said | (outcomes[rows] == Outcome.OUT_OF_RANGE)]
        if not len(rows):
            return []
        feeds, times = batch.feeds[rows], batch.times[rows]
        placed = (feeds >= 0) & (times >= EARLIEST_TIME) & (times <= LATEST_TIME)
        feeds, places = np.unique(feeds[placed], return_inverse=True)
        names, times = picked(batch.names, feeds), times[placed]
        early = np.flatnonzero(times < self._first_values(names)[places])
        early = early[np.argsort(places[early], kind="stable")]
        runs = np.split(early, np.flatnonzero(np.diff(places[early])) + 1) if len(early) else ()
        return [each for run in runs for each in self._follow(names[places[run[0]]], times[run])]

    def active(self, now: float) -> list[Finding]:
        self._forget_those_with_values()
        return [
            Finding(now, name, ALERT, Refusals(streak.readings, streak.last - streak.first))
            for name, streak in self._streaks.items()
            if streak.raised
        ]

    def _follow(self, name: str, times: NDArray[np.float64]) -> Iterator[Finding]:
        if name not in self._streaks:
            if len(self._streaks) >= MOST_NAMES or not 0 < len(name) <= LONGEST_FEED_NAME:
                return
            self._streaks[name] = _Streak(float(times[0]), float(times[0]))
        streak = self._streaks[name]
        counts = streak.readings + 1 + np.arange(len(times))
        streak.readings, streak.last = int(counts[-1]), max(streak.last, float(times.max()))
        due = (counts >= FEWEST_READINGS) & (times >= streak.first + SHORTEST)
        if due.any() and not streak.raised:
            streak.raised, time = True, float(times[due][0])
            yield Finding(time, name, ALERT, Refusals(int(counts[due][0]), time - streak.first))

    def _first_values(self, names: Sequence[str]) -> NDArray[np.float64]:
        """The time of each feed's first accepted reading, or infinity."""
        states, slots = self._fleet.states, self._fleet.find(names)
        first, known = np.full(len(names), np.inf), slots[slots >= 0]
        heard = states["readings"][known] > 0
        first[slots >= 0] = np.where(heard, states["health"]["first_time"][known], np.inf)
        return first

    def _forget_those_with_values(self) -> None:
        if names := list(self._streaks):
            for name in picked(names, np.flatnonzero(self._first_values(names) < np.inf)):
                del self._streaks[name]
