"""`threshold`: the belief is past a declared limit, with a reading or through a silence."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.cadence import long_gap
from ...detectors.state import THRESHOLD_BIT as BIT
from ...detectors.state import Log, clear_alert, is_active, raise_alert
from ...fleet.row import Feed
from ...wording import rounded
from ..alert import Alert, Severity

REMEDY = "Take a fresh reading, or act on it."
LONGEST_WAIT = 300.0  # seconds, for a second reading to bear out one that may be a glitch


class Breach(NamedTuple):
    probability: float
    below: float
    above: float
    last_value: float

    def describe(self) -> str:
        last = self.last_value
        if not self.below <= last <= self.above:
            side, at = ("below", self.below) if last < self.below else ("above", self.above)
            return (
                f"is past its threshold: its last reading, {last:.12g}, is {side} "
                f"{rounded(at, 12)}. {REMEDY}"
            )
        sides = ((self.below, "below"), (self.above, "above"))
        limits = " or ".join(f"{side} {rounded(at, 12)}" for at, side in sides if math.isfinite(at))
        return (
            f"is past its threshold: it was {limits} with probability {self.probability:.0%} "
            f"when last checked (last reading: {last:.12g}). {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Breach:
    return Breach(feed.health.past_limit, feed.declared.below, feed.declared.above, feed.last_value)


ALERT = Alert(
    bit=BIT,
    label="threshold",
    severity=Severity.CRITICAL,
    evidence=Breach,
    gather=gather,
    summary="{feed} is probably past its declared limit",
    remedy=REMEDY,
)


@kernel
def next_check(feed: Feed) -> float:
    """When to check the declared limits: on each reading, and then at ages that grow by a fifth."""
    health, cadence = feed.health, feed.cadence
    if not (feed.declared.probability or feed.declared.within) or feed.readings == 0:
        return math.inf
    if health.checks == 0:
        return cadence.last_time
    if is_active(health, BIT) or cadence.gaps == 0 or health.checks > 100:
        return math.inf
    age = cadence.pace * 2.0 ** (0.25 * (health.checks - 5))
    return cadence.last_time + (min(age, LONGEST_WAIT) if _read_past(feed) else age)


@kernel
def _read_past(feed: Feed) -> bool:
    return not feed.declared.below <= feed.last_value <= feed.declared.above


@kernel
def _awaits_a_second(feed: Feed, time: float) -> bool:
    due_soon = 0.0 < long_gap(feed.cadence) <= LONGEST_WAIT
    return feed.glitches.in_doubt and due_soon and time < feed.cadence.last_time + LONGEST_WAIT


@kernel
def foresight(feed: Feed) -> float:
    """A raised threshold is checked one mean gap ahead, so that it clears only with a margin.

    A switch that is back within its limit has all the margin that it can have.
    """
    return feed.cadence.pace if feed.numeric and is_active(feed.health, BIT) else 0.0


@kernel
def note_check(feed: Feed, slot: int, time: float, past_limit: float, log: Log) -> None:
    health = feed.health
    health.checks += 1
    if _read_past(feed) and not _awaits_a_second(feed, time):
        past_limit = 1.0
    health.past_limit = past_limit
    if is_active(health, BIT):
        if past_limit < 0.125 * feed.declared.probability:
            clear_alert(health, BIT)
    elif past_limit >= feed.declared.probability > 0.0:
        raise_alert(health, slot, BIT, time, gather(feed, time), log)
