"""How long a silence, a run of one value or a time spent ON may last, given the longest so far.

The limit is the largest of:

- four times the longest, though one that is far longer than the rest barely raises the limit;
- the third longest, times a factor that grows with the heaviness of the tail (Hill's estimator),
  up to ten times the longest;
- 1.5% of the feed's life, up to thirty mean gaps, so that a few missed readings wake nobody.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ...simd.compiling import kernel, subroutine
from ...simd.exponentials import log
from ...simd.lanes import Lanes, constant, maximum, minimum, push_front, total
from ...simd.records import Record, Small

KEPT = 8
MARGIN = 1.1  # no limit is below this many times the longest

_TAIL = constant(np.array([0, 0, 1, 1, 1, 1, 1, 0]) / 5)


class Durations(Record):
    longest: Annotated[Lanes, KEPT]  # descending
    count: Small  # up to 255


@kernel
def note(durations: Durations, length: float, elapsed: float) -> None:
    """Take in a duration that has ended, `elapsed` after the one before it did.

    One that is ten times the fifth longest was an outage. It shrinks as time passes,
    so that it does not blind the alert for good.
    """
    longest = durations.longest
    outage = 10.0 * longest[4]
    if 0.0 < outage < longest[0]:
        longest = minimum(longest, maximum(longest - 0.05 * elapsed, outage))
    durations.longest = maximum(longest, minimum(push_front(longest, 3e38), length))
    durations.count = min(durations.count + 1, 255)


@subroutine
def limit(durations: Durations, life: float, pace: float, grain: float) -> float:
    """`life` is how long the feed had been heard when the present one began.

    Where lengths are whole numbers, 2 against 1 is no sign of a heavy tail: `grain` evens that out.
    """
    longest = durations.longest
    youth = 1.0 + 5.0 / (durations.count + 1)
    lone = max(2.0 * longest[1], MARGIN * longest[0], 0.3 * life)
    usual = min(4.0 * youth * longest[0], lone)
    if longest[KEPT - 1] > 0.0:
        heaviness = total(
            _TAIL * log(minimum((longest + grain) / (longest[KEPT - 1] + grain), 1e9))
        )
        tail = min(longest[2] * min(math.exp(14.0 * heaviness), 100.0), 10.0 * longest[0])
        usual = max(usual, min(tail, max(0.25 * life, 100.0 * pace)))
    return max(usual, min(0.015 * life, 30.0 * pace))
