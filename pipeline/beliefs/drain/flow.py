"""A feed's falls and rises once noise is removed, and whether they look like draining.

The filter is a zigzag: a move that sets a new extreme counts in full, and a move back counts only
once it exceeds a band. The band is 0 for exact amounts. It opens where small moves often go
against the feed's usual direction, as those of a tank's gauge do and top-ups do not.
"""

from __future__ import annotations

import math

from ....simd.compiling import kernel
from ....simd.records import Count, Flag, Record, Single

NEITHER, FALLS, RISES = range(3)

_BAND = 7.0  # times the size of such a move, which is about one deviation of white noise
_SMALL = 2.0  # times the move before
_EXACT_REVERSALS, _NOISY_REVERSALS = 0.02, 0.08  # shares of moves; the band opens between them
_NOISE_PRIOR, _NOISE_MEMORY = 4, 200  # moves
FEWEST_MOVES = 8
_BY_COUNT, _BY_TIME = 0.75, 0.88  # the share of moves, or of time, that makes a direction
_WITH_COUNT, _WITH_TIME = 0.78, 0.4  # the other share, which must go with each of those
_DOUBT = 0.6  # over the root of the count, is added to the share of moves that is needed
_FEWEST_BY_TIME = 100  # moves
_LONGEST_REST = 4.0  # mean times between moves; one long rest must not decide the share of time
_LEANING, _YOUNG = 0.72, 32  # the share from which spending is learned; a half for so many moves
_MEMORY = 1_000_000  # moves; single precision holds no more
_UNLIKE = 8.0  # times
_ACCOUNT_VARIETY = 0.28  # about 0.16 for Gaussian moves, and 0.5 for bank accounts


class Flow(Record):
    last_move: Single
    jitter: Single  # the mean size of a small reversal
    reversals: Single  # their share of the moves
    retreat: Single  # how far the value has come back from the extreme of its present leg
    falls: Single  # the share of counted moves
    falling_time: Single  # the share of time that ended in a counted fall
    since: Single  # seconds, from the last counted move
    variety: Single  # the share of moves whose size is unlike that of the one before
    moves: Count  # that were counted
    rising: Flag
    overdrawn: Flag  # the feed has been below 0


@kernel
def noise(state: Flow) -> float:
    noisy = (state.reversals - _EXACT_REVERSALS) * (1.0 / (_NOISY_REVERSALS - _EXACT_REVERSALS))
    return state.jitter * min(max(noisy, 0.0), 1.0)


@kernel
def filtered(state: Flow, move: float, exact: bool) -> float:
    """Take in a move other than 0, and return the part of it that counts."""
    gain = 1.0 / min(state.moves + _NOISE_PRIOR, _NOISE_MEMORY)
    against = (move > 0.0) == (state.falls >= 0.5)
    reverses = (
        against & (move * state.last_move < 0.0) & (abs(move) < _SMALL * abs(state.last_move))
    )
    smaller, larger = min(abs(move), abs(state.last_move)), max(abs(move), abs(state.last_move))
    unlike = (larger > _UNLIKE * smaller) & (smaller > 0.0)
    band = 0.0 if exact else _BAND * noise(state)
    state.reversals = max(state.reversals + gain * (reverses - state.reversals), 1e-9)
    state.jitter += reverses * gain / state.reversals * (abs(move) - state.jitter)
    state.variety = max(state.variety + gain * (unlike - state.variety), 1e-9)
    state.last_move = move

    leg = 2.0 * state.rising - 1.0
    onward = leg * move - state.retreat
    turns = -onward > band
    counts = turns | (onward > 0.0)
    state.retreat, state.rising = (not counts) * -onward, state.rising != turns
    return counts * leg * onward


@kernel
def vote(state: Flow, fell: bool, life: float) -> None:
    state.moves = min(state.moves + 1, _MEMORY)
    state.falls += (fell - state.falls) / state.moves
    weight = min(state.since / max(life, 1e-9), _LONGEST_REST / state.moves, 1.0)
    state.falling_time += (fell - state.falling_time) * weight
    state.since = 0.0


@kernel
def direction(state: Flow) -> int:
    """The way in which the feed plainly goes, in many small moves or for most of the time."""
    if state.moves < FEWEST_MOVES:
        return NEITHER
    needed = _BY_COUNT + _DOUBT / math.sqrt(state.moves)
    slowly = state.moves >= _FEWEST_BY_TIME and state.falling_time >= _BY_TIME
    often = state.falls >= needed and state.falling_time >= _WITH_COUNT
    if often or (slowly and state.falls > _WITH_TIME):
        return FALLS
    return RISES if 1.0 - state.falls >= needed else NEITHER


@kernel
def leaning(state: Flow) -> int:
    """The direction that the feed may turn out to have."""
    if min(state.falls, state.falling_time) >= _LEANING or state.falling_time >= _WITH_COUNT:
        return FALLS
    if state.moves < _YOUNG and (state.falls >= 0.5 or state.moves == 0):
        return FALLS
    return RISES if 1.0 - state.falls >= _BY_COUNT else NEITHER


@kernel
def is_account(state: Flow) -> bool:
    """Payments differ in size by orders of magnitude, unlike the moves of a sensor or a price."""
    return state.moves >= FEWEST_MOVES and state.variety >= _ACCOUNT_VARIETY
