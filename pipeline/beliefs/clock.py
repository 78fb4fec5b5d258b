"""The time of day. Days are 86,400 seconds long, and need no time zone."""

from __future__ import annotations

import numpy as np

from ...simd.compiling import kernel
from ...simd.lanes import Lanes, maximum, minimum

DAY = 86400.0
WEEK = 7 * DAY


@kernel
def share_of_day(time: float) -> float:
    days = time * (1.0 / DAY)
    return days - np.floor(days)


@kernel
def nearness(bins: Lanes, time: float, reach: float) -> Lanes:
    """Weights that fall from 1 at this time of day to 0 at `reach` bins from it."""
    distance = abs(bins - share_of_day(time) * len(bins))
    return maximum(1.0 - minimum(distance, len(bins) - distance) * (1.0 / reach), 0.0)
