"""Cycles: the feed does what it did a fixed number of moves ago.

    move = sum(w(p) move p ago);    L(p) = (1 + steepness * |error(p)| / size) ** (-1/2)

The same goes for values. L is a tempered score of the error, and not a normalised likelihood.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, minimum, part, push_front, sqrt, totals, where
from ....simd.records import Record
from ..weighing import weigh

# Tuned.
LONGEST = 32
_STEEPNESS = 4.0
_UNSEEN = 0.5  # multiplies L for a period longer than the feed's history
_HAZARD = 0.015

_PERIODS = constant(np.arange(LONGEST) + 1)


class Cycles(Record, constants=[_PERIODS]):
    same_move: Annotated[Lanes, LONGEST]  # the posterior over periods, if moves recur
    same_value: Annotated[Lanes, LONGEST]  # and if values do


@kernel
def start(state: Cycles) -> None:
    state.same_move = state.same_value = _PERIODS * 0.0 + 1.0 / LONGEST


@kernel
def _moves_back_to(origins: Lanes) -> Lanes:
    return push_front(part(origins, 0, LONGEST), 0.0)


@kernel
def predict(state: Cycles, recent: Lanes, origins: Lanes) -> tuple[float, float]:
    """The move that repeats an earlier move, and the one that returns to an earlier value."""
    again, back = part(recent, 0, LONGEST), _moves_back_to(origins)
    moves = totals((state.same_move * again, state.same_value * back))
    return moves[0], moves[1]


@kernel
def _weigh_periods(weights: Lanes, errors: Lanes, size: float, kept: int) -> Lanes:
    likelihood = 1.0 / sqrt(1.0 + minimum(abs(errors) * (_STEEPNESS / size), 1e6))
    return weigh(
        weights, where(kept >= _PERIODS, 1.0, _UNSEEN) * likelihood, 1.0 / LONGEST, _HAZARD
    )


@kernel
def learn(
    state: Cycles, recent: Lanes, origins: Lanes, kept: int, move: float, size: float
) -> None:
    state.same_move = _weigh_periods(state.same_move, part(recent, 0, LONGEST) - move, size, kept)
    state.same_value = _weigh_periods(state.same_value, _moves_back_to(origins) - move, size, kept)
