"""The bounds that a feed has shown: extremes that it keeps coming back to, and never passes."""

from __future__ import annotations

import math

from ....simd.compiling import kernel, subroutine
from ....simd.records import cell
from .history import BLOCKS, LENGTHS, RINGS, STARTS, PathHistory
from .path import Look

_RISES_OF_A_COUNTER, _AGES_OF_A_COUNTER = 30, 3.0
_VISITS = 4  # blocks of one ring in which the feed both moves and is at the extreme
_FULL = 100.0  # per cent. Like a floor of zero, it is believed at the first visit.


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
    has_floor = lowest == 0.0 or _visits(history, lowest) >= _VISITS
    has_ceiling = highest == _FULL or _visits(history, highest) >= _VISITS
    if _only_rises(history, look):
        lowest, has_floor = look.last, True
    return lowest if has_floor else -math.inf, highest if has_ceiling else math.inf


@kernel
def _only_rises(history: PathHistory, look: Look) -> bool:
    """A sensor that has been warming up for ten minutes is no counter tomorrow."""
    long_enough = look.last_time - history.origin >= _AGES_OF_A_COUNTER * look.age
    return long_enough and history.rises >= _RISES_OF_A_COUNTER and not history.has_fallen


@kernel
def _visits(history: PathHistory, extreme: float) -> int:
    most = 0
    for ring in range(RINGS):
        visits = 0
        for block in range(STARTS[ring], STARTS[ring] + LENGTHS[ring]):
            low, high = cell(history, "lows", block), cell(history, "highs", block)
            visits += (low == extreme) != (high == extreme)
        most = max(most, visits)
    return most
