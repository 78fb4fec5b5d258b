"""`miscalibrated`: the 90% interval misses too often, at the next reading or further ahead."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors import e_detector
from ...detectors.state import Log, clear_alert, is_active, raise_alert
from ...fleet.row import Feed
from ..alert import Alert, Severity

BIT = 5
TOLERANCE = 0.125  # the interval may miss this often
# Outlooks are scored hours apart, so a few of their misses must not hold the alert for days.
_OUTLOOKS_CLEAR = e_detector.ODDS**0.5
_WEEK = 168  # hours; an alert that returns within one stays until a whole one passes without cause


class Misses(NamedTuple):
    share: float
    ahead: float  # 1 if it is the outlooks that miss

    def describe(self) -> str:
        what = "values an hour to a week ahead" if self.ahead else "readings"
        return (
            f"is miscalibrated: its 90% interval has lately missed {self.share:.0%} of {what}, "
            "where 10% is promised. "
            "Distrust its intervals, and look for a change in the feed or a wrong declaration."
        )


@kernel
def gather(feed: Feed, time: float) -> Misses:
    at_once, ahead = feed.health.misses, feed.health.outlook_misses
    return Misses(ahead.lately, 1.0) if ahead.stake > at_once.stake else Misses(at_once.lately, 0.0)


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
def _note_miss(detector: e_detector.EDetector, missed: float) -> None:
    e_detector.update(detector, 1.0 + 2.5 * (missed - TOLERANCE), missed)


@kernel
def note_outlooks(feed: Feed, scored: int, missed: int) -> None:
    """The reading that settled these outlooks then raises or clears the alert."""
    if scored:
        _note_miss(feed.health.outlook_misses, missed / scored)


@kernel
def note_rank(feed: Feed, slot: int, below: float, at_or_below: float, log: Log) -> None:
    """The forecast's probabilities up to the reading, without it and with it."""
    health, time, span = feed.health, feed.cadence.last_time, max(at_or_below - below, 1e-9)
    missed = min(max((0.05 - below) / span, 0.0) + max((below + span - 0.95) / span, 0.0), 1.0)
    _note_miss(health.misses, missed)
    stake = max(health.misses.stake, health.outlook_misses.stake)
    if stake >= e_detector.ODDS:
        if not is_active(health, BIT):
            health.relapsed = health.doubt_hours > 0
        health.doubt_hours = _WEEK
        raise_alert(health, slot, BIT, time, gather(feed, time), log)
    elif health.relapsed and health.doubt_hours:
        return
    elif health.misses.stake <= 1.0 and stake < _OUTLOOKS_CLEAR:
        clear_alert(health, BIT)
