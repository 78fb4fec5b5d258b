"""`jumped`: a reading that the forecast all but ruled out lies outside the feed's whole range.

That is a spike, a new offset or a change of unit. The first reading cannot tell which.
"""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors import envelope
from ...fleet.row import Feed
from ...wording import rounded
from ..alert import Alert, Severity

BIT = 8
REMEDY = "If nothing happened there, check its wiring, its unit and its calibration."
TAIL = 0.02  # the forecast's chance of a reading so far out

_MARGIN = 0.15  # of the range
_METER_MARGIN = 10.0  # for a feed that only rises, and so leaves its range with every move


class Jump(NamedTuple):
    value: float
    expected: float
    low: float
    high: float
    last_value: float

    def describe(self) -> str:
        value, expected, low, high, last = (rounded(figure, 6) for figure in self)
        since = "" if last == value else f" It now reads {last}."
        return (
            f"jumped: it read {value} where {expected} was expected, "
            f"and it had stayed between {low} and {high}.{since} {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Jump:
    seen, origin = feed.health.episode, feed.health.envelope.origin
    return Jump(
        seen.value, origin + seen.expected, origin + seen.low, origin + seen.high, feed.last_value
    )


ALERT = Alert(
    bit=BIT,
    label="jumped",
    severity=Severity.WARNING,
    evidence=Jump,
    gather=gather,
    summary="{feed} has jumped outside all that it has shown",
    remedy=REMEDY,
)


@kernel
def holds(feed: Feed, tail: float, two_sided: bool) -> bool:
    """Call this before the envelope takes in the reading."""
    shown = feed.health.envelope
    if tail > TAIL:
        return False
    seen = envelope.offset(shown, feed.last_value)
    margin = envelope.youth(shown, shown.moves) * (shown.high - shown.low)
    if two_sided:
        return max(seen - shown.high, shown.low - seen) > _MARGIN * margin
    return shown.rising > 0.5 and seen - shown.high > _METER_MARGIN * margin


@kernel
def keep_evidence(feed: Feed, expected: float) -> None:
    seen, shown = feed.health.episode, feed.health.envelope
    seen.value, seen.expected = feed.last_value, envelope.offset(shown, expected)
    seen.low, seen.high = shown.low, shown.high
