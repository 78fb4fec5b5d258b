"""`frozen`: a feed that used to move keeps to one value, or wavers between two close ones."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors.envelope import SETTLING
from ...detectors.state import is_active
from ...fleet.row import Feed
from ..alert import Alert, Severity
from . import idle

BIT = 2
REMEDY = "Check the sensor, and whether something on the way is serving a cached value."

FEWEST_REPEATS, FEWEST_OF_TWO = 8, 20  # readings
FEWEST_IF_RESTLESS, _MANY_RUNS = 5, 200  # if it has never sent one value thrice in a row
_OVER_LONGEST, _OVER_SECOND = 1.2, 2.0  # times the longest run that has ended, and the next
_COARSE = 2.0  # times the limit, for a sensor that has often kept still: its runs vary far more
_YOUNG_RUNS, _YOUNG_MOVES = 20.0, 50  # with so many, the second of those factors is doubled
_FEWEST_TURNS, _LEAST_TURNING = 8, 0.1  # between two values: a number, and a share of readings


class Repetition(NamedTuple):
    readings: float
    longest_before: float
    value: float
    other_value: float  # the same, unless it wavers

    def describe(self) -> str:
        seen = f"{self.value:.12g}"
        if self.other_value != self.value:
            seen = f"{seen} or {self.other_value:.7g}"
        return (
            f"is frozen: the last {self.readings:,.0f} readings were all {seen} "
            f"(longest run before: {self.longest_before:,.0f}). {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Repetition:
    pair, value = feed.health.alternation, feed.last_value
    if feed.numeric and wavers(feed):
        return Repetition(float(pair.readings), float(pair.longest), value, value - pair.last_move)
    rest = idle.gather(feed, time)
    return Repetition(rest.readings, rest.longest_before, value, value)


ALERT = Alert(
    bit=BIT,
    label="frozen",
    severity=Severity.WARNING,
    evidence=Repetition,
    gather=gather,
    summary="{feed} keeps sending one value",
    remedy=REMEDY,
)


@kernel
def repeats(feed: Feed) -> bool:
    """Whether the present run of one number is far beyond those that have ended."""
    health, runs = feed.health, feed.health.runs
    coarse = feed.model.levels.moves < 0.5 * (feed.readings - health.run_readings)
    if coarse and health.envelope.hours <= SETTLING:
        return False
    second = (
        _OVER_SECOND * (1.0 + _YOUNG_RUNS / min(runs.count, _MANY_RUNS)) * runs.longest[1] + 2.0
    )
    limit = max(_OVER_LONGEST * runs.longest[0], second) * (_COARSE if coarse else 1.0)
    restless = runs.count >= _MANY_RUNS and runs.longest[0] < 3.0
    return health.run_readings > max(FEWEST_IF_RESTLESS if restless else FEWEST_REPEATS, limit)


@kernel
def wavers(feed: Feed) -> bool:
    """The same for two values, which are no further apart than a usual move."""
    pair, shown = feed.health.alternation, feed.health.envelope
    before = shown.moves - pair.moves
    if pair.readings <= FEWEST_OF_TWO or before < _YOUNG_MOVES or pair.moves < _FEWEST_TURNS:
        return False
    if shown.hours <= SETTLING:  # it has yet to show how it rests at night
        return False
    second = _OVER_SECOND * (1.0 + _YOUNG_MOVES / before) * pair.second_longest
    coarse = pair.second_longest > FEWEST_OF_TWO
    return (
        pair.readings > max(_OVER_LONGEST * pair.longest, second) * (_COARSE if coarse else 1.0)
        and (pair.moves >= _LEAST_TURNING * pair.readings or is_active(feed.health, BIT))
        and abs(pair.last_move) <= 1.5 * shown.step
    )


@kernel
def has_wavered_long(feed: Feed) -> bool:
    """Whether the present run of two values is one of the longest, though not too long."""
    pair = feed.health.alternation
    long = pair.readings > max(FEWEST_OF_TWO, pair.second_longest)
    return long and pair.moves >= _FEWEST_TURNS and not is_active(feed.health, BIT)
