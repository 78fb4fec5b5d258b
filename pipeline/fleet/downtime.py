"""The part of a feed's silence in which nobody was listening, and readings of unknown time.

A reading's provenance holds the number of its source and two flags. It is 0 outside a service.
Outages are rows of a start, an end and a source, in order of their starts. They may overlap.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import kernel
from ..beliefs.cadence import long_gap
from .row import Feed

ON_ARRIVAL = 1  # the reading's time is the service's clock
UNDATED = 2  # and it had waited, so that time is only an upper bound
FLAG_BITS = 2
ANY_SOURCE = 0
LOSSLESS = 1  # in place of a source whose readings outlast any outage, with their times

SINCE, UNTIL, SOURCE = range(3)
Outages = NDArray[np.float64]

_SKEW = 300.0  # seconds by which a sender's clock may be behind
_FEW_GAPS = 19
_NEGLIGIBLE = 0.01  # of the pace; the chance that so short an outage has cost a reading


@kernel
def last_heard(feed: Feed) -> float:
    """A text state, such as "heat", is no reading, but it is a sign of life."""
    return max(feed.cadence.last_time, feed.presence.last_text or feed.cadence.last_time)


@kernel
def _concerns(feed: Feed, outages: Outages, row: int, kept: float) -> bool:
    """A reading dated `kept`, well within an outage, shows that its sender has lost nothing."""
    if outages[row, UNTIL] > kept + _SKEW:
        return False
    own, its = feed.provenance >> FLAG_BITS, outages[row, SOURCE]
    shared = its == own or min(its, own) == ANY_SOURCE
    return shared and own != LOSSLESS


@kernel
def postponed(feed: Feed, outages: Outages, due: float, coming: float) -> float:
    """When the feed will have been listened to for as long as from its last reading until `due`.

    `coming` is the time of the reading that ends the silence, or else infinity.
    """
    reached = last_heard(feed)
    for row in range(len(outages)):
        since, until = max(outages[row, SINCE], reached), outages[row, UNTIL]
        if since < min(until, due) and _concerns(feed, outages, row, coming):
            due, reached = due + (until - since), until
    return due


@kernel
def after_a_chance(feed: Feed, outages: Outages, due: float, coming: float) -> float:
    """As `postponed`, but after an outage the feed first gets the time to send a reading."""
    later = postponed(feed, outages, due, coming)
    return later + min(2.0 * long_gap(feed.cadence), 4.0 * (later - due)) if later > due else due


@kernel
def unheard(feed: Feed, outages: Outages, time: float) -> float:
    """The seconds of outage since the last reading. A gap of a usual length has lost nothing."""
    cadence, seconds = feed.cadence, 0.0
    reached = cadence.last_time
    if time - reached <= max(cadence.longest, 1.5 * cadence.pace):
        return 0.0
    for row in range(len(outages)):
        since, until = max(outages[row, SINCE], reached), min(outages[row, UNTIL], time)
        if since < until and _concerns(feed, outages, row, time):
            seconds, reached = seconds + (until - since), until
    return seconds if seconds > _NEGLIGIBLE * (cadence.pace or time - cadence.last_time) else 0.0


@kernel
def gap_to_learn(feed: Feed, gap: float, missed: float) -> float:
    """0 teaches nothing. A young feed learns the part that was heard: all its gaps may be cut."""
    return max(gap - missed, 0.0) if missed == 0.0 or feed.cadence.gaps < _FEW_GAPS else 0.0
