"""How much faster than usual a feed spends on each day of the week, and at each time of day.

    factor(t) = (1 + w_day g(day of t)) * (1 + w_hour g(hours of t))

Each g is the mean relative excess of spending in its bin. Each w is the share of the variance among
those means that noise does not explain, so a feed with no pattern has a factor near 1.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, clip, constant, floor, maximum, part, total, where
from ....simd.records import Record
from ..clock import DAY, WEEK

PART_OF_DAY = DAY / 8
_MEMORY = 8 * WEEK
_LEAST_FACTOR, _MOST_FACTOR = 0.02, 8.0
_TICKS = 8000.0  # a factor is stored in whole numbers of these
_SHORTEST = 60.0  # seconds; single precision cannot place a shorter span within a week

# Seven days and a lane of padding, and then eight parts of a day.
_IS_DAY = constant(np.arange(16) < 8, np.bool_)
_WIDTHS = constant([*[DAY] * 7, 0.0, *[PART_OF_DAY] * 8])
_PERIODS = constant([*[WEEK] * 8, *[DAY] * 8])
_STARTS = constant([*np.arange(8) * DAY, *np.arange(8) * PART_OF_DAY])


class Calendar(Record, constants=[_WIDTHS, _TICKS]):
    factors: Annotated[Lanes, 16, np.uint16]


@kernel
def start(state: Calendar) -> None:
    state.factors = _WIDTHS * 0.0 + _TICKS


@kernel
def _seconds_until(place: float) -> Lanes:
    """That each bin has had, from the start of a week."""
    laps = floor(place / _PERIODS)
    return laps * _WIDTHS + clip(place - laps * _PERIODS - _STARTS, 0.0, _WIDTHS)


@kernel
def shares(since: float, seconds: float) -> Lanes:
    """Of a span, in each bin. The days add up to 1, and so do the parts of a day."""
    place, span = since - np.floor(since / WEEK) * WEEK, max(seconds, _SHORTEST)
    spent = _seconds_until(place + span) - _seconds_until(place)
    return spent / where(_IS_DAY, total(part(spent, 0, 8)), total(part(spent, 8, 16)))


@kernel
def factor(factors: Lanes, shares: Lanes) -> float:
    weighed = factors * shares
    return total(part(weighed, 0, 8)) * total(part(weighed, 8, 16))


@kernel
def believed(state: Calendar, observed: float, by_day: float, by_part: float) -> Lanes:
    """The factors. `by_day` and `by_part` are the dispersion of spending over such a bin."""
    seen = state.factors * (1.0 / _TICKS)
    days, parts = total(part(seen, 0, 8)) - seen[7], total(part(seen, 8, 16))
    excess = where(_WIDTHS > 0.0, seen / where(_IS_DAY, days / 7.0, parts / 8.0) - 1.0, 0.0)
    squares, span = excess * excess, min(observed, 2.0 * _MEMORY) + 1.0
    day_noise, part_noise = 7.0 * 7.0 * by_day / span, 8.0 * 8.0 * by_part / span
    day_trust = 1.0 - day_noise / (total(part(squares, 0, 8)) + 1e-9) if observed > WEEK else 0.0
    part_trust = 1.0 - part_noise / (total(part(squares, 8, 16)) + 1e-9) if observed > DAY else 0.0
    trust = clip(where(_IS_DAY, day_trust, part_trust), 0.0, 1.0)
    return maximum(1.0 + trust * excess, _LEAST_FACTOR)


@kernel
def learn(
    state: Calendar, shares: Lanes, gap: float, worth: float, observed: float, dither: float
) -> None:
    """The spending in this gap would have taken `worth` seconds at the usual rate.

    One reading may move a factor by less than a tick, so `dither`, in [0, 1), does the rounding.
    """
    seen = state.factors * (1.0 / _TICKS)
    exposure = maximum(min(observed, _MEMORY) / _PERIODS, 1.0) * _WIDTHS + shares * gap + 1.0
    seen = clip(seen + shares * (worth - gap * seen) / exposure, _LEAST_FACTOR, _MOST_FACTOR)
    state.factors = floor(seen * _TICKS + dither)
