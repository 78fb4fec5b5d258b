"""Whether a feed drains, down to what floor, and how far it is from its limit."""

from __future__ import annotations

import math

from ...simd.compiling import kernel
from ..beliefs.clock import DAY, WEEK
from ..beliefs.drain import flow, passage, spending
from ..beliefs.drain.flow import FALLS, NEITHER, RISES
from ..beliefs.zones import local_time
from .row import INFER, NO, YES, Feed

_SLOW = 0.5 * DAY  # a mean gap over which a gauge's noise is small beside what is spent
_ACCOUNT_PACE = 1.5 * DAY  # slower than any daily series
_FEWEST_OUTFLOWS = 3
_OVER_LONGEST = 2.0  # times the longest gap, is a silence that says nothing, such as a weekend


@kernel
def is_exact(feed: Feed) -> bool:
    """Whether each move is a real amount, with no noise and no top-up hidden inside it."""
    return feed.summed or feed.cadence.pace > _SLOW


@kernel
def _declared_direction(feed: Feed) -> int:
    declared = feed.declared
    if declared.drains == YES:
        return FALLS
    if declared.counter == YES:
        return RISES
    account = feed.cadence.pace > _ACCOUNT_PACE and flow.is_account(feed.drain.flow)
    return FALLS if feed.summed or account else NEITHER


@kernel
def direction(feed: Feed) -> int:
    """FALLS for a wallet or a tank, RISES for a meter, and otherwise NEITHER."""
    if feed.declared.drains == NO or not feed.numeric:
        return NEITHER
    return _declared_direction(feed) or flow.direction(feed.drain.flow)


@kernel
def leaning(feed: Feed) -> int:
    """The direction in which to learn spending, so that it is known by the time it is needed."""
    leans = _declared_direction(feed) or flow.leaning(feed.drain.flow)
    young_account = feed.cadence.pace > _ACCOUNT_PACE and feed.drain.flow.moves < flow.FEWEST_MOVES
    if feed.declared.counter != YES and young_account:
        return FALLS
    return leans or (feed.drain.burn.direction if is_exact(feed) else NEITHER)


@kernel
def known_direction(feed: Feed) -> int:
    """The same as `direction`, once there is enough to give a rate."""
    burn = feed.drain.burn
    known = burn.outflows >= _FEWEST_OUTFLOWS and burn.observed > 0.0
    return burn.direction if known and direction(feed) == burn.direction else NEITHER


@kernel
def is_ledger(feed: Feed) -> bool:
    """Whether it is a number that reports each change, so that silence means no change."""
    on_change = feed.declared.on_change
    return feed.numeric and (feed.summed if on_change == INFER else on_change == YES)


@kernel
def empty_at(feed: Feed) -> float:
    return feed.declared.minimum if feed.declared.minimum > -math.inf else 0.0


@kernel
def floor_of(feed: Feed) -> float:
    return feed.declared.minimum if feed.drain.flow.overdrawn else empty_at(feed)


@kernel
def limit_of(feed: Feed) -> float:
    """The declared limit that the feed drains toward, or NaN. With none declared, it runs dry."""
    going, below, above = known_direction(feed), feed.declared.below, feed.declared.above
    if going == FALLS and (below > -math.inf or above == math.inf):
        return below if below > -math.inf else empty_at(feed)
    return above if going == RISES and above < math.inf else math.nan


@kernel
def usual_spending(feed: Feed, seconds: float) -> float:
    burn = feed.drain.burn
    return spending.usual_rate(burn) * seconds if burn.direction == FALLS else 0.0


@kernel
def runway(feed: Feed, time: float, level: float) -> passage.Runway:
    """A sampled feed has been spending since its last reading, and a ledger has not."""
    cadence, burn = feed.cadence, feed.drain.burn
    age, ledger = max(time - cadence.last_time, 0.0), is_ledger(feed)
    estimate = spending.estimate(burn, cadence.pace, age * ledger)
    distance = (level - feed.last_value) * (1.0 if burn.direction == RISES else -1.0)
    since = local_time(feed.declared.zone, cadence.last_time)
    if ledger:
        long = max(spending.long_rest(burn), min(_OVER_LONGEST * cadence.longest, WEEK))
        estimate = spending.after_silence(estimate, age / long)
        return passage.Runway(estimate, distance, since + age, 0.0)
    return passage.Runway(estimate, distance, since, age)
