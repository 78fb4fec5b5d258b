"""The cadence adapter: a feed's pace, and the bounded zero-order hold that follows a reading.

The hold is a function of the time asked for. Nothing ticks, so a 13-day silence costs what a
1-second one does, and a held value can never be taken for a reading.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import kernel
from ...simd.lanes import Lanes, constant, count, maximum, pack, part, single
from ...simd.records import Record, Short, Single

HOLD_LEVEL = 0.95  # the quantile of the gaps that is a long gap
GAP_SPAN = 1000  # about how many gaps the learned pace rests on
_SHORT_LEVEL, _USUAL_LEVEL = 0.1, 0.75  # the quantiles that are a short and a usual gap
_SHORTEST = 16.0  # a short gap is at least the mean gap over this
_SLOWEST, _SETTLED = 4.0, 20  # the pace is at most so many long gaps, after so many gaps
_EDGES = 2.0 ** np.arange(-1, 22)
_OCTAVES = constant([*_EDGES, *[3e38] * 9])
_KEPT = 24  # octaves are stored. The rest pad the vector, since one of 24 lanes is slow.
_ALL = constant(np.ones(8))


class Cadence(Record, permanent=True, constants=[_OCTAVES]):
    shorter: Annotated[Lanes, _KEPT]  # the share of gaps up to each of _OCTAVES
    last_time: float
    gaps: Short  # zero gaps are bursts, and say nothing of the pace
    longest: float
    declared_hold: float  # NaN unless declared
    pace: Single  # the mean gap, short of outages


@kernel
def _shorter(cadence: Cadence) -> Lanes:
    return pack((cadence.shorter, _ALL))


@kernel
def note_gap(cadence: Cadence, gap: float) -> None:
    if gap == 0.0:
        return
    cadence.gaps = min(cadence.gaps + 1, GAP_SPAN)
    share = 1.0 / cadence.gaps
    shorter = _shorter(cadence)
    shorter = maximum(shorter + share * (single(gap <= _OCTAVES) - shorter), 1e-9)
    cadence.shorter = part(shorter, 0, _KEPT)  # 1e-9 keeps out subnormal numbers, which are slow
    cadence.longest = max(cadence.longest, gap)
    pace = cadence.pace + share * (gap - cadence.pace)
    if cadence.gaps > _SETTLED:  # one outage, or one wrong date, must not set the pace for good
        pace = min(pace, _SLOWEST * _long_gap(shorter, cadence.longest))
    cadence.pace = max(pace, 1e-9)


@kernel
def log_gap_at(cadence: Cadence, level: float) -> float:
    """The log of a quantile of the gaps, which are taken to spread evenly over each octave."""
    shorter = _shorter(cadence)
    octave = max(count(shorter < level), 1) - 1
    share = (level - shorter[octave]) / max(shorter[octave + 1] - shorter[octave], 1e-9)
    return math.log(_OCTAVES[0]) + math.log(2.0) * (octave + max(share, 0.0))


@kernel
def hold(cadence: Cadence) -> float:
    return long_gap(cadence) if math.isnan(cadence.declared_hold) else cadence.declared_hold


@kernel
def long_gap(cadence: Cadence) -> float:
    """The 95th percentile of the gaps, rounded up to a power of two seconds.

    It is never longer than the longest gap so far, so it is 0 after a feed's first reading.
    """
    return _long_gap(_shorter(cadence), cadence.longest)


@kernel
def short_gap(cadence: Cadence) -> float:
    """The 10th percentile of the gaps, rounded up like `long_gap`, and at most the mean gap.

    Bursts do not take it under a sixteenth of the mean gap.
    """
    short = float(_OCTAVES[count(_shorter(cadence) < _SHORT_LEVEL)])
    return min(max(short, cadence.pace / _SHORTEST), cadence.pace)


@kernel
def usual_gap(cadence: Cadence) -> float:
    """The mean gap, or the upper quartile rounded up, where nights or outages make that shorter."""
    return min(float(_OCTAVES[count(_shorter(cadence) < _USUAL_LEVEL)]), cadence.pace)


@kernel
def share_within(cadence: Cadence, seconds: float) -> float:
    """The share of the gaps that are no longer, spread evenly over each octave."""
    shorter, octave = _shorter(cadence), min(count(seconds > _OCTAVES), _KEPT - 1)
    if octave == 0:
        return shorter[0] * seconds / _OCTAVES[0]
    beyond = min(seconds / _OCTAVES[octave - 1] - 1.0, 1.0)
    return shorter[octave - 1] + beyond * (shorter[octave] - shorter[octave - 1])  # pyright: ignore


def are_overdue(cadences: NDArray[np.void], now: float) -> NDArray[np.bool_]:
    """Whether each reports steadily, and has been silent for longer than 99% of its gaps."""
    ages, rows = now - cadences["last_time"], np.arange(len(cadences))

    def share_under(gaps: NDArray[np.floating]) -> NDArray[np.float32]:
        return cadences["shorter"][rows, np.maximum(np.searchsorted(_EDGES, gaps) - 1, 0)]

    steady = (cadences["gaps"] >= _SETTLED) & (share_under(cadences["pace"] / 2) < 0.5)
    return steady & ((share_under(ages) > 0.99) | (ages > 1.25 * cadences["longest"]))


@kernel
def _long_gap(shorter: Lanes, longest: float) -> float:
    return min(float(_OCTAVES[count(shorter < HOLD_LEVEL)]), longest)
