"""`burn`: a wallet has been spending at several times its usual rate."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.clock import DAY
from ...beliefs.drain.flow import FALLS
from ...beliefs.drain.spending import usual_rate
from ...detectors import outflows
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet import draining
from ...fleet.row import YES, Feed
from ...wording import rounded, spoken
from ..alert import Alert, Severity

BIT = 21
REMEDY = "Look for a runaway job, a leak or a rise in fees."
_FEWEST_OUTFLOWS = 20
_FIRST_CYCLE = 2 * DAY  # until then, an undeclared feed that falls may be a sensor cooling down


class Leap(NamedTuple):
    spent: float
    seconds: float
    usual: float  # in as many seconds

    def describe(self) -> str:
        span = f"in {spoken(self.seconds)}" if self.seconds else "at once"
        return (
            f"is spending unusually fast: {rounded(self.spent)} went {span}, "
            f"where {rounded(self.usual)} is usual. {REMEDY}"
        )


@kernel
def gather(feed: Feed, time: float) -> Leap:
    state = feed.drain.outflows
    return Leap(state.run_spent, state.run_seconds, usual_rate(feed.drain.burn) * state.run_seconds)


ALERT = Alert(
    bit=BIT,
    label="burn",
    severity=Severity.WARNING,
    evidence=Leap,
    gather=gather,
    summary="{feed} is spending far faster than usual",
    remedy=REMEDY,
)


@kernel
def note_spending(feed: Feed, slot: int, spent: float, gap: float, log: Log) -> None:
    """Call this before the rate learns from the same reading."""
    state, burn, time = feed.drain.outflows, feed.drain.burn, feed.cadence.last_time
    if burn.outflows < outflows.FEWEST:
        return
    plain = feed.declared.drains == YES or feed.summed or feed.drain.top_ups.count > 0
    watched = burn.outflows >= _FEWEST_OUTFLOWS and (plain or burn.observed > _FIRST_CYCLE)
    rate, limit = usual_rate(burn), math.inf
    if watched and draining.direction(feed) == FALLS:
        limit = outflows.run_limit(state, rate, burn.observed, burn.outflows)
    # A noisy gauge's first fall after a top-up is counted late and all at once, which is no leap.
    spent = min(spent, abs(feed.drain.flow.last_move))
    outflows.note_spending(state, spent, gap, rate, limit)
    if state.excess > limit:
        raise_alert(feed.health, slot, BIT, time, gather(feed, time), log)
    elif state.excess == 0.0:
        clear_alert(feed.health, BIT)
