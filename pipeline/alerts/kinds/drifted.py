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
_FEWEST_MOVES = 5 * envelope.LEVEL_SPAN  # fewer give too few separate means to show a band
# A season moves the level too, but the forecast follows it. A fault mostly begins with a surprise,
# so the margin is lower while the level still holds a reading that was given this chance or less.
_SURPRISING, _IF_SURPRISED = 1e-3, 0.7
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
def note_tail(feed: Feed, tail: float) -> None:
    episode = feed.health.episode
    left = max(int(episode.surprised) - 1, 0)
    episode.surprised = envelope.LEVEL_SPAN if tail < _SURPRISING else left


@kernel
def holds(feed: Feed, ease: float) -> bool:
    """`ease` scales the margin."""
    shown = feed.health.envelope
    if feed.health.episode.surprised and shown.swings > _SWINGS:
        ease = min(ease, _IF_SURPRISED)
    excess = max(shown.level - shown.accepted_high, shown.accepted_low - shown.level)
    margin = ease * _MARGIN * max(shown.accepted_high - shown.accepted_low, _NARROWEST * shown.step)
    if excess <= margin or shown.hours <= envelope.SETTLING or shown.moves < _FEWEST_MOVES:
        return False
    near_zero = _NEAR_ZERO * (shown.origin + shown.high)
    idling = shown.origin + shown.low > -near_zero and feed.last_value < near_zero
    margin *= envelope.youth(shown, shown.moves) * (1.0 + _SWINGS / (shown.swings + 1.0))
    return excess > margin and not idling


@kernel
def keep_evidence(feed: Feed) -> None:
    seen, shown = feed.health.episode, feed.health.envelope
    seen.low, seen.high = shown.accepted_low, shown.accepted_high
