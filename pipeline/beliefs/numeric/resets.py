"""Counters: a fall toward zero is a reset or a glitch, not a move, and resets often come daily."""

from __future__ import annotations

import numpy as np

from ....simd.compiling import kernel
from ....simd.records import Record, Single
from ..clock import DAY


class Resets(Record):
    hour: Single  # seconds into the day
    daily: Single  # the chance of a reset on passing that hour; 0 before the first reset


@kernel
def _passed(state: Resets, time: float, gap: float) -> bool:
    return np.floor((time - state.hour) / DAY) > np.floor((time - gap - state.hour) / DAY)


@kernel
def chance(state: Resets, time: float, gap: float) -> float:
    return state.daily if state.daily > 0.0 and _passed(state, time, gap) else 0.0


@kernel
def learn(state: Resets, time: float, gap: float, fell: bool) -> None:
    if chance(state, time, gap) > 0.0:
        state.daily = max(state.daily + 0.4 * (0.99 * fell - state.daily), 1e-3)
    elif fell:
        # Midnight is a whole quarter hour in every zone.
        quarter = 900.0 * np.floor(time / 900.0)
        on_the_quarter = quarter > time - gap
        state.hour = (quarter if on_the_quarter else time - 0.5 * gap) % DAY
        # A first fall suggests a daily one as far as it pins down a round time of day.
        state.daily = state.daily or max(on_the_quarter * 0.7 / (1.0 + gap / 3600.0), 0.02)
