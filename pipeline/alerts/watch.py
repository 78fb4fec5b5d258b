"""When a feed is stale, frozen or saturated, and when it no longer is.

An alert that falls due in a silence has a time that follows from the readings before it. So it is
the same alert whether a live service finds it on the spot, or a replay at the next reading.
"""

from __future__ import annotations

import math

from ...simd.compiling import kernel
from ...simd.records import clear
from ..beliefs.cadence import hold
from ..beliefs.clock import DAY
from ..engine.listening import Outages, gap_to_learn, postponed
from ..fleet.row import Feed
from . import log_normal, rearm, spells, wrong_dates
from .raising import raise_alert
from .record import (
    FROZEN,
    SATURATED,
    STALE,
    Log,
    clear_alert,
)

HISTORY = 20  # readings, before an undeclared feed can alert
READINGS_FOR_A_ROLE = 30  # of only 0 and 1, before such a feed is taken for on/off
YOUNG = 300  # mean gaps; until then, a few spells of ON are too few to judge by
ONE_SIDED = 50  # readings
EVEN = 2.5  # gaps within this many times their mean are evenly paced
UNBROKEN = 150  # evenly paced ONs, which random ones almost never are
FEWEST_REPEATS = 15


@kernel
def is_own_role(feed: Feed) -> bool:
    """A switch, or a detector that only sends its ONs. Zeros alone, or one step, show neither."""
    like_one = feed.known_on_off or not (feed.numeric or feed.health.heard_off)
    return like_one and (feed.said_on_off or feed.readings >= READINGS_FOR_A_ROLE)


@kernel
def run_due(feed: Feed, readings: int, until: float) -> float:
    """When the present spell of ON is beyond belief, or infinity if that is not before `until`."""
    health = feed.health
    if health.runs.count == 0 or until - health.run_start <= health.runs.longest[0]:
        return math.inf
    life, pace = health.run_start - health.first_time, feed.cadence.pace
    due = health.run_start + spells.limit(health.runs, life, pace, 0.0)
    if health.runs.count < spells.KEPT:
        due = max(due, health.first_time + YOUNG * pace)
    # History that came in during the spell must not date the alert before itself.
    return max(due, feed.cadence.last_time) if due < until and readings >= HISTORY else math.inf


@kernel
def pass_time(
    feed: Feed, slot: int, until: float, outages: Outages, coming: float, log: Log
) -> None:
    """Raise what falls due in the silence from the last reading until just before this time."""
    health, cadence = feed.health, feed.cadence
    silence = until - cadence.last_time
    if silence > health.silences.longest[0]:
        limit, life = math.inf, cadence.last_time - health.first_time
        # A detector that reports events has yet to show how quiet its nights are.
        first_day = not feed.numeric and life < DAY and cadence.longest > EVEN * cadence.pace
        if cadence.gaps + 1 >= HISTORY and not first_day:
            by_records = spells.limit(health.silences, life, cadence.pace, 0.0)
            limit = max(by_records, log_normal.limit(cadence, health.silences.longest[2], life))
        elif cadence.declared_hold > 0.0:
            limit = max(2.0 * cadence.declared_hold, 4.0 * cadence.longest)
        due = cadence.last_time + max(limit, hold(cadence))
        if due < until:
            due = postponed(feed, outages, due, coming)
        if due < until:
            raise_alert(feed, slot, STALE, due, log)
    # Silence keeps a detector ON only if it is one that sends its OFFs.
    if is_own_role(feed) and feed.last_value == 1.0 and health.heard_off:
        due = run_due(feed, feed.readings, until)
        if due < until:
            due = postponed(feed, outages, due, coming)
        if due < until:
            raise_alert(feed, slot, SATURATED, due, log)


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

    The `missed` part of the gap counts toward no spell.
    """
    health = feed.health
    health.checks = 0
    clear_alert(health, STALE)
    health.run_start += missed
    silence = gap_to_learn(feed, gap, missed)
    if silence > 0.0:
        spells.note(health.silences, silence, silence)
        wrong_dates.discount(feed)
    if feed.numeric and not was_numeric:
        clear(health.runs)
        clear_alert(health, SATURATED)
    if feed.numeric:
        _note_number(feed, slot, last, log)
    else:
        _note_state(feed, slot, last, gap - missed, log)


@kernel
def note_undated(feed: Feed, last: float, gap: float, was_numeric: bool) -> None:
    """As `note_reading`, for one whose time says nothing of how long a spell has lasted."""
    health = feed.health
    health.checks = 0
    health.run_start += gap
    health.heard_off = health.heard_off or feed.last_value == 0.0
    clear_alert(health, STALE)
    if feed.numeric and not was_numeric:
        clear(health.runs)
    if feed.last_value != last:
        clear_alert(health, FROZEN)
        clear_alert(health, SATURATED)
        health.run_start, health.run_readings = feed.cadence.last_time, 0
    health.run_readings += 1


@kernel
def _note_number(feed: Feed, slot: int, last: float, log: Log) -> None:
    health = feed.health
    if feed.last_value != last:
        clear_alert(health, FROZEN)
        spells.note(health.runs, health.run_readings, health.run_readings)
        health.run_start, health.run_readings = feed.cadence.last_time, 1
        return
    health.run_readings += 1
    run, before = health.run_readings, feed.readings - health.run_readings
    has_moved = before >= HISTORY and health.runs.count >= spells.KEPT
    # A feed that mostly rests, such as a solar meter, has yet to show how long its nights are.
    rests = feed.model.levels.moves < 0.5 * before
    has_moved = has_moved and not (rests and health.run_start - health.first_time < 2 * DAY)
    unusual = has_moved and run > max(FEWEST_REPEATS, health.runs.longest[0])
    if unusual and run > spells.limit(health.runs, before, 1.0, 4.0):
        raise_alert(feed, slot, FROZEN, feed.cadence.last_time, log)


@kernel
def _note_state(feed: Feed, slot: int, last: float, gap: float, log: Log) -> None:
    health, cadence, on = feed.health, feed.cadence, feed.last_value == 1.0
    time = cadence.last_time
    # With no OFF to end a spell, a pause ends it: a gap that is long for this spell.
    gaps = health.run_readings - 1
    usual = EVEN * (time - gap - health.run_start) / gaps if gaps else 2.0 * cadence.pace
    relaxed = not health.heard_off and gap > usual
    if last == 1.0 and (not on or relaxed):
        length = time - health.run_start - (gap if on else 0.0)
        spells.note(health.runs, length, time - health.run_start)
        clear_alert(health, SATURATED)
    if on and (last == 0.0 or relaxed):
        health.run_start, health.run_readings = time, 0
    if last == 1.0 and not on:
        rearm.note_off(feed.model.on_off.rearm, gap)
    health.run_readings += 1
    health.heard_off = health.heard_off or not on
    if on and is_own_role(feed):
        # With no spell to compare, even pacing shows that the role never gets to relax.
        evenly_on = health.runs.count == 0 and cadence.longest <= EVEN * cadence.pace
        one_sided = health.run_readings >= max(ONE_SIDED, 0.9 * feed.readings)
        if health.heard_off:
            too_long = run_due(feed, feed.readings, time) <= time
        else:
            unbroken = health.run_readings >= UNBROKEN
            too_long = unbroken and time - health.run_start > 2.0 * health.runs.longest[0]
        if too_long or (evenly_on and one_sided):
            raise_alert(feed, slot, SATURATED, time, log)
