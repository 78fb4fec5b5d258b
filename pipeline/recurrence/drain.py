"""A feed's spending and top-ups: what a reading teaches of them, and the outlook that follows."""

from __future__ import annotations

import math

from ...scoring.distribution import K05, K95, Distribution
from ...simd.compiling import kernel
from ...simd.lanes import clip, maximum
from ...simd.records import clear
from ..alerts.kinds import burn as burn_alert
from ..alerts.kinds import outflow as outflow_alert
from ..alerts.kinds import shortfall
from ..beliefs.clock import DAY
from ..beliefs.drain import flow, spending, top_ups
from ..beliefs.drain.flow import FALLS, NEITHER
from ..beliefs.outlook.belief import PAST_A_BOUND, changes_of, with_repeats
from ..beliefs.zones import local_time
from ..detectors.state import Log, clear_alert, is_active
from ..fleet import draining
from ..fleet.row import NO, Feed

_LARGEST = 1e30  # the records are in single precision
_WIDEST, _LEAST_FALL = 1e12, 1e-9  # units
_UNDONE = 0.01  # a glitch is a fall that the next reading undoes to within this share
_SPENDING_ALERTS = burn_alert.ALERT.mask | shortfall.ALERT.mask
_WRONG_DATE = 730 * DAY  # a longer gap teaches nothing
_OUTAGE = 10.0  # mean gaps
_SELDOM_SEEN, _MOSTLY_SEEN = 0.4, 0.65  # shares of a feed's life in which spending showed
_FAR_WIDER = 2.0  # times the general outlook. At twice that, the sawtooth has no weight.
_OVER_NOISE = 5.0  # times the jitter, is the spending at which the sawtooth has half its weight


@kernel
def note_reading(feed: Feed, slot: int, last: float, gap: float, log: Log) -> None:
    """Call this once the feed has taken in a reading. A `gap` of NaN is of unknown length."""
    state, value = feed.drain, feed.last_value
    if not feed.numeric or feed.declared.drains == NO or max(abs(value), abs(last)) > _LARGEST:
        feed.health.active &= ~_SPENDING_ALERTS
        return
    move, timed = value - last, not math.isnan(gap)
    gap = gap if timed else 0.0
    state.flow.since += gap
    state.flow.overdrawn |= min(value, last) < 0.0
    if is_active(feed.health, outflow_alert.BIT) and _was_a_glitch(feed, move, gap):
        return
    counted, unusual = 0.0, 0.0
    if move != 0.0:
        if move < 0.0 and timed:
            unusual = outflow_alert.note_fall(feed, slot, last, gap, log)
        counted = _count(feed, move)
    direction = draining.leaning(feed)
    if direction == NEITHER:
        feed.health.active &= ~_SPENDING_ALERTS
        return
    if direction != state.burn.direction:
        feed.health.active &= ~_SPENDING_ALERTS
        spending.start(state.burn, direction)
        clear(state.top_ups)
    spent = max(-counted - unusual, 0.0) if direction == FALLS else max(counted, 0.0)
    if direction == FALLS and counted > 0.0:
        shortfall.note_rise(feed, slot, counted, gap, log)
        top_ups.note_rise(state.top_ups, counted)
    elif direction == FALLS and counted < 0.0 and state.top_ups.pending > 0.0:
        top_ups.finish(state.top_ups, value - counted)
    if timed and _shows_spending(feed, last, counted, gap):
        if direction == FALLS:
            burn_alert.note_spending(feed, slot, spent, gap, log)
        time = local_time(feed.declared.zone, feed.cadence.last_time)
        spending.add(state.burn, spent, time, gap, feed.cadence.pace, feed.readings)


@kernel
def _was_a_glitch(feed: Feed, move: float, gap: float) -> bool:
    """Such as an endpoint's stray 0. Its return clears the alert, and is no top-up."""
    state = feed.drain.outflows
    undone = state.ago == 0.0 and abs(move - state.unusual) < _UNDONE * state.unusual
    state.ago += gap
    if undone and not feed.summed:
        clear_alert(feed.health, outflow_alert.BIT)
        state.largest = state.usual
    return undone


@kernel
def _count(feed: Feed, move: float) -> float:
    state, exact = feed.drain.flow, draining.is_exact(feed)
    counted = flow.filtered(state, move, exact)
    if counted != 0.0:
        flow.vote(state, counted < 0.0, feed.cadence.last_time - feed.health.first_time)
    return counted


@kernel
def _shows_spending(feed: Feed, last: float, counted: float, gap: float) -> bool:
    """An empty wallet cannot spend. Between two polls, a top-up hides what was spent."""
    falling = feed.drain.burn.direction == FALLS
    if gap > _WRONG_DATE or (falling and last <= draining.floor_of(feed)):
        return False
    if draining.is_exact(feed) or draining.is_ledger(feed):
        return True
    long_enough_to_empty = draining.usual_spending(feed, gap) > last > 0.0
    may_hide_one = gap > _OUTAGE * feed.cadence.pace and long_enough_to_empty
    return (counted <= 0.0 if falling else counted >= 0.0) and not may_hide_one


@kernel
def _watched(feed: Feed) -> float:
    """From 0 to 1. What a feed spends by day says little of nights in which it is never heard."""
    life = local_time(feed.declared.zone, feed.cadence.last_time) - feed.history.origin
    share = feed.drain.burn.observed / max(life, 1.0)
    return min(max((share - _SELDOM_SEEN) / (_MOSTLY_SEEN - _SELDOM_SEEN), 0.0), 1.0)


@kernel
def with_top_ups(feed: Feed, age: float, general: Distribution) -> Distribution:
    """The outlook at an age. For a feed that drains, it stops at the floor, and follows the
    sawtooth as far as top-ups are regular.
    """
    if draining.known_direction(feed) != FALLS or age == 0.0 or abs(general.last) > _LARGEST:
        return general
    state, floor = feed.drain, draining.floor_of(feed)
    last, stay, moves, unit, step, decimal, low, high = general
    trust, low = top_ups.trust(state.top_ups, last) * _watched(feed), max(low, min(floor, last))
    if trust == 0.0:
        to_floor = min(max((low - last) * PAST_A_BOUND / unit, -_WIDEST), -_LEAST_FALL)
        moves = maximum(moves, to_floor)  # so that the mean has no part below it
        return Distribution(last, stay, moves, unit, step, decimal, low, high)
    runway = draining.runway(feed, feed.cadence.last_time, floor)
    spent = spending.sum_over(runway.estimate, runway.since, age)
    trust *= spent.mean / (spent.mean + _OVER_NOISE * flow.noise(state.flow))
    sawtooth = top_ups.changes(state.top_ups, last, spent, min(floor, last)) * min(
        1.0 / unit, _LARGEST
    )
    sawtooth, changes = clip(sawtooth, -_WIDEST, _WIDEST), changes_of(general)
    # Top-ups that come by the clock, as a solar battery's do, make the general outlook far sharper.
    wider = (sawtooth[K95] - sawtooth[K05]) / (changes[K95] - changes[K05] + 1e-20)
    trust *= min(max(2.0 - wider / _FAR_WIDER, 0.0), 1.0)
    changes = trust * sawtooth + (1.0 - trust) * changes
    return with_repeats(Distribution(last, 0.0, changes, unit, step, decimal, low, high))
