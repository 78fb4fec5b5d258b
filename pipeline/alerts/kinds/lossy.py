"""`lossy`: readings still come, but far fewer than the feed has ever sent."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.cadence import log_gap_at
from ...beliefs.on_off import switch
from ...detectors import envelope
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet.row import YES, Feed
from ...wording import spoken
from ..alert import Alert, Severity

BIT = 11
REMEDY = "Check its signal and battery, and whether its reporting interval was changed."

# On the logarithm of the gaps.
_MARGIN = 0.5  # of the distance from the typical gap to the record
_LEAST_MARGIN, _CLEARS_WITHIN = 0.3, 0.1
_LONGEST = 2.0  # above the typical gap; a longer one is an outage, and counts for no more
_RARE = 0.4  # above the upper quartile
_FEWEST_GAPS = 100


class Thinning(NamedTuple):
    recent_gap: float
    usual_gap: float

    def describe(self) -> str:
        recent, usual = spoken(self.recent_gap), spoken(self.usual_gap)
        return f"is lossy: its readings have lately come {recent} apart (usually {usual}). {REMEDY}"


@kernel
def gather(feed: Feed, time: float) -> Thinning:
    gaps = feed.health.envelope.gaps
    return Thinning(math.exp(gaps.recent), math.exp(gaps.typical))


ALERT = Alert(
    bit=BIT,
    label="lossy",
    severity=Severity.WARNING,
    evidence=Thinning,
    gather=gather,
    summary="{feed} sends far fewer readings than it used to",
    remedy=REMEDY,
)


@kernel
def note_gap(feed: Feed, slot: int, gap: float, log: Log) -> None:
    health, time = feed.health, feed.cadence.last_time
    shown, gaps = health.envelope, health.envelope.gaps
    shown.gap_count = seen = min(shown.gap_count + 1, 0xFFFF)
    length = math.log(gap)
    counted = min(length, gaps.typical + _LONGEST) if seen > 20 else length
    envelope.note_peak(gaps, counted, seen, envelope.PEAK_SPAN)
    excess = gaps.recent - gaps.accepted
    if excess < _CLEARS_WITHIN:
        clear_alert(health, BIT)
    # A feed that reports changes sends less when less happens.
    elif seen > _FEWEST_GAPS and feed.declared.on_change != YES and _keeps_a_pace(feed):
        margin = max(_MARGIN * (gaps.accepted - gaps.typical), _LEAST_MARGIN)
        # A feed that slows to its heartbeat has only gaps that were common before.
        rare = length > log_gap_at(feed.cadence, 0.75) + _RARE
        if rare and excess > envelope.youth(shown, seen) * margin:
            raise_alert(health, slot, BIT, time, gather(feed, time), log)


@kernel
def _keeps_a_pace(feed: Feed) -> bool:
    return feed.numeric or not switch.reports_changes(feed.model.on_off.switch)
