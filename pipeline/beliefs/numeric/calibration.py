"""The hypothesis that the other hypotheses are miscalibrated, after short gaps and after long ones.

It learns how often moves really fall below each stated quantile, starting from the belief that
they fall as stated, and reads the quantiles off at the levels that keep the promise.
"""

from __future__ import annotations

from typing import Annotated

from ....scoring.distribution import KNOTS
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, where
from ....simd.lookup import interpolate
from ....simd.records import Record, Short


class Calibration(Record, constants=[KNOTS]):
    below: Annotated[Lanes, len(KNOTS)]
    moves: Short


@kernel
def start(state: Calibration) -> None:
    state.below, state.moves = KNOTS, 120  # what the prior is worth


@kernel
def correct(state: Calibration, stated: Lanes) -> Lanes:
    return interpolate(KNOTS, state.below, stated)


@kernel
def learn(state: Calibration, stated: Lanes, move: float, size: float) -> None:
    """A quantile that ties with the move was right, whatever its level."""
    tie = 0.02 * size
    below = where(stated > move + tie, 1.0, where(stated < move - tie, 1e-9, KNOTS))
    state.moves = min(state.moves + 1, 500)
    state.below += (below - state.below) * (1.0 / state.moves)
