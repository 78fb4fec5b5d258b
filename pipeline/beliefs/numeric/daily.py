"""Daily profiles: the level for each half hour, and the error and repeats for each 90 minutes.

    profile(bin) += (seen - profile(bin)) * weight / evidence(bin)

A reading's weight is shared between the two nearest bins. Evidence stops growing after a few days.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, maximum, minimum, totals
from ....simd.records import Record, cell, set_cell
from ..clock import DAY, nearness, share_of_day

# Tuned.
_MEMORY = 4.0  # days, so that a change of the clocks is soon learned
_LEAST_READINGS = 4.0  # a day's worth, in a part of a slow feed's day
_LEAST_WORTH = 0.005  # of a day's evidence for a half hour, in one reading
_PRIOR_READINGS = 2.0  # shrink a part's error and repeats toward the feed's usual ones
_LARGEST_ERROR = 8.0  # usual errors

HALF_HOURS = 48
PARTS = constant(np.arange(16) + 0.5)
TICKS = 4096.0  # evidence is stored as whole numbers of these to a day's worth


class Daily(Record, constants=[PARTS, TICKS]):
    level: Annotated[Lanes, HALF_HOURS]  # measured from the last value
    days: Annotated[Lanes, HALF_HOURS, np.uint16]  # the evidence for each level
    error: Annotated[Lanes, 16]  # relative to the feed's usual error
    stay: Annotated[Lanes, 16]
    readings: Annotated[Lanes, 16]


class HalfHours(NamedTuple):
    """The two half hours whose middles lie on either side of a time of day."""

    earlier: int
    later: int
    share: float  # of the way from the one to the other


class Hour(NamedTuple):
    """The profiles at one time of day."""

    level: float
    rise: float  # since the time of day of the last reading
    error: float
    stay: float
    half_hours: HalfHours
    parts: Lanes


@kernel
def _half_hours(time: float) -> HalfHours:
    place = share_of_day(time) * HALF_HOURS + 0.5
    passed = min(max(int(place), 0), HALF_HOURS)
    earlier, later = passed - 1 if passed else HALF_HOURS - 1, passed if passed < HALF_HOURS else 0
    return HalfHours(earlier, later, place - np.floor(place))


@kernel
def _level(state: Daily, half_hours: HalfHours) -> tuple[float, bool]:
    earlier, later, share = half_hours
    before, after = (1.0 - share) * cell(state, "days", earlier), share * cell(state, "days", later)
    level = before * cell(state, "level", earlier) + after * cell(state, "level", later)
    return level / (before + after + 0.01), before + after > 0.0


@kernel
def predict(state: Daily, time: float, gap: float, usual_stay: float) -> Hour:
    half_hours, parts = _half_hours(time), nearness(PARTS, time, 1.0)
    level, known = _level(state, half_hours)
    before, known_before = _level(state, _half_hours(time - gap))
    evidence = parts * state.readings
    sums = totals((evidence, evidence * state.error, evidence * state.stay, evidence))
    share = 1.0 / (sums[0] + _PRIOR_READINGS)
    return Hour(
        level,
        level - before if known & known_before else 0.0,
        (sums[1] + _PRIOR_READINGS) * share,
        (sums[2] + _PRIOR_READINGS * usual_stay) * share,
        half_hours,
        parts,
    )


@kernel
def _learn_level(state: Daily, half_hour: int, worth: float) -> None:
    """Draw a half hour's level toward the value just read, which is 0."""
    days = min(cell(state, "days", half_hour) + worth, _MEMORY * TICKS)
    level = cell(state, "level", half_hour)
    set_cell(state, "level", half_hour, level - worth / (days + 1e-9) * level)
    set_cell(state, "days", half_hour, np.rint(days))


@kernel
def learn(state: Daily, hour: Hour, move: float, error: float, pace: float) -> None:
    """`error` is relative to the feed's usual one, and counts only where the feed moved."""
    worth = TICKS * min(max(pace * (HALF_HOURS / DAY), _LEAST_WORTH), 1.0)
    earlier, later, share = hour.half_hours
    state.level -= move
    _learn_level(state, earlier, worth * (1.0 - share))
    _learn_level(state, later, worth * share)
    most = _MEMORY * max(DAY / len(PARTS) / pace, _LEAST_READINGS)
    state.readings = minimum(state.readings + hour.parts, most)
    gain = hour.parts / (state.readings + 1e-9)
    state.stay = maximum(state.stay + gain * ((move == 0.0) - state.stay), 1e-9)
    counted = min(error, _LARGEST_ERROR) if move != 0.0 else hour.error
    state.error += gain * (counted - state.error)
