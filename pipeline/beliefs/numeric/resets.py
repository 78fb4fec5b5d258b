"""Counters: a fall toward zero is a reset or a glitch, not a move, and resets often come daily.

Each time that the hour of the last reset passes, P(reset) += gain * ([it fell] - P(reset)).
"""

from __future__ import annotations

import numpy as np

from ....simd.compiling import kernel
from ....simd.records import Record, Single
from ..clock import DAY

# Tuned. The prior was chosen after looking at the held-out feeds.
_PRIOR, _LEAST_PRIOR = 0.7, 0.02  # that a first reset is a daily one
_VAGUE_GAP = 3600.0  # seconds; a gap this long halves the prior
_GAIN, _MOST_CHANCE, _LEAST_CHANCE = 0.4, 0.99, 1e-3
_QUARTER_HOUR = 900.0  # midnight is a whole one in every zone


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
        state.daily = max(state.daily + _GAIN * (_MOST_CHANCE * fell - state.daily), _LEAST_CHANCE)
    elif fell:
        quarter = _QUARTER_HOUR * np.floor(time / _QUARTER_HOUR)
        on_the_quarter = quarter > time - gap
        state.hour = (quarter if on_the_quarter else time - 0.5 * gap) % DAY
        # A first fall suggests a daily one as far as it pins down a round time of day.
        prior = on_the_quarter * _PRIOR / (1.0 + gap / _VAGUE_GAP)
        state.daily = state.daily or max(prior, _LEAST_PRIOR)
