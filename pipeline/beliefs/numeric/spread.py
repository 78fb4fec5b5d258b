"""How far a move lands from its centre: Student's t, with a size that follows volatility.

The log of the size is a regression on the trackers' growth with the gap, on errors over short
and long spans, and on the hour. Skew and tails are left to analogues and calibration.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ....scoring.distribution import KNOTS
from ....simd.compiling import kernel
from ....simd.exponentials import log
from ....simd.lanes import Lanes, clip, constant, maximum, pack, total
from ....simd.records import Record
from ..weighing import Regression, regress

_GRID = 0.35 * np.sinh(np.linspace(-4.6, 4.6, 1001))
_ANGLE = np.arctan(_GRID / math.sqrt(3))
_STUDENT_T3 = 0.5 + (_ANGLE + np.sin(2 * _ANGLE) / 2) / np.pi
STUDENT_QUANTILES = constant(np.interp(KNOTS, _STUDENT_T3, _GRID))
_GAINS = constant([1.0, 0.15, 0.03, 0.004])  # steady Kalman gains for volatility that drifts


class Spread(Record, constants=[_GAINS]):
    errors: Annotated[Lanes, 4]  # the mean absolute error, from the last one to the long run
    size: Regression


class Size(NamedTuple):
    size: float
    inputs: Lanes


@kernel
def start(state: Spread) -> None:
    state.errors = _GAINS * 0.0 + 1.0
    # A constant, the gap, the last error, errors over two spans, the hour, the centre, analogues.
    state.size.mean = pack((0.0, 0.8, 0.05, 0.15, 0.3, 0.3, 0.1, 0.1))
    state.size.variance = pack((0.1, 0.1, 0.02, 0.03, 0.03, 0.1, 0.05, 0.03))


@kernel
def usual_error(state: Spread) -> float:
    return state.errors[3]


@kernel
def suggest(
    state: Spread, growth: float, hour: float, centre: float, analogue_width: float, steady: bool
) -> Size:
    usual = usual_error(state)
    lately = state.errors * (1.0 / usual)
    centre, analogue_width = abs(centre) / usual, analogue_width / usual
    ratios = pack(
        (
            math.e,
            growth,
            0.2 + lately[0],
            lately[1],
            lately[2],
            hour,
            1.0 + centre,
            0.1 + analogue_width,
        )
    )
    if steady:
        ratios = pack((math.e, growth, 1.0, 1.0, 1.0, hour, 1.0, 1.0))
    inputs = log(clip(ratios, 1e-3, 1e3))
    return Size(usual * math.exp(min(max(total(state.size.mean * inputs), -15.0), 15.0)), inputs)


@kernel
def learn_size(state: Spread, size: Size, standardised: float) -> None:
    z, tails = min(abs(standardised), 1e6), 4.0
    slope = z * (tails + 1.0) / (tails + z) - 1.0
    regress(state.size, size.inputs, slope, 0.7, 1e-05)


@kernel
def note_error(state: Spread, error: float, moves: float) -> None:
    """An error counts for at most a few times the recent ones, so a lone glitch soon passes."""
    recent = max(state.errors[1], state.errors[3])
    counted = error if moves < 5 else min(error, 10.0 * recent)
    gains = maximum(_GAINS, 1.0 / moves)
    state.errors = maximum(state.errors + gains * (counted - state.errors), 1e-25)
