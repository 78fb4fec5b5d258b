"""Top-ups, and where a feed will be if they go on as they have.

A keeper who refills from about a level L to about a level U makes a sawtooth. After spending S:

    value = last - S                               until that falls to L
    value = U - (S - (last - L)) mod (U - L)       from then on

L and U are normal, with the moments seen so far. The quantiles come from a fixed grid over S, L and
U. Top-ups that come at any level, as a salary does, earn this model no trust.
"""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from ....scoring.distribution import KNOTS
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, count, floor, maximum, smallest, where
from ....simd.lookup import between, take
from ....simd.records import Flag, Record, Single, Small
from .passage import gamma_quantiles
from .spending import Sum

_MEMORY = 12  # top-ups
_PRIOR_SCATTER = 0.1  # of a top-up's size, is the deviation of L until a few have been seen
_TRUSTED, _DISTRUSTED = 0.2, 0.4  # deviations of L, over a top-up's size
_SMALL = 0.2  # of the usual top-up; a smaller rise is a refund
_FEWEST_ALIKE, _ALIKE = 3, 0.08  # top-ups, and the deviation of U over their size, to expect U
_LEAST_RISE, _SHORT = 0.05, 0.5  # of their size: a rise that is one, and a level that is short

_POINTS = 64
_PLACES = constant(np.arange(_POINTS))
_NORMAL = np.array([NormalDist().inv_cdf((place + 0.5) / _POINTS) for place in range(_POINTS)])
# A rank-1 lattice, so that the three are spread evenly over each other.
_SPENT, _FROM, _TO = (
    constant(_NORMAL[(np.arange(_POINTS) * by + 7) % _POINTS]) for by in (1, 19, 27)
)
_RANKS = np.clip(np.asarray(KNOTS) * _POINTS - 0.5, 0, _POINTS - 1.001)
_RANK_BELOW, _RANK_SHARE = constant(np.floor(_RANKS)), constant(_RANKS % 1)


class TopUps(Record):
    before: Single  # the mean level
    after: Single
    before_scatter: Single  # the standard deviation
    after_scatter: Single
    pending: Single  # the size of the top-up that is under way, over one reading or many
    count: Small  # up to 255
    gradual: Flag  # the last one took more than one reading


@kernel
def note_rise(state: TopUps, rise: float) -> None:
    state.pending, state.gradual = state.pending + rise, state.pending > 0.0


@kernel
def _moments(mean: float, scatter: float, seen: float, gain: float) -> tuple[float, float]:
    error = seen - mean
    return mean + gain * error, math.sqrt((1.0 - gain) * (scatter**2 + gain * error**2))


@kernel
def finish(state: TopUps, level: float) -> None:
    """Spending has begun again, from this level."""
    size, state.pending = state.pending, 0.0
    if size > _SMALL * (state.after - state.before):
        if _SMALL * size > state.after - state.before:  # the earlier ones were the refunds
            state.count = 0
        state.count = min(state.count + 1, 255)
        gain = 1.0 / min(state.count, _MEMORY)
        before = _moments(state.before, state.before_scatter, level - size, gain)
        state.before, state.before_scatter = before
        state.after, state.after_scatter = _moments(state.after, state.after_scatter, level, gain)


@kernel
def _scatter_before(state: TopUps) -> float:
    prior = _PRIOR_SCATTER * (state.after - state.before) / state.count
    return math.hypot(state.before_scatter, prior)


@kernel
def trust(state: TopUps, last: float) -> float:
    """From 0 to 1. A feed that is far below its usual L has a keeper who has stopped."""
    size = state.after - state.before
    if state.count == 0 or size <= 0.0 or (state.gradual and state.pending > 0.0):
        return 0.0
    scatter = max(_scatter_before(state), 0.5 * (state.before - last)) / size
    return min(max((_DISTRUSTED - scatter) / (_DISTRUSTED - _TRUSTED), 0.0), 1.0)


@kernel
def falls_short(state: TopUps, level: float, rise: float, spent: float) -> bool:
    """Whether a top-up that was due has ended far below U, though only `spent` has gone since."""
    size = state.after - state.before
    regular = state.count >= _FEWEST_ALIKE and state.after_scatter < _ALIKE * size
    due = level - rise < state.before + _SMALL * size and rise > _LEAST_RISE * size
    at_once = not state.gradual and state.pending == 0.0  # a charge takes many readings
    return regular and due and at_once and level + 2.0 * spent < state.after - _SHORT * size


@kernel
def _sorted(values: Lanes) -> Lanes:
    """Each value claims the places from its rank on, and the largest claim wins."""
    ordered = values * 0.0 + smallest(values)
    for place in range(_POINTS):
        value = values[place]
        ordered = where(count(values < value) <= _PLACES, maximum(ordered, value), ordered)
    return ordered


@kernel
def changes(state: TopUps, last: float, spending: Sum, lowest: float) -> Lanes:
    """Quantiles at KNOTS of the change from the last value, given the moments of spending."""
    spent = gamma_quantiles(spending, _SPENT)
    change = -spent
    if state.count:
        size, scatter = state.after - state.before, _scatter_before(state)
        trigger = maximum(state.before - last + scatter * _FROM, lowest - last)
        # A feed that is already below a trigger has not been refilled, so its own lies lower.
        first = where(trigger < 0.0, trigger, maximum(-0.5 * trigger, lowest - last))
        full = state.after - last + state.after_scatter * _TO
        beyond, cycle = spent + first, maximum(full - trigger, _SMALL * size)
        change = where(beyond > 0.0, full - (beyond - cycle * floor(beyond / cycle)), change)
    ordered = _sorted(maximum(change, lowest - last))
    low, high = take(ordered, _RANK_BELOW), take(ordered, _RANK_BELOW + 1.0)
    return between(low, high, _RANK_SHARE)
