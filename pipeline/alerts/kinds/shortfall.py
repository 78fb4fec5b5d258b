"""`shortfall`: a polled wallet that is always refilled to one level comes back far below it.

A thief who watches for top-ups empties a wallet before the next poll, so no reading shows a fall.
"""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.drain import top_ups
from ...beliefs.drain.flow import FALLS
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet import draining
from ...fleet.row import Feed
from ...wording import rounded
from ..alert import Alert, Severity

BIT = 23
REMEDY = "Check whether the top-up fell short, or money left between two readings."


class Shortfall(NamedTuple):
    last_value: float
    usual: float

    def describe(self) -> str:
        return (
            f"has a shortfall: it was refilled and holds {rounded(self.last_value, 4)}, where its "
            f"top-ups reach about {rounded(self.usual, 3)}. {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Shortfall:
    return Shortfall(feed.last_value, feed.drain.top_ups.after)


ALERT = Alert(
    bit=BIT,
    label="shortfall",
    severity=Severity.WARNING,
    evidence=Shortfall,
    gather=gather,
    summary="{feed} holds far less than usual after a top-up",
    remedy=REMEDY,
)


@kernel
def note_rise(feed: Feed, slot: int, rise: float, gap: float, log: Log) -> None:
    """Call this before `top_ups` takes it in. A ledger hides no transfer, so it is exempt."""
    time, spent = feed.cadence.last_time, draining.usual_spending(feed, gap)
    polled = not feed.summed and draining.direction(feed) == FALLS
    if polled and top_ups.falls_short(feed.drain.top_ups, feed.last_value, rise, spent):
        raise_alert(feed.health, slot, BIT, time, gather(feed, time), log)
    else:
        clear_alert(feed.health, BIT)
