"""How long a silence may last, from the longest gaps of the last few weeks.

A silence that the feed has had three times is a habit, and one or two are outages. So the limit
rests on the third longest gap. It is where a log-normal law through that gap and the median one
leaves a tail of one gap in `BETWEEN_FALSE_ALARMS`:

    limit = median * (third longest / median) ^ (z(tail) / z(2.6 / gaps))

where z(p) is what a normal number exceeds with chance p. Gaps with a lighter tail, such as a
Poisson process's, pass it less often than that.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ...simd.compiling import kernel, subroutine
from ...simd.lanes import Lanes, constant, count, maximum, minimum, push_back, push_front, where
from ...simd.records import Record, Short, Small, cell
from ..beliefs.cadence import Cadence, log_gap_at
from ..beliefs.clock import DAY
from .durations import KEPT, Durations

BETWEEN_FALSE_ALARMS = 730 * DAY
HABIT = 2  # the place of the third longest

# A gap is forgotten after this many periods. Each lasts a week, or longer if it has few gaps.
_PERIODS, _PERIOD_GAPS = 4, 200
_WEEK = 7 * DAY
_FEWEST_MISSED = 3.5  # usual gaps, so that two readings may be lost in a row
_HICCUP, _HICCUP_OF_LIFE = 120.0, 0.015  # seconds that any network may lose, and less when young
_MOST_BEYOND_A_DAY = 3.0  # times the third longest; bursts make the median too short to go by
_YOUNG_GAPS = 30.0  # with this many, that factor is doubled
_MOST_MISSED = 100.0  # mean gaps that the tail may allow beyond a week
_DOUBT = 10.0  # with this many gaps the exponent is doubled, as so few show the tail poorly
_ALIKE = 1.3  # gaps within this ratio of each other come from a clock, and have no tail

_PLACES = constant(np.arange(KEPT), np.uint8)


class GapAges(Record):
    ages: Annotated[Lanes, KEPT, np.uint8]  # in periods, for each of the longest gaps
    week: Short  # in which this period began
    gaps: Small  # in this period, up to _PERIOD_GAPS


@kernel
def note(gaps: Durations, state: GapAges, gap: float, time: float) -> None:
    longest = gaps.longest
    if gap >= longest[KEPT - 1]:
        place, ages = count(longest > gap), state.ages
        state.ages = where(place > _PLACES, ages, where(place == _PLACES, 0, push_front(ages, 0)))
        gaps.longest = maximum(longest, minimum(push_front(longest, 3e38), gap))
    gaps.count = min(gaps.count + 1, 255)
    state.gaps = min(state.gaps + 1, _PERIOD_GAPS)
    week = math.floor(time * (1.0 / _WEEK)) & 0xFFFF
    if state.gaps == _PERIOD_GAPS and week != state.week:
        state.week, state.gaps, state.ages = week, 0, state.ages + 1
        _forget(gaps, state)


@subroutine
def _forget(gaps: Durations, state: GapAges) -> None:
    """A gap a little under the shortest fills each free place, until a real one takes it."""
    filler = 0.8 * gaps.longest[KEPT - 1]
    for place in range(KEPT - 1, -1, -1):
        if cell(state, "ages", place) > _PERIODS:
            gaps.longest = where(place > _PLACES, gaps.longest, push_back(gaps.longest, filler))
            state.ages = where(place > _PLACES, state.ages, push_back(state.ages, 0))


@kernel
def median(gaps: Durations, cadence: Cadence) -> float:
    return min(math.exp(log_gap_at(cadence, 0.5)), gaps.longest[HABIT])


@kernel
def _deviations(odds: float) -> float:
    """What a normal number exceeds once in `odds` draws, to about 0.1 for odds of 7 to 1e10."""
    return 1.08 * math.sqrt(2.0 * math.log(odds)) - 0.95


@kernel
def limit(gaps: Durations, cadence: Cadence, life: float) -> float:
    """It takes at least eight gaps."""
    habit, pace, middle = float(gaps.longest[HABIT]), cadence.pace, median(gaps, cadence)
    least = max(
        2.0 * habit, _FEWEST_MISSED * min(pace, habit), min(_HICCUP_OF_LIFE * life, _HICCUP)
    )
    if gaps.longest[0] < _ALIKE * gaps.longest[KEPT - 1] and habit < 2.5 * pace:
        return least
    kept = max(min(life, _PERIODS * _WEEK) / pace, min(cadence.gaps, _PERIODS * _PERIOD_GAPS))
    odds = max(BETWEEN_FALSE_ALARMS / pace, 30.0 * kept)
    power = (1.0 + _DOUBT / kept) * _deviations(odds) / _deviations(max(kept / 2.6, 4.0))
    tail = middle * (habit / middle) ** power
    most = max(_MOST_BEYOND_A_DAY * (1.0 + _YOUNG_GAPS / cadence.gaps) * habit, DAY)
    return max(least, min(tail, most, max(_WEEK, _MOST_MISSED * pace)))
