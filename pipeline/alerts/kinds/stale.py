"""`stale`: a feed has been silent for longer than its history allows."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.cadence import hold
from ...beliefs.clock import DAY
from ...detectors import durations, log_normal
from ...detectors.state import HISTORY, Log, raise_alert
from ...fleet.downtime import Outages, last_heard, postponed
from ...fleet.row import Feed
from ...wording import spoken
from ..alert import Alert, Severity

BIT = 3
REMEDY = "Check its power, link and source."
EVEN = 2.5  # gaps within this many times their mean are evenly paced


class Silence(NamedTuple):
    seconds: float
    longest_before: float
    usual_gap: float

    def describe(self) -> str:
        gap, longest = spoken(self.usual_gap), spoken(self.longest_before)
        usual = f"usual gap: {gap}, longest before: {longest}"
        against = usual if self.usual_gap else "past twice its hold"
        return f"is stale: nothing has come for {spoken(self.seconds)} ({against}). {REMEDY}"


@kernel
def gather(feed: Feed, time: float) -> Silence:
    longest = float(feed.health.silences.longest[0])
    return Silence(time - last_heard(feed), longest, feed.cadence.pace)


ALERT = Alert(
    bit=BIT,
    label="stale",
    severity=Severity.WARNING,
    evidence=Silence,
    gather=gather,
    summary="{feed} has been silent for longer than its history allows",
    remedy=REMEDY,
)


@kernel
def pass_time(
    feed: Feed, slot: int, until: float, outages: Outages, coming: float, log: Log
) -> None:
    health, cadence = feed.health, feed.cadence
    if until - cadence.last_time <= health.silences.longest[0]:
        return
    limit, life = math.inf, cadence.last_time - health.first_time
    # A detector that reports events has yet to show how quiet its nights are.
    first_day = not feed.numeric and life < DAY and cadence.longest > EVEN * cadence.pace
    if cadence.gaps + 1 >= HISTORY and not first_day:
        by_records = durations.limit(health.silences, life, cadence.pace, 0.0)
        limit = max(by_records, log_normal.limit(cadence, health.silences.longest[2], life))
    elif cadence.declared_hold > 0.0:
        limit = max(2.0 * cadence.declared_hold, 4.0 * cadence.longest)
    due = last_heard(feed) + max(limit, hold(cadence))
    if due < until:
        due = postponed(feed, outages, due, coming)
    if due < until:
        raise_alert(health, slot, BIT, due, gather(feed, due), log)
