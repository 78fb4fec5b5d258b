"""`drifted`: the running mean of the readings has left the band that it used to keep to."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors import envelope
from ...fleet.row import Feed
from ...wording import rounded
from ..alert import Alert, Severity

BIT = 9
REMEDY = "Compare it with another instrument, and recalibrate it if they differ."

_MARGIN = 0.33  # of the band
_NARROWEST = 0.75  # usual moves; the mean of pure noise keeps to such a band
_SWINGS = 6.0  # with this many the margin is doubled, as a random walk has few and keeps no band
_NEAR_ZERO = 0.05  # of the highest reading; a feed that goes no lower is idling there


class Drift(NamedTuple):
    level: float
    low: float
    high: float

    def describe(self) -> str:
        level, low, high = (rounded(figure, 4) for figure in self)
        return (
            f"has drifted: its running mean is {level}, "
            f"and it used to stay between {low} and {high}. {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Drift:
    seen, shown = feed.health.episode, feed.health.envelope
    return Drift(shown.origin + shown.level, shown.origin + seen.low, shown.origin + seen.high)


ALERT = Alert(
    bit=BIT,
    label="drifted",
    severity=Severity.WARNING,
    evidence=Drift,
    gather=gather,
    summary="{feed} has drifted from its usual level",
    remedy=REMEDY,
)


@kernel
def holds(feed: Feed, ease: float) -> bool:
    """`ease` scales the margin."""
    shown = feed.health.envelope
    excess = max(shown.level - shown.accepted_high, shown.accepted_low - shown.level)
    margin = ease * _MARGIN * max(shown.accepted_high - shown.accepted_low, _NARROWEST * shown.step)
    if excess <= margin:
        return False
    near_zero = _NEAR_ZERO * (shown.origin + shown.high)
    idling = shown.origin + shown.low > -near_zero and feed.last_value < near_zero
    margin *= envelope.youth(shown, shown.moves) * (1.0 + _SWINGS / (shown.swings + 1.0))
    return excess > margin and not idling


@kernel
def keep_evidence(feed: Feed) -> None:
    seen, shown = feed.health.episode, feed.health.envelope
    seen.low, seen.high = shown.accepted_low, shown.accepted_high
