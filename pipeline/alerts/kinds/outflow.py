"""`outflow`: one reading takes far more from a wallet than any before it did."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel, subroutine
from ...beliefs.clock import DAY
from ...beliefs.drain.flow import FALLS
from ...detectors import outflows
from ...detectors.state import Log, clear_alert, is_active, raise_alert
from ...fleet import draining
from ...fleet.row import INFER, YES, Feed
from ...wording import rounded
from ..alert import Alert, Severity

BIT = 20
REMEDY = "Check who made the transfer, and secure the keys if nobody knows."
_SHOWN_FOR = 3600.0  # seconds, so that a scrape sees it
_IDLE_READINGS, _IDLE_SECONDS = 4, 2.5 * DAY  # for each move


class Outflow(NamedTuple):
    amount: float
    balance_before: float
    largest_before: float

    def describe(self) -> str:
        amount, balance, largest = self
        share = f" ({amount / balance:.0%} of {rounded(balance, 6)})" if balance > 0 else ""
        before = f"the largest before was {rounded(largest)}" if largest else "it had never fallen"
        return f"had an unusual outflow: {rounded(amount, 4)} left{share}, and {before}. {REMEDY}"


@kernel
def gather(feed: Feed, time: float) -> Outflow:
    state = feed.drain.outflows
    return Outflow(state.unusual, state.balance, state.usual)


ALERT = Alert(
    bit=BIT,
    label="outflow",
    severity=Severity.CRITICAL,
    evidence=Outflow,
    gather=gather,
    summary="{feed} had an outflow that is out of character",
    remedy=REMEDY,
)


@kernel
def _is_idle(feed: Feed) -> bool:
    """A treasury: it goes days between moves, and either mostly repeats or has only risen."""
    flow, life = feed.drain.flow, feed.cadence.last_time - feed.health.first_time
    quiet = flow.falls == 0.0 or feed.readings > _IDLE_READINGS * flow.moves
    plain = feed.declared.drains == INFER and feed.declared.counter != YES and not flow.overdrawn
    # An appliance or a rain gauge rose from 0 today, or by so little that it passed for noise.
    just_rose = flow.since < DAY or (flow.retreat > 0.0 and not flow.rising)
    switched_on = feed.health.heard_off and just_rose
    return plain and quiet and not switched_on and life > _IDLE_SECONDS * (flow.moves + 1)


@subroutine
def _is_unusual(feed: Feed, excess: float, balance: float) -> bool:
    wallet = draining.direction(feed) == FALLS
    seen = feed.drain.burn.outflows if wallet else 0
    settled = seen >= outflows.FEWEST or feed.cadence.last_time - feed.health.first_time > DAY
    watched = settled and (wallet or _is_idle(feed))
    return watched and outflows.is_unusual(feed.drain.outflows, excess, balance, seen)


@kernel
def note_fall(feed: Feed, slot: int, balance: float, gap: float, log: Log) -> float:
    """Judge the fall from this balance, and return how much of it is no spending to learn from."""
    state, flow, fall = feed.drain.outflows, feed.drain.flow, balance - feed.last_value
    excess = max(fall - draining.usual_spending(feed, gap), 0.0)
    unusual = excess > state.largest and _is_unusual(feed, excess, balance)
    if unusual:
        if fall > 2.0 * state.unusual:  # a thief's trial must not hide the theft
            clear_alert(feed.health, BIT)
        state.unusual, state.balance, state.usual, state.ago = fall, balance, state.largest, 0.0
        time = feed.cadence.last_time
        raise_alert(feed.health, slot, BIT, time, gather(feed, time), log)
    return excess - outflows.note_outflow(state, excess, unusual, flow.since)


@kernel
def pass_time(feed: Feed, until: float) -> None:
    if is_active(feed.health, BIT):
        ago = feed.drain.outflows.ago + (until - feed.cadence.last_time)
        if ago > max(_SHOWN_FOR, feed.cadence.pace):
            clear_alert(feed.health, BIT)
