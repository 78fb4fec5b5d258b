"""Probabilistic persistence: the last value, plus the changes that the feed has lately made.

It repeats as often as it has over the last few hundred readings, and otherwise moves by one of
its last 64 moves. It knows nothing of time. This is the unit of every uncertainty score.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ..simd.compiling import kernel
from ..simd.lanes import Lanes, constant, count, first, floor, minimum, push_back, push_front, where
from ..simd.lookup import between, take
from ..simd.records import Record, Single, Small
from .distribution import KNOTS

MOVES_KEPT = 64
REPEAT_SPAN = 250
PLACES = constant(np.arange(MOVES_KEPT))
RANKS = constant(PLACES, np.uint8)  # the same, to go with lanes of bytes


class Persistence(Record):
    recent: Annotated[Lanes, MOVES_KEPT]  # newest first
    ascending: Annotated[Lanes, MOVES_KEPT, np.uint8]  # places in `recent`, from the lowest move up
    kept: Small
    changes: Small  # moves and repeats, counted up to REPEAT_SPAN
    stay: Single


@kernel
def usual_moves(state: Persistence) -> Lanes:
    """The quantiles of the kept moves, at KNOTS."""
    top = max(state.kept - 1, 0)
    rank = KNOTS * top
    below = floor(rank)
    low, high = ranked_moves(state, below), ranked_moves(state, minimum(below + 1.0, top))
    return between(low, high, rank - below)


@kernel
def ranked_moves(state: Persistence, ranks: Lanes) -> Lanes:
    return take(state.recent, take(state.ascending, ranks))


@kernel
def remember(state: Persistence, move: float) -> None:
    """Take in one change, which is 0 for a repeat."""
    state.changes = min(state.changes + 1, REPEAT_SPAN)
    state.stay = max(state.stay + ((move == 0.0) - state.stay) / state.changes, 1e-30)
    if move == 0.0:
        return
    places = state.ascending + 1
    if state.kept == MOVES_KEPT:
        places = where(first(places == MOVES_KEPT) > RANKS, places, push_back(places, 0))
    rank = count((state.recent < move) & (min(state.kept, MOVES_KEPT - 1) > RANKS))
    from_rank = where(rank == RANKS, 0, push_front(places, 0))
    state.ascending = minimum(where(rank > RANKS, places, from_rank), MOVES_KEPT - 1)
    state.recent = push_front(state.recent, move)
    state.kept = min(state.kept + 1, MOVES_KEPT)
