"""A time zone as a yearly rule, small enough for a feed's row, and the local clock by that rule.

Each change of the clocks is the first given time of the week from some day of the year on, as in
"the last Sunday of March at 01:00 UTC". Today's rule is applied to every year.
"""

from __future__ import annotations

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from ...simd.compiling import kernel
from ...simd.records import Record, Single
from .clock import DAY, WEEK

# Years start on 1 March, so that leap days come last. They are right from 1901 to 2099.
_MARCH_1968, _YEAR = -671 * DAY, 365.25 * DAY
_YEARS = range(2040, 2052)  # past any table's one-off changes, and enough to show every weekday


class ClockChange(Record):
    earliest: float  # seconds after the start of 1 March
    time_of_week: Single


class Zone(Record):
    """All zeros is UTC."""

    offset: Single  # seconds ahead of UTC at the start of March
    other_offset: Single  # between the two changes; the same if there are none
    first: ClockChange
    second: ClockChange


@kernel
def local_time(zone: Zone, time: float) -> float:
    if zone.offset == zone.other_offset:
        return time + zone.offset
    year = np.floor((time - _MARCH_1968) / _YEAR)
    march = _MARCH_1968 + np.floor(year * (_YEAR / DAY)) * DAY
    between = _time_of(zone.first, march) <= time < _time_of(zone.second, march)
    return time + (zone.other_offset if between else zone.offset)


@kernel
def _time_of(change: ClockChange, march: float) -> float:
    weeks = np.ceil((march + change.earliest - change.time_of_week) / WEEK)
    return weeks * WEEK + change.time_of_week


@cache
def zone_rule(name: str | None) -> tuple[object, ...]:
    """The fields of `Zone`. One whose changes follow no such rule keeps its usual offset."""
    zone = ZoneInfo(name or "UTC")

    def offset(time: float) -> float:
        ahead = datetime.fromtimestamp(time, zone).utcoffset()
        return ahead.total_seconds() if ahead else 0.0

    def change_after(time: float) -> float:
        """To the quarter hour, within a week."""
        return next(t for t in np.arange(time, time + 2 * WEEK, 900.0) if offset(t) != offset(time))

    marches = np.array([datetime(year, 3, 1, tzinfo=UTC).timestamp() for year in _YEARS])
    weeks = marches[:, None] + WEEK * np.arange(53)
    offsets = np.vectorize(offset)(weeks)
    changed = np.diff(offsets) != 0
    if (changed.sum(axis=1) == 2).all():
        changes = np.vectorize(change_after)(weeks[:, :-1][changed]).reshape(-1, 2)
        if not np.ptp(changes % WEEK, axis=0).any() and np.ptp(changes.T - marches, 1).max() < WEEK:
            rules = zip((changes.T - marches).min(axis=1), changes[0] % WEEK, strict=True)
            return offsets[0, 0], offset(changes[0, 0]), *rules
    usual = np.median(offsets)
    return usual, usual, (0.0, 0.0), (0.0, 0.0)
