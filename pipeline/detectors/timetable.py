"""The hours of the week in which a feed is due: those in which it was heard a week ago.

A feed that keeps working hours has long gaps every night, so their length says little. What
counts is how many due hours pass in silence. If it misses a share r of its due hours, then k in a
row have the chance r^k, and the limit is the k at which that is 1 / ODDS. Absences come in runs,
so the limit is also twice the most that it has lately missed in a row.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ...simd.compiling import kernel, subroutine
from ...simd.lanes import Lanes
from ...simd.records import Record, Single, cell, set_cell

HOUR, HOURS = 3600.0, 168
ODDS = 1e5  # due hours; eleven years for a feed that is always due

_KEPT, _MOST_KEPT = 0.995, 0.998  # of the counts and of the record, at each due hour


class Timetable(Record):
    heard: Annotated[Lanes, HOURS // 8, np.uint8]  # a bit for each hour of the week
    due: Single
    missed: Single
    most_missed: Single


@kernel
def _is_due(state: Timetable, hour: int) -> bool:
    hour %= HOURS
    return int(cell(state, "heard", hour >> 3)) >> (hour & 7) & 1 == 1


@kernel
def _mark(state: Timetable, hour: int, heard: bool) -> None:
    hour %= HOURS
    others = int(cell(state, "heard", hour >> 3)) & ~(1 << (hour & 7))
    set_cell(state, "heard", hour >> 3, others | int(heard) << (hour & 7))


@kernel
def _hour(time: float) -> int:
    return math.floor(time * (1.0 / HOUR))


@kernel
def _limit(state: Timetable, fewest: float) -> float:
    share = (state.missed + 1.0) / (state.due + 2.0)
    return max(math.log(ODDS) / -math.log(share), 2.0 * state.most_missed, fewest)


@kernel
def missed(state: Timetable, last: float, time: float) -> int:
    """The due hours that lie wholly between these times, up to a week's."""
    hours, first = 0, _hour(last) + 1
    for hour in range(first, min(_hour(time), first + HOURS)):
        hours += _is_due(state, hour)
    return hours


@subroutine
def deadline(state: Timetable, last: float, until: float, fewest: float) -> float:
    """The end of the hour in which a silence passes its limit, or infinity if not by `until`."""
    left, first = _limit(state, fewest), _hour(last) + 1
    for hour in range(first, min(_hour(until), first + HOURS)):
        left -= _is_due(state, hour)
        if left <= 0.0:
            return (hour + 1) * HOUR
    return math.inf


@kernel
def note(state: Timetable, last: float, time: float, fewest: float) -> None:
    """Take in a reading at `time`, after one at `last`."""
    if _hour(time) > _hour(last):
        _note_hours(state, last, time, fewest)


@kernel
def _note_hours(state: Timetable, last: float, time: float, fewest: float) -> None:
    first, now = _hour(last) + 1, _hour(time)
    hours = float(missed(state, last, time))
    if hours > fewest:  # an outage counts for no more than the limit that it passed
        hours = min(hours, _limit(state, fewest))
    if hours > 0.0 or _is_due(state, now):
        state.missed = max(_KEPT * state.missed + hours, 1e-9)
        state.due = _KEPT * state.due + hours + _is_due(state, now)
        state.most_missed = max(_MOST_KEPT * state.most_missed, hours, 1e-9)
    for hour in range(first, min(now, first + HOURS)):
        _mark(state, hour, False)
    _mark(state, now, True)
