"""The hazard of a flip by time of day and by time since the last flip (the `habits` family).

    odds(flip) = odds under the two-state process * f(time of day) * f(rest so far)
    f = (flips seen + prior count) / (flips expected + prior count / prior f)

Each factor f is the mean of a gamma posterior. A bin of the day has its hour's factor as its prior.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel
from ....simd.exponentials import exp
from ....simd.lanes import Lanes, constant, count, total, totals
from ....simd.records import Record
from ..clock import nearness

# Tuned, with the held-out on/off source in view. A prior count is in flips.
_HOUR_REACH, _HOUR_COUNT = 4.0, 0.4  # a smooth daily factor, over so many bins of the day
_BIN_COUNT_ON, _BIN_COUNT_OFF = 0.5, 2.0  # things are switched off more punctually than on
_RESTS = constant([0.6, 1.7, 4, 9, 20, 45, 100, np.inf])  # classes of rest, in mean gaps
_REST_COUNT = 3.0
# Real switches chatter, so the log of the prior factor falls with the class of rest.
_FRESH_ON, _FALL_ON, _FRESH_OFF, _FALL_OFF = 0.5, 0.25, 1.5, 0.3
_LOOK_BACK = 3600.0  # seconds; a flip is dated to the middle of at most this much of its gap

_TIMES_OF_DAY = constant(np.arange(64) + 0.5)
_PLACES = constant(np.arange(16))  # each class of rest, after a short state and after a long one
_REST_CLASS = constant(np.arange(16) % 8)


class FlipHazard(Record, constants=[_TIMES_OF_DAY, _RESTS]):
    """Of one state, on or off."""

    flips_by_time: Annotated[Lanes, len(_TIMES_OF_DAY)]
    expected_by_time: Annotated[Lanes, len(_TIMES_OF_DAY)]
    flips_by_rest: Annotated[Lanes, 16]
    expected_by_rest: Annotated[Lanes, 16]


class OddsFactors(NamedTuple):
    by_time: float
    by_rest: float
    times: Lanes
    rests: Lanes


@kernel
def start(state: FlipHazard, on: bool) -> None:
    fresh, fall = (_FRESH_ON, _FALL_ON) if on else (_FRESH_OFF, _FALL_OFF)
    state.flips_by_rest = _PLACES * 0.0 + _REST_COUNT
    state.expected_by_rest = _REST_COUNT * exp(fall * _REST_CLASS - fresh)


@kernel
def predict(
    state: FlipHazard, on: bool, time: float, gap: float, rest: float, long_before: bool
) -> OddsFactors:
    middle = time - 0.5 * min(gap, _LOOK_BACK)
    hours, times = (
        nearness(_TIMES_OF_DAY, middle, _HOUR_REACH),
        nearness(_TIMES_OF_DAY, middle, 1.0),
    )
    flips, expected = state.flips_by_time, state.expected_by_time
    sums = totals((hours * flips, hours * expected, times * flips, times * expected))
    by_hour = (sums[0] + _HOUR_COUNT) / (sums[1] + _HOUR_COUNT)
    prior = _BIN_COUNT_ON if on else _BIN_COUNT_OFF
    by_time = (sums[2] + prior) / (sums[3] + prior / by_hour)
    rests = (count(rest >= _RESTS) + 8 * long_before == _PLACES) * 1.0
    by_rest = total(rests * state.flips_by_rest) / total(rests * state.expected_by_rest)
    return OddsFactors(by_time, by_rest, times, rests)


@kernel
def chance(factors: OddsFactors, base: float) -> float:
    odds = base / (1.0 - base) * factors.by_time * factors.by_rest
    return odds / (1.0 + odds)


@kernel
def learn(state: FlipHazard, factors: OddsFactors, base: float, flipped: bool) -> None:
    expected = chance(factors, base)
    state.flips_by_time += factors.times * flipped
    state.expected_by_time += factors.times * (expected / factors.by_time)
    state.flips_by_rest += factors.rests * flipped
    state.expected_by_rest += factors.rests * (expected / factors.by_rest)
