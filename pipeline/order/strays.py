"""Drop the few wrongly dated rows that sorting has put at either end of a history."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..readings import EARLIEST_TIME, LATEST_TIME, Batch, Outcome
from .insertion import YEAR

Floats = NDArray[np.float64]

CLOCK_UNSET = 980_985_600.0  # February 2001: a clock that was never set starts before it
MOST_STRAYS = 10_000  # at each end
RARE = 20  # rows for each stray, at the least, unless there are only two or three
APART = 10.0  # times the longest gap among the other rows
FAR = 5 * YEAR
DAY = 86400.0


def without_strays(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same rows, in time order as they came. Strays lose their time, and get a reason."""
    return _without_first(_without_last(batches, time.time()))


class Period(NamedTuple):
    """The first and last times of a history, without its strays."""

    start: float
    end: float

    def without_strays(self, batch: Batch) -> Batch:
        """For any part of that history."""
        batch = _dropping(batch, batch.times < self.start, Outcome.BAD_TIME)
        return _dropping(batch, batch.times > self.end, Outcome.FUTURE)


def may_have_strays(first: float, last: float) -> bool:
    return first < CLOCK_UNSET or last > time.time() + DAY


def period_of(times: Floats) -> Period:
    """From a history's times in order, which may have been `thinned`."""
    [kept] = without_strays([Batch.of([], np.zeros(len(times)), times, times)])
    return Period(float(np.nanmin(kept.times)), float(np.nanmax(kept.times)))


def thinned(times: Floats) -> Floats:
    """In order, the times that tell strays: those near either end, and around any long gap."""
    times = np.sort(times[~np.isnan(times)])
    kept = np.zeros(len(times), np.bool_)
    kept[: RARE * MOST_STRAYS] = kept[-MOST_STRAYS - 1 :] = True
    steps = np.flatnonzero(np.diff(times // (DAY / APART)))  # a shorter gap decides nothing
    kept[steps] = kept[steps + 1] = True
    return times[kept]


def _without_first(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Rows from a clock that was never set, years before the rest, are `bad_time`."""
    held, times, enough = list[Batch](), np.empty(0), RARE * MOST_STRAYS
    for batch in batches:
        held.append(batch)
        times = np.r_[times, _times(batch)[: enough - len(times)]]
        if len(times) == enough or (len(times) and times[0] >= CLOCK_UNSET):
            break
    gaps = np.diff(times)
    longest_after = np.r_[np.maximum.accumulate(gaps[::-1])[::-1][1:], 0.0][: len(gaps)]
    apart = (gaps > np.maximum(FAR, APART * longest_after)) & (times[:-1] < CLOCK_UNSET)
    if len(found := np.flatnonzero(apart[: _few(len(times))])):
        last = times[found[-1]]
        held = [_dropping(batch, batch.times <= last, Outcome.BAD_TIME) for batch in held]
    return chain(held, batches)


def _without_last(batches: Iterable[Batch], now: float) -> Iterator[Batch]:
    """Rows that are ahead of the clock, and far after the rest, are `future`.

    They are held back until more have followed than could be strays.
    """
    held: list[Batch] = []
    seen, last, longest = 0, math.nan, 0.0
    strays, first_stray = 0, math.inf
    for batch in batches:
        times = _times(batch)
        gaps = np.diff(times, prepend=times[:1] if math.isnan(last) else last)
        if len(times) and times[0] - gaps[0] < CLOCK_UNSET:
            gaps[times - gaps < CLOCK_UNSET] = 0.0  # strays at the start must not hide these
        if strays:
            strays += len(times)
        if len(times) and times[-1] > now and not 0 < strays <= MOST_STRAYS:
            longest_before = np.maximum.accumulate(np.r_[longest, gaps[:-1]])
            least = np.maximum(np.where(times - gaps <= now, DAY, FAR), APART * longest_before)
            found = np.flatnonzero((gaps > least) & (times > now + DAY))
            found = found[len(times) - found <= MOST_STRAYS]
            yield from held
            held, strays = [], len(times) - found.item(0) if len(found) else 0
            first_stray = times[found[0]] if strays else math.inf
        if len(times):
            seen, last, longest = seen + len(times), times[-1], max(longest, gaps.max())
        if strays:
            held.append(batch)
        else:
            yield batch
    if strays > _few(seen):
        first_stray = math.inf
    yield from (_dropping(batch, batch.times >= first_stray, Outcome.FUTURE) for batch in held)


def _few(rows: int) -> int:
    """How many of so many rows may be strays."""
    return max(rows // RARE, min(rows // 4, 3))


def _times(batch: Batch) -> Floats:
    timed = (batch.times >= EARLIEST_TIME) & (batch.times <= LATEST_TIME)
    return batch.times if timed.all() else batch.times[timed]


def _dropping(batch: Batch, rows: NDArray[np.bool_], reason: Outcome) -> Batch:
    outcomes = batch.outcomes.copy()
    outcomes[rows & (outcomes == Outcome.ACCEPTED) & (batch.times <= LATEST_TIME)] = reason
    return replace(batch, times=np.where(rows, math.nan, batch.times), outcomes=outcomes)
