"""`unskilled`: the model's pinball loss exceeds persistence's by more than chance allows."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors import e_detector
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet.row import Feed
from ..alert import Alert, Severity

BIT = 6
REMEDY = "Prefer the last value, and look for a change in the feed or a wrong declaration."
TOLERANCE = 0.03  # of persistence's usual loss


class RecentLosses(NamedTuple):
    share: float

    def describe(self) -> str:
        return (
            f"is unskilled: it has lately lost to persistence on {self.share:.0%} of readings, "
            f"by more than chance allows. {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> RecentLosses:
    return RecentLosses(feed.health.losses.lately)


ALERT = Alert(
    bit=BIT,
    label="unskilled",
    severity=Severity.INFO,
    evidence=RecentLosses,
    gather=gather,
    summary="The belief about {feed} is losing to persistence",
    remedy=REMEDY,
)


@kernel
def note_losses(feed: Feed, slot: int, ours: float, theirs: float, log: Log) -> None:
    health, tally, time = feed.health, feed.tally, feed.cadence.last_time
    # Wins count in full, or many small losses would outweigh a few large wins that repay them.
    excess = min((ours - theirs) * tally.scored / max(tally.persistence.pinball, 1e-280), 2.0)
    e_detector.update(health.losses, max(1.0 + 0.25 * (excess - TOLERANCE), 0.0), ours > theirs)
    if health.losses.stake >= e_detector.ODDS:
        raise_alert(health, slot, BIT, time, gather(feed, time), log)
    elif health.losses.stake <= 1.0:
        clear_alert(health, BIT)
