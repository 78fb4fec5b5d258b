"""How far a move lands from its centre: Student's t, with a size that follows volatility.

    log size = log(long-run error) + sum(b_i log x_i)

The x_i are the trackers' growth with the gap, and errors over shorter spans and at this hour, among
others. The b_i are learned under the heavy-tailed density (1 + |z| / tails) ** -(tails + 1), with a
fixed curvature. Skew and tails are left to analogues and calibration.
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
from ..weighing import Regression, coefficient_priors, regress

# Tuned. The prior on each coefficient, as (mean, variance).
_MEANS, _VARIANCES = coefficient_priors(
    constant=(0.0, 0.1), growth=(0.8, 0.1), last_error=(0.05, 0.02), short_span=(0.15, 0.03),
    longer_span=(0.3, 0.03), hour=(0.3, 0.1), centre=(0.1, 0.05), analogues=(0.1, 0.03),
)  # fmt: skip
_DRIFT, _CURVATURE, _TAILS = 1e-05, 0.7, 4.0
_GAINS = constant([1.0, 0.15, 0.03, 0.004])  # of the moving means of the error
_LAST, _SHORT, _LONGER, _LONG_RUN = range(4)
_LAST_OFFSET, _ANALOGUE_OFFSET = 0.2, 0.1  # added before taking a logarithm
FEW_MOVES, LARGEST_COUNTED = 5.0, 10.0  # after so many moves, one counts for so many usual ones

# Student's t with 3 degrees of freedom, from its closed form, so that a replay loads no SciPy.
_GRID = 0.35 * np.sinh(np.linspace(-4.6, 4.6, 1001))
_ANGLE = np.arctan(_GRID / math.sqrt(3))
_STUDENT_T3 = 0.5 + (_ANGLE + np.sin(2 * _ANGLE) / 2) / np.pi
STUDENT_QUANTILES = constant(np.interp(KNOTS, _STUDENT_T3, _GRID))


class Spread(Record, constants=[_GAINS]):
    errors: Annotated[Lanes, 4]  # the mean absolute error, from the last one to the long run
    size: Regression


class Size(NamedTuple):
    size: float
    inputs: Lanes


@kernel
def start(state: Spread) -> None:
    state.errors = _GAINS * 0.0 + 1.0
    state.size.mean, state.size.variance = _MEANS, _VARIANCES


@kernel
def usual_error(state: Spread) -> float:
    return state.errors[_LONG_RUN]


@kernel
def predict(
    state: Spread, growth: float, hour: float, centre: float, analogue_width: float, steady: bool
) -> Size:
    usual = usual_error(state)
    lately = state.errors * (1.0 / usual)
    last, far = _LAST_OFFSET + lately[_LAST], 1.0 + abs(centre) / usual
    wide = _ANALOGUE_OFFSET + analogue_width / usual
    ratios = pack((math.e, growth, last, lately[_SHORT], lately[_LONGER], hour, far, wide))
    if steady:
        ratios = pack((math.e, growth, 1.0, 1.0, 1.0, hour, 1.0, 1.0))
    inputs = log(clip(ratios, 1e-3, 1e3))
    return Size(usual * math.exp(min(max(total(state.size.mean * inputs), -15.0), 15.0)), inputs)


@kernel
def learn_size(state: Spread, size: Size, standardised: float) -> None:
    z = min(abs(standardised), 1e6)
    slope = z * (_TAILS + 1.0) / (_TAILS + z) - 1.0
    regress(state.size, size.inputs, slope, _CURVATURE, _DRIFT)


@kernel
def note_error(state: Spread, error: float, moves: float) -> None:
    """An error counts for at most a few times the recent ones, so a lone glitch soon passes."""
    recent = max(state.errors[_SHORT], state.errors[_LONG_RUN])
    counted = error if moves < FEW_MOVES else min(error, LARGEST_COUNTED * recent)
    gains = maximum(_GAINS, 1.0 / moves)
    state.errors = maximum(state.errors + gains * (counted - state.errors), 1e-25)
