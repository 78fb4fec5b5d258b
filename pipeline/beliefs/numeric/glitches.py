"""A move far beyond any lately seen is a glitch or a new level, and only the next reading can tell.

Until then nothing is learned from it, and the forecast gives each case its chance:

    P(return) = (glitches + prior * (1 - P(accumulator))³) / (glitches + shifts + 1)
"""

from __future__ import annotations

from ....scoring.distribution import KNOTS
from ....scoring.persistence import Persistence
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, largest, maximum, minimum, where
from ....simd.lookup import interpolate
from ....simd.records import Flag, Record, Small

# Tuned.
_FAR, _FAR_WHEN_NEW = 4.0, 64.0  # an outlier is (far + far when new / kept) times the largest move
_RETURN_PRIOR = 0.7
_UNDONE = 0.3  # of the outlier, is the most that a glitch leaves behind


class Glitches(Record):
    before: float  # the value before the move that is in doubt
    glitches: Small
    shifts: Small
    in_doubt: Flag
    is_reset: Flag  # of a counter, if it lasts


@kernel
def is_far_out(past: Persistence, move: float) -> bool:
    return past.kept > 0 and abs(move) > (_FAR + _FAR_WHEN_NEW / past.kept) * largest(
        abs(past.recent)
    )


@kernel
def chance_of_return(state: Glitches, accumulates: float) -> float:
    """A balance that jumps is likely to stay there. A level that reverts is likely to return."""
    prior = _RETURN_PRIOR * (1.0 - accumulates) ** 3
    return (state.glitches + prior) / (state.glitches + state.shifts + 1.0)


@kernel
def is_undone(state: Glitches, last: float, value: float) -> bool:
    return abs(value - state.before) < _UNDONE * abs(last - state.before)


@kernel
def settle(state: Glitches, last: float, value: float) -> bool:
    """Whether this value undoes the move that was in doubt."""
    undone = is_undone(state, last, value)
    if state.glitches + state.shifts == 255:
        state.glitches, state.shifts = state.glitches // 2, state.shifts // 2
    state.glitches += undone
    state.shifts += not undone
    state.in_doubt = False
    return undone


@kernel
def with_leap(
    stay: float, moves: Lanes, chance: float, leap: float, scatter: float
) -> tuple[float, Lanes]:
    """Mix in a chance of a far move, which lands at `leap` plus `scatter` times a usual move."""
    stay *= 1.0 - chance
    share = chance / (1.0 - stay)
    split = min(max(share if leap < 0.0 else 1.0 - share, 1e-6), 1.0 - 1e-6)
    lower = split > KNOTS
    usual = interpolate(where(lower, KNOTS / split, (KNOTS - split) / (1.0 - split)), KNOTS, moves)
    far = leap + scatter * usual
    low, high = (far, usual) if leap < 0.0 else (usual, far)
    return stay, where(lower, minimum(low, 0.5 * leap), maximum(high, 0.5 * leap))
