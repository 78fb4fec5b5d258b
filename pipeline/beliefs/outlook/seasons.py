"""The hypotheses that a feed repeats itself: daily, weekly, monthly, or with a period of its own.

Each takes the same stretch of earlier periods, a little early and a little late. The values at its
end, and the changes across it, carry both the level and the spread of that time of day.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ....simd.buffers import cells, set_cells, temporary
from ....simd.compiling import kernel, subroutine
from ....simd.lanes import Lanes, constant, floor, part, total, where
from ....simd.records import Record, cell, set_cell
from ..clock import DAY, WEEK
from .evidence import Hypothesis, Proposals, note_ratio, note_size, propose_sample
from .history import RINGS, STEPS
from .hypotheses import propose_changes
from .path import CHUNK, PLACES, SAMPLES, Look, Path, mean_size, reach, read

MONTH = 365.2425 / 12 * DAY

# Sixteen periods with four shifts each, in shares of a period. The week has 32 days with two.
_PERIODS = constant(np.arange(SAMPLES) // 4)
_SHIFTS = constant(np.tile([-3, -1, 1, 3], 16) / 192)
_WEIGHTS = constant(np.tile([0.4, 1, 1, 0.4], 16) * 0.5 ** (np.asarray(_PERIODS) / 5))
_DAYS = constant(np.arange(SAMPLES) // 2)
_DAY_SHIFTS = constant(np.tile([-600.0, 600.0], 32))
_DAY_WEIGHTS = constant(0.5 ** (np.asarray(_DAYS) / 21))
_SAME_WEEKDAY, _SAME_KIND, _OTHER_KIND = 1.0, 0.3, 0.01  # the kinds are workdays and weekends

_OUT_OF_STEP = constant(0.5 + 0.125 * (np.arange(SAMPLES) % 3 - 1))  # periods
_DETAIL = 12.0  # cells in a period, at least, unless the feed is slower
_LONGEST_CYCLE, _SEARCHED = 96, 3 * SAMPLES  # cells


class _Search(Record):
    values: Annotated[Lanes, _SEARCHED + 2 * SAMPLES]  # newest first
    mismatch: Annotated[Lanes, _LONGEST_CYCLE + 2]  # by lag


_new_search = temporary(_Search)


@subroutine
def propose_all(evidence: Proposals, path: Path, look: Look) -> None:
    _propose_periodic(evidence, Hypothesis.DAILY_LEVEL.value, path, look, DAY)
    _propose_weekly(evidence, path, look)
    _propose_periodic(evidence, Hypothesis.MONTHLY_LEVEL.value, path, look, MONTH)
    period, mismatch = find_cycle(path, look.age)
    _propose_periodic(evidence, Hypothesis.CYCLE_LEVEL.value, path, look, period)
    note_ratio(evidence, 2.0 * mismatch)
    note_ratio(evidence, math.log(period / look.age) / 2.0)
    note_ratio(evidence, math.log(look.age / DAY) / 4.0)


@subroutine
def _propose_periodic(
    evidence: Proposals, level: int, path: Path, look: Look, period: float
) -> None:
    ahead = look.time - look.last_time
    ends = (_PERIODS + _SHIFTS) * period + (np.ceil(ahead / period) * period - ahead)
    limit = reach(path, period / _DETAIL)
    _propose_pair(evidence, level, path, look, ends, _WEIGHTS, _WEIGHTS, limit)
    _describe(evidence, path, look.age, period, limit)


@kernel
def _propose_weekly(evidence: Proposals, path: Path, look: Look) -> None:
    """Four weeks hold few of each weekday, so days of the same kind count for something too."""
    ahead = look.time - look.last_time
    skipped = np.ceil(ahead / DAY)
    ends = _DAYS * DAY + _DAY_SHIFTS + (skipped * DAY - ahead)
    at_end = _DAY_WEIGHTS * _alike(look.time, _DAYS + skipped % 7)
    at_both = at_end * (0.1 + _alike(look.last_time, _DAYS + skipped % 7))
    level, limit = Hypothesis.WEEKLY_LEVEL.value, reach(path, DAY / _DETAIL)
    _propose_pair(evidence, level, path, look, ends, at_end, at_both, limit)
    _describe(evidence, path, look.age, WEEK, limit)


@kernel
def _alike(time: float, days_before: Lanes) -> Lanes:
    weekday = (np.floor(time / DAY) + 3.0) % 7.0  # from Monday, as 1970 began on a Thursday
    others = weekday - days_before
    others -= 7.0 * floor((others + 0.5) * (1.0 / 7.0))
    weekend = (others > 4.5) * 1.0
    by_kind = where(weekend == (weekday > 4.5) * 1.0, _SAME_KIND, _OTHER_KIND)
    return where(others == weekday, _SAME_WEEKDAY, by_kind)


@kernel
def _propose_pair(
    evidence: Proposals,
    level: int,
    path: Path,
    look: Look,
    ago: Lanes,
    level_weights: Lanes,
    change_weights: Lanes,
    limit: float,
) -> None:
    began = ago + (look.time - look.last_time)
    ends = read(path, where(ago <= limit, ago, -1.0))[1]
    origins = read(path, where(began <= limit, began, -1.0))[1]
    propose_sample(evidence, level, ends, level_weights, look.on_off)
    propose_changes(evidence, level + 1, origins, ends, change_weights, look.on_off)


@subroutine
def _describe(evidence: Proposals, path: Path, age: float, period: float, limit: float) -> None:
    """How well the period has lately foretold values, and changes over this age."""
    span = min(max(3.0 * period, 4.0 * age), limit - period)
    if span <= 0.0:
        for _ in range(3):
            note_size(evidence, math.nan)
        note_ratio(evidence, 0.0)
        return
    ago = PLACES * (span / SAMPLES)
    now = read(path, ago)[1]
    errors = now - read(path, ago + period)[1]
    earlier_errors = read(path, ago + age)[1] - read(path, ago + (age + period))[1]
    in_step = mean_size(errors, 1.0)
    out_of_step = mean_size(now - read(path, ago + _OUT_OF_STEP * period)[1], 1.0)
    note_size(evidence, in_step)
    note_size(evidence, mean_size(errors - earlier_errors, 1.0))
    note_size(evidence, errors[0])
    note_ratio(evidence, 3.0 * (out_of_step - in_step) / (out_of_step + in_step))


@subroutine
def find_cycle(path: Path, age: float) -> tuple[float, float]:
    """The lag at which the path best matches itself, and its mismatch over that of shorter lags."""
    ring = max(path.finest, 1)
    while ring + 1 < RINGS and STEPS[ring] * 48.0 < age:
        ring += 1
    search, step = _new_search(), STEPS[ring]
    for start in range(0, _SEARCHED + 2 * SAMPLES, SAMPLES):
        ago = (PLACES + start) * step + cell(path, "lags", ring)
        set_cells(search, "values", start, read(path, ago)[0])

    longest = int(min(_LONGEST_CYCLE, 0.5 * path.life / step))
    best, least, shorter = 0, 1.0, 0.0
    for lag in range(1, longest + 2):
        mismatch = _mismatch(search, lag, int(min(_SEARCHED, path.life / step + 1.0 - lag)))
        set_cell(search, "mismatch", lag, mismatch)
        # A multiple of the period matches as well as the period, so longer lags pay a little.
        relative = mismatch * (lag - 1) / shorter + 0.03 * math.sqrt(lag)
        if lag <= longest and relative < least + 0.2 * (best == 0):
            best, least = lag, relative
        shorter += mismatch if mismatch > 0.0 else 0.0
    if best == 0:
        return 12.0 * step, 1.2
    before, after = cell(search, "mismatch", best - 1), cell(search, "mismatch", best + 1)
    shift = 0.5 * (before - after) / (max(before, after) - cell(search, "mismatch", best))
    return (best + (shift if abs(shift) <= 0.5 else 0.0)) * step, least


@kernel
def _mismatch(search: _Search, lag: int, pairs: int) -> float:
    """At least so many pairs are compared. Any beyond them reach before the path's start."""
    sums = counts = part(PLACES, 0, CHUNK) * 0.0
    for start in range(0, pairs, CHUNK):
        apart = cells(search, "values", start, CHUNK) - cells(search, "values", start + lag, CHUNK)
        known = apart == apart
        sums, counts = sums + where(known, abs(apart), 0.0), counts + where(known, 1.0, 0.0)
    return total(sums) / total(counts) if total(counts) >= 12.0 else math.nan
