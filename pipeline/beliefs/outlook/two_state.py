"""An on/off feed as a two-state Markov chain, whose hazards depend on the hour of the day.

    p' = p + (1 - p) * leave[hour] - p * come_back[hour]

where p is the chance of being in the other state than the last reading's.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ....simd.buffers import cells, gather, temporary
from ....simd.compiling import kernel, subroutine
from ....simd.lanes import Lanes, constant, maximum, total, where
from ....simd.records import Record, cell
from .history import STEPS
from .path import Look, Path

_HOURLY = STEPS.tolist().index(3600.0)
_HOURS, _WIDTH, _DAYS = 24, 32, 28
_IS_HOUR = constant(np.arange(_WIDTH) < _HOURS, np.bool_)
_BEFORE, _AFTER = (constant((np.arange(_WIDTH) + by) % _HOURS) for by in (-1, 1))
_NEIGHBOUR = 0.5  # the weight of the hours on either side
_PRIOR_HOURS = 2.0  # at the hazard of the whole day, that each hour starts with
_SETTLED = 14 * _HOURS  # longer ages are shortened by whole days


class _Hourly(Record):
    values: Annotated[Lanes, _WIDTH]


_new_hourly = temporary(_Hourly)


@subroutine
def chance_of_flip(path: Path, look: Look) -> tuple[float, float]:
    """The chance, and the days of history that it rests on."""
    if path.finest > _HOURLY:
        return 0.0, 0.0
    newest = int(cell(path, "newest", _HOURLY))
    left = returned = here = away = _BEFORE * 0.0
    for day in range(1, _DAYS + 1):
        before = abs(cells(path, "values", newest - day * _HOURS, _WIDTH))
        rise = abs(cells(path, "values", newest - day * _HOURS + 1, _WIDTH)) - before
        known = (rise == rise) & _IS_HOUR
        left += where(known, maximum(rise, 0.0), 0.0)
        returned += where(known, maximum(-rise, 0.0), 0.0)
        here, away = here + where(known, 1.0 - before, 0.0), away + where(known, before, 0.0)
    leave, come_back = _new_hourly(), _new_hourly()
    leave.values, come_back.values = _hazards(left, here), _hazards(returned, away)

    start = cell(path, "lags", _HOURLY) / STEPS[_HOURLY]
    hours = look.age / STEPS[_HOURLY]
    end = start + (hours if hours < _SETTLED else _SETTLED + hours % _HOURS)
    chance = 0.0
    for hour in range(math.floor(start), math.ceil(end)):
        leaving = (1.0 - chance) * cell(leave, "values", hour % _HOURS)
        change = leaving - chance * cell(come_back, "values", hour % _HOURS)
        chance += change * (min(hour + 1.0, end) - max(hour, start))
    return min(max(chance, 0.0), 1.0), total(here + away) / _HOURS


@kernel
def _hazards(flips: Lanes, hours: Lanes) -> Lanes:
    usual = (total(flips) + 0.1) / (total(hours) + 1.0)
    return (_smoothed(flips) + _PRIOR_HOURS * usual) / (_smoothed(hours) + _PRIOR_HOURS)


@subroutine
def _smoothed(counts: Lanes) -> Lanes:
    hourly = _new_hourly()
    hourly.values = counts
    neighbours = gather(hourly, "values", _BEFORE) + gather(hourly, "values", _AFTER)
    return counts + _NEIGHBOUR * neighbours
