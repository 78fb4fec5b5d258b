"""`frozen`: a number that used to move keeps repeating."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.clock import DAY
from ...detectors import durations
from ...detectors.state import HISTORY, Log, clear_alert, raise_alert
from ...fleet.row import Feed
from ..alert import Alert, Severity

BIT = 2
REMEDY = "Check the sensor, and whether something on the way is serving a cached value."
FEWEST_REPEATS = 15


class Repetition(NamedTuple):
    readings: float
    longest_before: float
    value: float

    def describe(self) -> str:
        return (
            f"is frozen: the last {self.readings:,.0f} readings were all {self.value:.12g} "
            f"(longest run before: {self.longest_before:,.0f}). {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Repetition:
    health = feed.health
    return Repetition(float(health.run_readings), float(health.runs.longest[0]), feed.last_value)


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
def note_number(feed: Feed, slot: int, last: float, log: Log) -> None:
    health, time = feed.health, feed.cadence.last_time
    if feed.last_value != last:
        clear_alert(health, BIT)
        durations.note(health.runs, health.run_readings, health.run_readings)
        health.run_start, health.run_readings = time, 1
        return
    health.run_readings += 1
    run, before = health.run_readings, feed.readings - health.run_readings
    has_moved = before >= HISTORY and health.runs.count >= durations.KEPT
    # A feed that mostly rests, such as a solar meter, has yet to show how long its nights are.
    rests = feed.model.levels.moves < 0.5 * before
    has_moved = has_moved and not (rests and health.run_start - health.first_time < 2 * DAY)
    unusual = has_moved and run > max(FEWEST_REPEATS, health.runs.longest[0])
    if unusual and run > durations.limit(health.runs, before, 1.0, 4.0):
        raise_alert(health, slot, BIT, time, gather(feed, time), log)
