"""What the recurrence calls as time passes and readings arrive. Each hands on to the alerts.

An alert that falls due in a silence has a time that follows from the readings before it. So it is
the same alert whether a live service finds it on the spot, or a replay at the next reading.
"""

from __future__ import annotations

from ...simd.compiling import kernel, subroutine
from ...simd.records import clear
from ..detectors import envelope
from ..detectors.state import HISTORY, Log, clear_alert, is_active
from ..fleet.downtime import Outages, gap_to_learn, last_heard
from ..fleet.row import Feed
from . import values
from .kinds import (
    approaching,
    frozen,
    idle,
    lossy,
    miscalibrated,
    noisy,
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
_ON_THE_MODEL = miscalibrated.ALERT.mask | unskilled.ALERT.mask
_ON_A_RUN = frozen.ALERT.mask | idle.ALERT.mask | saturated.ALERT.mask
_ON_A_STATE = _ON_A_RUN | noisy.ALERT.mask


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
    # An alert on the values already says why the forecasts miss.
    explained = feed.health.active & values.EPISODE and not feed.health.active & _ON_THE_MODEL
    if feed.readings >= HISTORY and not explained and not offline.is_availability(feed):
        miscalibrated.note_rank(feed, slot, below, at_or_below, log)
        unskilled.note_losses(feed, slot, ours, theirs, log)


@kernel
def begin(feed: Feed, time: float, value: float) -> None:
    health = feed.health
    health.first_time = health.run_start = time
    health.run_readings, health.heard_off = 1, value == 0.0


@kernel
def note_time(feed: Feed, slot: int, gap: float, missed: float, log: Log) -> None:
    """Call this once the feed has taken in a reading that came `gap` after the last.

    The `missed` part of the gap counts toward no duration.
    """
    health, silence = feed.health, gap_to_learn(feed, gap, missed)
    health.checks, was_stale = 0, is_active(health, stale.BIT)
    clear_alert(health, stale.BIT)
    if offline.is_availability(feed):
        return
    health.run_start += missed
    if not feed.numeric:
        feed.model.on_off.runs.start += missed
    hours = envelope.pass_hours(health.envelope, feed.cadence.last_time)
    if hours > 0:
        health.episode.calm_hours = min(health.episode.calm_hours + hours, 255)
        health.doubt_hours = max(int(health.doubt_hours) - hours, 0)
    if silence > 0.0:
        stale.note_gap(feed, silence, was_stale)
        lossy.note_gap(feed, slot, silence, log)


@kernel
def note_value(
    feed: Feed, slot: int, last: float, gap: float, expected: float, tail: float, log: Log
) -> None:
    """Call this next. `tail` is the chance that the forecast gave to a reading so far out."""
    if offline.is_availability(feed):
        return
    if feed.numeric:
        values.note_number(feed, slot, last, expected, tail, log)
    else:
        values.note_state(feed, slot, last, gap, log)
        saturated.note_state(feed, slot, last, gap, log)


@subroutine
def note_text(feed: Feed, slot: int, time: float, outages: Outages, log: Log) -> None:
    """A thermostat that says "heat" is alive. A thermometer that says "error" is not."""
    if feed.readings and not feed.numeric and time > last_heard(feed):
        pass_time(feed, slot, time, outages, time, log)
        feed.presence.last_text = time
        clear_alert(feed.health, stale.BIT)


@kernel
def become_numeric(feed: Feed) -> None:
    """The feed had been taken for on/off."""
    clear(feed.health.runs)
    clear(feed.health.envelope.roughness)
    feed.health.active &= ~_ON_A_STATE


@kernel
def note_undated(feed: Feed, last: float, gap: float) -> None:
    """For a reading whose time says nothing of how long anything has lasted."""
    health, runs = feed.health, feed.model.on_off.runs
    health.checks = 0
    clear_alert(health, stale.BIT)
    if offline.is_availability(feed):
        return
    health.run_start += gap
    health.heard_off = health.heard_off or feed.last_value == 0.0
    if not feed.numeric:
        runs.start += gap
        runs.readings *= feed.last_value == last
    if feed.last_value != last:
        health.active &= ~_ON_A_RUN
        health.run_start, health.run_readings = feed.cadence.last_time, 0
    health.run_readings += 1
