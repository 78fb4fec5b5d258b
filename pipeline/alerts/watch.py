"""What the recurrence calls as time passes and readings arrive. Each hands on to the alerts.

An alert that falls due in a silence has a time that follows from the readings before it. So it is
the same alert whether a live service finds it on the spot, or a replay at the next reading.
"""

from __future__ import annotations

from ...simd.compiling import kernel
from ...simd.records import clear
from ..detectors import durations
from ..detectors.state import HISTORY, Log, clear_alert
from ..fleet.downtime import Outages, gap_to_learn, last_heard
from ..fleet.row import Feed
from . import wrong_dates
from .kinds import (
    approaching,
    frozen,
    miscalibrated,
    offline,
    outflow,
    saturated,
    stale,
    threshold,
    unskilled,
)

RAISED_IN_SILENCE = (
    stale.ALERT.mask | saturated.ALERT.mask | threshold.ALERT.mask | approaching.ALERT.mask
)


@kernel
def pass_time(
    feed: Feed, slot: int, until: float, outages: Outages, coming: float, log: Log
) -> None:
    """Raise what falls due in the silence from the last reading until just before this time."""
    if offline.is_availability(feed):
        return
    stale.pass_time(feed, slot, until, outages, coming, log)
    saturated.pass_time(feed, slot, until, outages, coming, log)
    outflow.pass_time(feed, until)


@kernel
def note_scores(
    feed: Feed, slot: int, below: float, at_or_below: float, ours: float, theirs: float, log: Log
) -> None:
    """The reading's rank in its forecast, and the pinball losses of the model and persistence."""
    if feed.readings >= HISTORY and not offline.is_availability(feed):
        miscalibrated.note_rank(feed, slot, below, at_or_below, log)
        unskilled.note_losses(feed, slot, ours, theirs, log)


@kernel
def begin(feed: Feed, time: float, value: float) -> None:
    health = feed.health
    health.first_time = health.run_start = time
    health.run_readings, health.heard_off = 1, value == 0.0


@kernel
def note_reading(
    feed: Feed, slot: int, last: float, gap: float, missed: float, was_numeric: bool, log: Log
) -> None:
    """Call this once the feed has taken in a reading that came `gap` after the value `last`.

    The `missed` part of the gap counts toward no duration.
    """
    health = feed.health
    health.checks = 0
    clear_alert(health, stale.BIT)
    if offline.is_availability(feed):
        return
    health.run_start += missed
    silence = gap_to_learn(feed, gap, missed)
    if silence > 0.0:
        durations.note(health.silences, silence, silence)
        wrong_dates.discount(feed)
    if feed.numeric and not was_numeric:
        clear(health.runs)
        clear_alert(health, saturated.BIT)
    if feed.numeric:
        frozen.note_number(feed, slot, last, log)
    else:
        saturated.note_state(feed, slot, last, gap - missed, log)


@kernel
def note_text(feed: Feed, slot: int, time: float, outages: Outages, log: Log) -> None:
    """A thermostat that says "heat" is alive. A thermometer that says "error" is not."""
    if feed.readings and not feed.numeric and time > last_heard(feed):
        pass_time(feed, slot, time, outages, time, log)
        feed.presence.last_text = time
        clear_alert(feed.health, stale.BIT)


@kernel
def note_undated(feed: Feed, last: float, gap: float, was_numeric: bool) -> None:
    """As `note_reading`, for one whose time says nothing of how long anything has lasted."""
    health = feed.health
    health.checks = 0
    if offline.is_availability(feed):
        return
    health.run_start += gap
    health.heard_off = health.heard_off or feed.last_value == 0.0
    clear_alert(health, stale.BIT)
    if feed.numeric and not was_numeric:
        clear(health.runs)
    if feed.last_value != last:
        clear_alert(health, frozen.BIT)
        clear_alert(health, saturated.BIT)
        health.run_start, health.run_readings = feed.cadence.last_time, 0
    health.run_readings += 1
