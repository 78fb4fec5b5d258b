"""Recalibration: how often moves really fall below each stated quantile q(p).

F(p) += ([move < q(p)] - F(p)) / n,  from F(p) = p;    corrected q(p) = q(F⁻¹(p))
"""

from __future__ import annotations

from typing import Annotated

from ....scoring.distribution import KNOTS
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, where
from ....simd.lookup import interpolate
from ....simd.records import Record, Short

# Tuned.
_PRIOR_MOVES, _MOST_MOVES = 120, 500  # n starts at the one, and stops at the other
_TIE = 0.02  # of the expected error


class Calibration(Record, constants=[KNOTS]):
    below: Annotated[Lanes, len(KNOTS)]
    moves: Short


@kernel
def start(state: Calibration) -> None:
    state.below, state.moves = KNOTS, _PRIOR_MOVES


@kernel
def correct(state: Calibration, stated: Lanes) -> Lanes:
    return interpolate(KNOTS, state.below, stated)


@kernel
def learn(state: Calibration, stated: Lanes, move: float, size: float) -> None:
    """A quantile that ties with the move was right, whatever its level."""
    tie = _TIE * size
    below = where(stated > move + tie, 1.0, where(stated < move - tie, 1e-9, KNOTS))
    state.moves = min(state.moves + 1, _MOST_MOVES)
    state.below += (below - state.below) * (1.0 / state.moves)
