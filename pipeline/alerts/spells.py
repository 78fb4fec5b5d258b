"""How long a spell may last before it is beyond belief, given the longest ones so far.

A spell is a silence, a run of one value, or a time spent ON. The limit is the largest of:

- four times the longest spell, though a lone giant counts for little more than itself;
- the third longest, times a factor that grows with the heaviness of the tail (Hill's estimator);
- 1.5% of the feed's life, up to thirty mean gaps, so that a few missed readings wake nobody.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ...simd.compiling import kernel
from ...simd.exponentials import log
from ...simd.lanes import Lanes, constant, maximum, minimum, push_front, total
from ...simd.records import Record, Small

KEPT = 8
MARGIN = 1.1  # no limit is below this many times the longest spell

_TAIL = constant(np.array([0, 0, 1, 1, 1, 1, 1, 0]) / 5)


class Spells(Record):
    longest: Annotated[Lanes, KEPT]  # descending
    count: Small  # up to 255


@kernel
def note(spells: Spells, length: float, elapsed: float) -> None:
    """Take in a spell that has ended, `elapsed` after the one before it did.

    A spell that towers over the rest was an outage, not a habit. It wears down as time passes,
    so that it does not blind the alert for good.
    """
    longest = spells.longest
    towering = 10.0 * longest[4]
    if 0.0 < towering < longest[0]:
        longest = minimum(longest, maximum(longest - 0.05 * elapsed, towering))
    spells.longest = maximum(longest, minimum(push_front(longest, 3e38), length))
    spells.count = min(spells.count + 1, 255)


@kernel
def limit(spells: Spells, life: float, pace: float, grain: float) -> float:
    """`life` is how long the feed had been heard when the spell began.

    Where lengths are whole numbers, 2 against 1 is no sign of a heavy tail: `grain` evens that out.
    """
    longest = spells.longest
    youth = 1.0 + 5.0 / (spells.count + 1)
    lone = max(2.0 * longest[1], MARGIN * longest[0], 0.3 * life)
    usual = min(4.0 * youth * longest[0], lone)
    if longest[KEPT - 1] > 0.0:
        heaviness = total(
            _TAIL * log(minimum((longest + grain) / (longest[KEPT - 1] + grain), 1e9))
        )
        tail = longest[2] * min(math.exp(14.0 * heaviness), 100.0)
        usual = max(usual, min(tail, max(0.25 * life, 100.0 * pace)))
    return max(usual, min(0.015 * life, 30.0 * pace))
