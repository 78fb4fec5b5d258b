"""The bounds that a feed has shown: extremes that it keeps coming back to, and never passes."""

from __future__ import annotations

import math

from ....simd.compiling import kernel, subroutine
from ....simd.records import cell
from .history import BLOCK, BLOCKS, LENGTHS, RINGS, STARTS, STEPS, PathHistory, cell_at
from .path import Look

_RISES_OF_A_COUNTER, _AGES_OF_A_COUNTER = 30, 3.0
_VISITS = 4  # blocks of one ring in which the feed both moves and is at the extreme
_FULL = 100.0  # per cent. Like a floor of zero, it needs only one visit.
_AGES_HELD, _SHARE_HELD = 4.0, 0.25  # a bound has stood for so many ages, or that share of the life
_NEAR_ZERO = 0.05  # of a block's range


@subroutine
def _extremes(history: PathHistory, value: float) -> tuple[float, float]:
    """The lowest and the highest of the history and this value."""
    lowest = highest = value
    for block in range(BLOCKS):
        lowest = min(lowest, cell(history, "lows", block))
        highest = max(highest, cell(history, "highs", block))
    return lowest, highest


@kernel
def is_beyond(history: PathHistory, before: float, value: float, ranges: float) -> bool:
    """Whether the move from `before` is more than so many times the range of the history."""
    lowest, highest = _extremes(history, before)
    return abs(value - before) > ranges * (highest - lowest)


@subroutine
def shown(history: PathHistory, look: Look) -> tuple[float, float]:
    """The floor and the ceiling, which are infinite where there is none."""
    lowest, highest = _extremes(history, look.last)
    if lowest == highest:
        return -math.inf, math.inf
    has_ceiling = _has_held(history, look, highest, 0.0, 1 if highest == _FULL else _VISITS)
    ceiling = highest if has_ceiling else math.inf
    if _only_rises(history, look):
        return look.last, ceiling
    if _has_held(history, look, lowest, 0.0, 1 if lowest == 0.0 else _VISITS):
        return lowest, ceiling
    stays_positive = 0.0 < lowest <= _NEAR_ZERO * (highest - lowest)
    if stays_positive and _has_held(history, look, 0.0, _NEAR_ZERO, _VISITS):
        return 0.0, ceiling
    return -math.inf, ceiling


@kernel
def _only_rises(history: PathHistory, look: Look) -> bool:
    """A sensor that has been warming up for ten minutes is no counter tomorrow."""
    long_enough = look.last_time - history.origin >= _AGES_OF_A_COUNTER * look.age
    return long_enough and history.rises >= _RISES_OF_A_COUNTER and not history.has_fallen


@subroutine
def _has_held(history: PathHistory, look: Look, bound: float, slack: float, visits: int) -> bool:
    """Whether one ring has so many visits to a bound, and the first of any was long enough ago.

    A block visits if one end is at the bound, or within `slack` times its own range, and the other
    is not. A battery that flickers between 65 and 66 on its way down has no floor at 65.
    """
    most, stood = 0, 0.0
    for ring in range(RINGS):
        found, length, span = 0, LENGTHS[ring], BLOCK * STEPS[ring]
        newest = cell_at(history, ring, look.last_time) // BLOCK
        for back in range(length):
            block = STARTS[ring] + (newest - back) % length
            low, high = cell(history, "lows", block), cell(history, "highs", block)
            if low < high and min(abs(low - bound), abs(high - bound)) <= slack * (high - low):
                ended = history.origin + (newest - back + 1) * span
                found, stood = found + 1, max(stood, look.last_time - ended)
        most = max(most, found)
    life = look.last_time - history.origin
    return most >= visits and stood >= min(_AGES_HELD * look.age, _SHARE_HELD * life)
