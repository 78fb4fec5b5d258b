"""`approaching`: a feed will probably reach its limit within the time that was declared."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import NamedTuple

from ....simd.compiling import kernel, subroutine
from ...beliefs.drain import passage
from ...beliefs.drain.flow import FALLS
from ...detectors.state import APPROACHING_BIT as BIT
from ...detectors.state import Log, clear_alert, is_active, raise_alert
from ...fleet import draining
from ...fleet.row import Feed
from ...wording import rounded, spoken
from ..alert import Alert, Severity

REMEDY = "Top it up, or slow what moves it."
_LIKELY, _UNLIKELY = 0.5, 0.1
_AFTER_A_TOP_UP = 0.25  # the chance below which a top-up ends the approach
_FAR = 3.0  # times `within`; with no top-up, the limit must be unlikely even by then
_Z95 = NormalDist().inv_cdf(0.95)


class Approach(NamedTuple):
    limit: float
    last_value: float
    within: float
    soonest: float  # the 90% interval of the seconds left; NaN for a feed that does not drain
    latest: float

    def describe(self) -> str:
        if math.isnan(self.soonest):
            when = f"it will probably be past it in {spoken(self.within)}"
        elif self.latest == 0.0:
            when = "it is there now, unless it was topped up"
        elif math.isinf(self.latest):
            when = f"it gets there in {spoken(self.soonest)} or more"
        else:
            when = f"it gets there in {spoken(self.soonest)} to {spoken(self.latest)}"
        return (
            f"is approaching {rounded(self.limit, 12)}: {when} "
            f"(last reading: {self.last_value:.12g}). {REMEDY}"
        )


@subroutine
def gather(feed: Feed, time: float) -> Approach:
    limit, last, declared = draining.limit_of(feed), feed.last_value, feed.declared
    if math.isnan(limit):
        nearer = declared.below if last - declared.below < declared.above - last else declared.above
        return Approach(nearer, last, declared.within, math.nan, math.nan)
    runway = draining.runway(feed, time, limit)
    soonest, latest = passage.time_at(runway, -_Z95), passage.time_at(runway, _Z95)
    return Approach(limit, last, declared.within, soonest, latest)


ALERT = Alert(
    bit=BIT,
    label="approaching",
    severity=Severity.WARNING,
    evidence=Approach,
    gather=gather,
    summary="{feed} will probably reach its limit soon",
    remedy=REMEDY,
)


@subroutine
def check(feed: Feed, slot: int, time: float, log: Log) -> bool:
    """Whether the feed drains toward its limit. If not, its outlook must go to `note_outlook`."""
    limit, within = draining.limit_of(feed), feed.declared.within
    if math.isnan(limit):
        return False
    runway = draining.runway(feed, time, limit)
    chance = passage.chance_by(runway, within)
    if is_active(feed.health, BIT):
        refilling = feed.drain.flow.rising == (feed.drain.burn.direction == FALLS)
        far = passage.chance_by(runway, _FAR * within) < _UNLIKELY
        if far or (refilling and chance < _AFTER_A_TOP_UP):
            clear_alert(feed.health, BIT)
    elif chance >= _LIKELY and runway.distance > 0.0:
        raise_alert(feed.health, slot, BIT, time, gather(feed, time), log)
    return True


@kernel
def note_outlook(feed: Feed, slot: int, time: float, past_limit: float, log: Log) -> None:
    """`past_limit` is the chance of that at `within` from this time."""
    if not feed.declared.below <= feed.last_value <= feed.declared.above:
        return
    if past_limit >= _LIKELY and not is_active(feed.health, BIT):
        raise_alert(feed.health, slot, BIT, time, gather(feed, time), log)
    elif past_limit < _UNLIKELY:
        clear_alert(feed.health, BIT)
