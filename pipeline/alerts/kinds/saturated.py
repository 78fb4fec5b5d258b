"""`saturated`: a role is pinned at a pole. An on/off feed is a role by itself."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel, subroutine
from ...detectors import durations, rearm
from ...detectors.state import HISTORY, Log, clear_alert, raise_alert
from ...fleet.downtime import Outages, postponed
from ...fleet.row import INFER, NO, YES, Feed
from ...wording import counted, spoken
from ..alert import Alert, Severity
from .stale import EVEN

BIT = 0
READINGS_FOR_A_ROLE = 30  # of only 0 and 1, before such a feed is taken for on/off
YOUNG = 300  # mean gaps; until then, a few runs of ON are too few to judge by
ONE_SIDED = 50  # readings
MOSTLY = 0.99  # of its time; a feed that is ON for more, such as a shut door, rests there
UNBROKEN = 150  # evenly paced ONs, which random ones almost never are


class Saturation(NamedTuple):
    seconds: float
    longest_before: float
    readings: float
    pole: float  # a declared role's, 1 or -1; 0 for a feed
    unitary: float
    detector: float  # the feed is known for a detector of activity

    def describe(self) -> str:
        lasted, longest, readings = spoken(self.seconds), self.longest_before, int(self.readings)
        before = f"longest before: {spoken(longest)}" if longest else "it has never let go"
        if not self.pole:
            heard = f"all {readings:,} readings were ON" if readings > 1 else "no OFF has come"
            remedy = "Check the detector, and that its OFFs get through."
            if not self.detector:
                remedy = "Check whether it was left on or is stuck, and that its OFFs get through."
            elif not longest:
                remedy = "If it only ever reports ON, check what keeps setting it off."
            return f"is saturated: it has been ON for {lasted} ({before}), and {heard}. {remedy}"
        pole, said = ("below -0.9", "OFF") if self.pole < 0.0 else ("above +0.9", "ON")
        remedy = "Check its detectors and thresholds."
        if self.unitary:
            remedy = "If its feeds only ever say one thing, make the role dissipative."
        return (
            f"is saturated: z has stayed {pole} for {lasted} ({before}), "
            f"on {counted(readings, 'reading')} of {said}. {remedy}"
        )


@kernel
def gather(feed: Feed, time: float) -> Saturation:
    health, drive = feed.health, feed.model.role.drive
    unitary = feed.is_role and drive.unitary
    return Saturation(
        seconds=time - health.run_start,
        longest_before=float(health.runs.longest[0]),
        readings=float(health.run_readings),
        pole=math.copysign(1.0, drive.z) if unitary else 1.0 * feed.is_role,
        unitary=1.0 * unitary,
        detector=1.0 * (feed.declared.detector == YES),
    )


ALERT = Alert(
    bit=BIT,
    label="saturated",
    severity=Severity.WARNING,
    evidence=Saturation,
    gather=gather,
    summary="{feed} is pinned at a pole",
    remedy="Check its detectors. If they only ever say one thing, make the role dissipative.",
)


@subroutine
def raise_at(feed: Feed, slot: int, time: float, log: Log) -> None:
    raise_alert(feed.health, slot, BIT, time, gather(feed, time), log)


@kernel
def is_own_role(feed: Feed) -> bool:
    """A switch, or a detector that only sends its ONs. Zeros alone, or one step, show neither."""
    like_one = feed.known_on_off or not (feed.numeric or feed.health.heard_off)
    return like_one and (feed.said_on_off or feed.readings >= READINGS_FOR_A_ROLE)


@kernel
def rests_on(feed: Feed) -> bool:
    """Whether ON is no sign of activity for this feed. One that was never OFF is a constant."""
    runs = feed.model.on_off.runs
    if feed.declared.detector != INFER:
        return feed.declared.detector == NO
    return not feed.health.heard_off or runs.on_seconds > MOSTLY * (
        runs.on_seconds + runs.off_seconds
    )


@kernel
def run_due(feed: Feed, readings: int, until: float) -> float:
    """When the present run of ON passes its limit, or infinity if that is not before `until`."""
    health = feed.health
    if health.runs.count == 0 or until - health.run_start <= health.runs.longest[0]:
        return math.inf
    life, pace = health.run_start - health.first_time, feed.cadence.pace
    due = health.run_start + durations.limit(health.runs, life, pace, 0.0)
    if health.runs.count < durations.KEPT:
        due = max(due, health.first_time + YOUNG * pace)
    # History that came in during the run must not date the alert before itself.
    return max(due, feed.cadence.last_time) if due < until and readings >= HISTORY else math.inf


@kernel
def pass_time(
    feed: Feed, slot: int, until: float, outages: Outages, coming: float, log: Log
) -> None:
    # Silence keeps a detector ON only if it is one that sends its OFFs.
    if (
        is_own_role(feed)
        and feed.last_value == 1.0
        and feed.health.heard_off
        and not rests_on(feed)
    ):
        due = run_due(feed, feed.readings, until)
        if due < until:
            due = postponed(feed, outages, due, coming)
        if due < until:
            raise_at(feed, slot, due, log)


@kernel
def note_state(feed: Feed, slot: int, last: float, gap: float, log: Log) -> None:
    health, cadence, on = feed.health, feed.cadence, feed.last_value == 1.0
    time = cadence.last_time
    # With no OFF to end a run, a pause ends it: a gap that is long for this run.
    gaps = health.run_readings - 1
    usual = EVEN * (time - gap - health.run_start) / gaps if gaps else 2.0 * cadence.pace
    relaxed = not health.heard_off and gap > usual
    if last == 1.0 and (not on or relaxed):
        length = time - health.run_start - (gap if on else 0.0)
        durations.note(health.runs, length, time - health.run_start)
        clear_alert(health, BIT)
    if on and (last == 0.0 or relaxed):
        health.run_start, health.run_readings = time, 0
    if last == 1.0 and not on:
        rearm.note_off(feed.model.on_off.rearm, gap)
    health.run_readings += 1
    health.heard_off = health.heard_off or not on
    if on and is_own_role(feed) and not rests_on(feed):
        # With no run to compare, even pacing shows that the role never gets to relax.
        evenly_on = health.runs.count == 0 and cadence.longest <= EVEN * cadence.pace
        one_sided = health.run_readings >= max(ONE_SIDED, 0.9 * feed.readings)
        if health.heard_off:
            too_long = run_due(feed, feed.readings, time) <= time
        else:
            unbroken = health.run_readings >= UNBROKEN
            too_long = unbroken and time - health.run_start > 2.0 * health.runs.longest[0]
        if too_long or (evenly_on and one_sided):
            raise_at(feed, slot, time, log)
