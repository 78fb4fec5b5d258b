"""`jumped`: a reading that the forecast all but ruled out lies outside the feed's whole range.

That is a spike, a new offset or a change of unit. The first reading cannot tell which.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.numeric.lattice import step_of
from ...detectors import envelope
from ...fleet.row import Feed
from ...wording import rounded
from ..alert import Alert, Severity

BIT = 8
REMEDY = "If nothing happened there, check its wiring, its unit and its calibration."
TAIL = 0.02  # the forecast's chance of a reading so far out

_MARGIN = 0.15  # of the range
_FIRST_MARGIN = 3.0  # at least, until the feed has shown two whole days
_FEWEST_STEPS = 1.5  # of its resolution; a battery's next percent is a record, but no jump
_METER_MARGIN = 10.0  # for a feed that only rises, and so leaves its range with every move


class Jump(NamedTuple):
    value: float
    expected: float
    low: float
    high: float
    last_value: float

    def describe(self) -> str:
        width = self.high - self.low
        expected, low, high = (_about(it, width) for it in (self.expected, self.low, self.high))
        since = "" if self.last_value == self.value else f" It now reads {self.last_value:,.7g}."
        return (
            f"jumped: it read {self.value:,.7g} where {expected} was expected, "
            f"and its usual range is {low} to {high}.{since} {REMEDY}"
        )


def _about(value: float, width: float) -> str:
    """To three digits of the range's width."""
    places = 2 - math.floor(math.log10(width)) if 0.0 < width < math.inf else 6
    return rounded(round(value, places) + 0.0, 12)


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
    youth, width = envelope.youth(shown, shown.moves), shown.high - shown.low
    if not two_sided:
        return shown.rising > 0.5 and seen - shown.high > _METER_MARGIN * youth * width
    margin = max(_MARGIN * youth, _FIRST_MARGIN * (shown.hours <= envelope.SETTLING))
    least = _FEWEST_STEPS * step_of(feed.lattice, 0.0)[0]
    return max(seen - shown.high, shown.low - seen) > max(margin * width, least)


@kernel
def keep_evidence(feed: Feed, expected: float) -> None:
    seen, shown = feed.health.episode, feed.health.envelope
    seen.value, seen.expected = feed.last_value, envelope.offset(shown, expected)
    seen.low, seen.high = shown.low, shown.high
