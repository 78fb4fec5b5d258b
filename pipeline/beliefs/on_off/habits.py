"""A switch's habits: it flips more at some hours, and more or less the longer it has rested.

The hour, the minute and the length of the rest each multiply the two-state process's odds of a
flip. A multiplier has a gamma posterior: flips seen over flips expected, with a prior count.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel
from ....simd.exponentials import exp
from ....simd.lanes import Lanes, constant, count, total, totals
from ....simd.records import Record
from ..clock import nearness

_TIMES_OF_DAY = constant(np.arange(64) + 0.5)
_RESTS = constant([0.6, 1.7, 4, 9, 20, 45, 100, np.inf])  # in mean gaps
_PLACES = constant(np.arange(16))  # each class of rest, after a short state and after a long one
_REST_CLASS = constant(np.arange(16) % 8)


class Habits(Record, constants=[_TIMES_OF_DAY, _RESTS]):
    """Of one state, on or off."""

    flips_by_time: Annotated[Lanes, len(_TIMES_OF_DAY)]
    expected_by_time: Annotated[Lanes, len(_TIMES_OF_DAY)]
    flips_by_rest: Annotated[Lanes, 16]
    expected_by_rest: Annotated[Lanes, 16]


class Urge(NamedTuple):
    by_time: float
    by_rest: float
    times: Lanes
    rests: Lanes


@kernel
def start(state: Habits, on: bool) -> None:
    # Real switches chatter: one that has just flipped is the likeliest to flip again.
    state.flips_by_rest = _PLACES * 0.0 + 3.0
    state.expected_by_rest = 3.0 * exp(0.25 * _REST_CLASS - 0.5 if on else 0.3 * _REST_CLASS - 1.5)


@kernel
def suggest(
    state: Habits, on: bool, time: float, gap: float, rest: float, long_before: bool
) -> Urge:
    middle = time - 0.5 * min(gap, 3600.0)
    hours, times = nearness(_TIMES_OF_DAY, middle, 4.0), nearness(_TIMES_OF_DAY, middle, 1.0)
    flips, expected = state.flips_by_time, state.expected_by_time
    sums = totals((hours * flips, hours * expected, times * flips, times * expected))
    by_hour = (sums[0] + 0.4) / (sums[1] + 0.4)
    doubt = 0.5 if on else 2.0  # things are switched off more punctually than on
    by_time = (sums[2] + doubt) / (sums[3] + doubt / by_hour)
    rests = (count(rest >= _RESTS) + 8 * long_before == _PLACES) * 1.0
    by_rest = total(rests * state.flips_by_rest) / total(rests * state.expected_by_rest)
    return Urge(by_time, by_rest, times, rests)


@kernel
def chance(urge: Urge, plain: float) -> float:
    odds = plain / (1.0 - plain) * urge.by_time * urge.by_rest
    return odds / (1.0 + odds)


@kernel
def learn(state: Habits, urge: Urge, plain: float, flipped: bool) -> None:
    expected = chance(urge, plain)
    state.flips_by_time += urge.times * flipped
    state.expected_by_time += urge.times * (expected / urge.by_time)
    state.flips_by_rest += urge.rests * flipped
    state.expected_by_rest += urge.rests * (expected / urge.by_rest)
