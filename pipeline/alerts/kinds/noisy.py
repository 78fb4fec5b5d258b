"""`noisy`: a number goes back and forth, or a detector flips, far more than it ever has."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.clock import DAY
from ...beliefs.on_off import switch
from ...detectors import envelope
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet.row import Feed
from ..alert import Alert, Severity

BIT = 10
REMEDY = "Look for a loose contact, a weak supply or interference."

# Margins are shares of the distance from the typical figure to the record.
_MARGIN, _LEAST_DISTANCE = 0.45, 0.4
_LEAST_RISE = math.log(2.0)  # over the typical figure
_FLIP_MARGIN, _EVENT_MARGIN = 0.5, 8.0  # a feed of events has far busier days than a polled one
_FLIP_SPAN = DAY / 2  # over which flips are counted
_FEWEST_FLIPS = 100.0  # in a day
_YOUNG_HOURS = 7 * 24.0  # at which the margin on flips is doubled; weekdays differ


class Noise(NamedTuple):
    recent: float
    usual: float
    on_off: float

    def describe(self) -> str:
        if self.on_off:
            seen = f"it has lately flipped {self.recent:,.0f} times a day"
            seen += f" (usually {self.usual:,.0f})"
        else:
            seen = f"it goes back and forth {self.recent / self.usual:,.1f} times as much as usual"
        return f"is noisy: {seen}. {REMEDY}"


@kernel
def gather(feed: Feed, time: float) -> Noise:
    peak = feed.health.envelope.roughness
    if feed.numeric:
        return Noise(math.exp(peak.recent), math.exp(peak.typical), 0.0)
    return Noise(peak.recent, peak.typical, 1.0)


ALERT = Alert(
    bit=BIT,
    label="noisy",
    severity=Severity.WARNING,
    evidence=Noise,
    gather=gather,
    summary="{feed} is far noisier than it used to be",
    remedy=REMEDY,
)


@kernel
def holds(feed: Feed, ease: float) -> bool:
    """For a number. `ease` scales the margin."""
    shown, peak = feed.health.envelope, feed.health.envelope.roughness
    excess, margin = peak.recent - peak.accepted, max(peak.accepted - peak.typical, _LEAST_DISTANCE)
    if excess <= 0.0 or peak.recent - peak.typical < ease * _LEAST_RISE:
        return False
    return excess > ease * _MARGIN * envelope.youth(shown, shown.moves) * margin


@kernel
def note_state(feed: Feed, slot: int, flipped: bool, gap: float, log: Log) -> None:
    health, time = feed.health, feed.cadence.last_time
    shown, flips = health.envelope, health.envelope.roughness
    watched = 3600.0 * (shown.hours + 1.0)
    flips.recent = (flips.recent + flipped * DAY / _FLIP_SPAN) / (1.0 + gap / _FLIP_SPAN) + 1e-9
    flips.typical = (flips.typical + flipped * DAY / watched) / (1.0 + gap / watched) + 1e-9
    flips.highest = max(flips.highest, flips.recent)
    excess = flips.recent - flips.accepted
    if excess <= 0.0:
        clear_alert(health, BIT)
    elif flips.recent > _FEWEST_FLIPS and shown.hours > 48:
        youth = 1.0 + (_YOUNG_HOURS / shown.hours) ** 2
        distance = max(flips.accepted - flips.typical, 0.2 * flips.accepted)
        events = switch.reports_changes(feed.model.on_off.switch)
        if excess > (_EVENT_MARGIN if events else _FLIP_MARGIN) * youth * distance:
            raise_alert(health, slot, BIT, time, gather(feed, time), log)
