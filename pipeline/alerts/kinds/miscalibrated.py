"""`miscalibrated`: the 90% interval misses more readings than chance allows."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors import e_detector
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet.row import Feed
from ..alert import Alert, Severity

BIT = 5
TOLERANCE = 0.125  # the interval may miss this often


class Misses(NamedTuple):
    share: float

    def describe(self) -> str:
        return (
            f"is miscalibrated: its 90% interval has lately missed {self.share:.0%} of readings, "
            "where 10% is promised. "
            "Distrust its intervals, and look for a change in the feed or a wrong declaration."
        )


@kernel
def gather(feed: Feed, time: float) -> Misses:
    return Misses(feed.health.misses.lately)


ALERT = Alert(
    bit=BIT,
    label="miscalibrated",
    severity=Severity.INFO,
    evidence=Misses,
    gather=gather,
    summary="The intervals of {feed} have stopped keeping their promise",
    remedy="Look for a change in the feed, or a wrong declaration.",
)


@kernel
def note_rank(feed: Feed, slot: int, below: float, at_or_below: float, log: Log) -> None:
    """The forecast's probabilities up to the reading, without it and with it."""
    health, time, span = feed.health, feed.cadence.last_time, max(at_or_below - below, 1e-9)
    missed = min(max((0.05 - below) / span, 0.0) + max((below + span - 0.95) / span, 0.0), 1.0)
    e_detector.update(health.misses, 1.0 + 2.5 * (missed - TOLERANCE), missed)
    if health.misses.stake >= e_detector.ODDS:
        raise_alert(health, slot, BIT, time, gather(feed, time), log)
    elif health.misses.stake <= 1.0:
        clear_alert(health, BIT)
