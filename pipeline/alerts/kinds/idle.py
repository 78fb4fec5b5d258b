"""`idle`: a feed rests where it has rested before, but for far longer. It is only a notice."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.clock import DAY
from ...detectors.durations import Durations
from ...detectors.timetable import HOUR
from ...fleet.row import Feed
from ...wording import spoken
from ..alert import Alert, Severity
from .stale import LONG_WEEKEND, NIGHT

BIT = 12
REMEDY = "That is no fault, unless it should have been in use."

_FEWEST_READINGS = 15
_SHORTEST = 6 * HOUR
_THREE_WEEKENDS = 22 * DAY


class Rest(NamedTuple):
    value: float
    seconds: float
    readings: float
    longest_before: float  # in readings

    def describe(self) -> str:
        return (
            f"is idle: it has rested at {self.value:.12g} for {spoken(self.seconds)}, or "
            f"{self.readings:,.0f} readings (longest run before: {self.longest_before:,.0f}). "
            f"{REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Rest:
    health, states = feed.health, feed.model.on_off.runs
    if feed.numeric:
        start, readings, ended = health.run_start, health.run_readings, health.runs
    else:
        start, readings, ended = states.start, states.readings, states.ended
    return Rest(feed.last_value, time - start, float(readings), float(ended.longest[0]))


ALERT = Alert(
    bit=BIT,
    label="idle",
    severity=Severity.NOTICE,
    evidence=Rest,
    gather=gather,
    summary="{feed} has rested for longer than it usually does",
    remedy=REMEDY,
)


@kernel
def is_long(feed: Feed, ended: Durations, readings: int, start: float) -> bool:
    """Whether a rest of so many readings, since `start`, is far beyond those that have ended."""
    longest, life = ended.longest, start - feed.health.first_time
    if readings <= max(_FEWEST_READINGS, 3.0 * longest[1], 1.5 * longest[0]):
        return False
    # A young feed has yet to show its nights, and one that rests at night its weekends.
    nightly = longest[0] * feed.cadence.pace > NIGHT
    unproven = life < (_THREE_WEEKENDS if nightly else 2 * DAY)
    return feed.cadence.last_time - start > (LONG_WEEKEND if unproven else _SHORTEST)
