"""How long a silence may last, if the feed's gaps are log-normal.

Such gaps break their record many times over with nothing wrong, and the longest few are too noisy
to show that. The spread of log gaps is read off three stretches: below the median, above it, and
out to the third longest. The least counts, so that bursts or quiet nights raise no limit.
"""

from __future__ import annotations

import math

from ...simd.compiling import kernel
from ..beliefs.cadence import Cadence, log_gap_at

_LIVES = 2500.0  # the limit is passed once in so many lives as long as the feed's so far
_SLACK = 1.3  # for the chance differences between stretches


@kernel
def _deviations(odds: float) -> float:
    """What a normal number exceeds once in `odds` draws, to about 0.1 for odds of 7 to 1e10."""
    return 1.08 * math.sqrt(2.0 * math.log(odds)) - 0.95


@kernel
def limit(cadence: Cadence, third_longest: float, life: float) -> float:
    """It takes at least 19 gaps."""
    gaps, median = max(life / cadence.pace, cadence.gaps), log_gap_at(cadence, 0.5)
    body = min(median - log_gap_at(cadence, 0.16), log_gap_at(cadence, 0.84) - median)
    tail = (math.log(third_longest) - median) / _deviations(gaps / 2.6)
    youth = 1.0 + 6.0 / gaps
    return math.exp(median + youth * _deviations(_LIVES * gaps) * min(_SLACK * body, tail))
