"""Analogues: the next move is one of the last 64, most likely one made in a similar situation.

    P(move j again) ∝ exp(-sum over k of a_k d_kj)

Each d_k is a distance in [0, 1] between then and now, such as in the value or the time of day. This
finds what no smooth model can: a sensor that flickers between two values, or a standing order.
The attention a is learned from the slope of log sum(P(j) K(move - move j)), for a kernel K. That is
a score with a fixed curvature of 1, and not a true likelihood.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ....scoring.distribution import KNOTS
from ....scoring.persistence import MOVES_KEPT, PLACES, RANKS, Persistence, ranked_moves
from ....simd.compiling import kernel
from ....simd.exponentials import exp
from ....simd.lanes import (
    Lanes,
    clip,
    constant,
    count,
    cumulative,
    every,
    largest,
    maximum,
    minimum,
    pack,
    push_back,
    push_front,
    single,
    smallest,
    totals,
    where,
)
from ....simd.lookup import last_at_most, take
from ....simd.records import Record
from ..clock import DAY, share_of_day
from ..weighing import TINY, Regression, coefficient_priors, regress

# Tuned. The prior on how much each distance counts, as (mean, variance).
_MEANS, _VARIANCES = coefficient_priors(
    recency=(1.0, 3.0), move_before=(1.5, 3.0), value=(1.5, 3.0), date=(2.0, 3.0),
    hour=(0.5, 3.0), gap=(0.5, 3.0), cycle=(1.0, 3.0), trackers=(0.5, 3.0),
)  # fmt: skip
_DRIFT, _MOST_ATTENTION = 0.0003, 7.0
# The differences at which a distance is a half.
_HALF_RECENCY, _HALF_DATE, _HALF_HOUR, _HALF_GAP = 16.0, 1.0, 5.0, 9.0  # moves, and then marks
_HALF_MOVE, _HALF_OUTCOME = 0.5, 0.2  # mean moves
_HALF_CYCLE = 0.03  # the posterior of a period
_SAME_MONTH = 16  # days within which a date is no earlier month's
_KERNEL_FLOOR = 0.003

_MARKS_PER_OCTAVE = 6.0
_SHORTEST_GAP = 2.0**-10
_NO_PERIODS = constant(np.zeros(MOVES_KEPT // 2))
_FOURS = constant(np.arange(0, MOVES_KEPT, 4))

Marks = Annotated[Lanes, MOVES_KEPT, np.uint8]


class Analogues(Record, constants=[_MARKS_PER_OCTAVE, _SHORTEST_GAP]):
    """The situation of each kept move, newest first."""

    gaps: Marks
    hours: Marks
    dates: Marks
    attention: Regression


class Situation(NamedTuple):
    gap: int  # on a logarithmic scale
    hour: int  # in 256ths of a day
    date: int  # 32 times the month, modulo 8, plus the day


class Similarity(NamedTuple):
    weights: Lanes  # in proportion
    distances: tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]


@kernel
def start(state: Analogues) -> None:
    state.attention.mean, state.attention.variance = _MEANS, _VARIANCES


@kernel
def _date(time: float) -> int:
    """Tomorrow's date, so that the last days of all months are alike. Years start in March."""
    day = (int(np.floor(time / DAY)) + 719469) & 0xFFFFFF  # numbers with no sign divide faster
    quarters = (4 * day + 3) % 146097 | 3  # of a day, since the century began
    fifths = 5 * (quarters % 1461 // 4) + 2  # of a day, since the year began
    return 32 * ((12 * (quarters // 1461) + fifths // 153) % 8) + fifths % 153 // 5


@kernel
def situation(time: float, gap: float) -> Situation:
    mark = np.rint(_MARKS_PER_OCTAVE * math.log2(1.0 + gap / _SHORTEST_GAP))
    return Situation(int(min(mark, 255.0)), int(256.0 * share_of_day(time)), _date(time))


@kernel
def gaps_seen(state: Analogues, kept: int, mark: int) -> tuple[float, float]:
    """The range of the gaps before the kept moves, or no bounds if `mark` is about between.

    Marks are rounded. The bounds err inward, so that `long_gap` gives an even pace exactly.
    """
    seen = where(kept > RANKS, state.gaps, 255)
    if kept == 0 or (count(seen <= min(mark + 1, 255)) and count(state.gaps >= max(mark - 1, 0))):
        return 0.0, math.inf
    low, high = smallest(seen) + 0.5, largest(state.gaps) - 0.5
    shortest, longest = 2.0 ** (low / _MARKS_PER_OCTAVE), 2.0 ** (high / _MARKS_PER_OCTAVE)
    return _SHORTEST_GAP * (shortest - 1.0), _SHORTEST_GAP * (longest - 1.0)


@kernel
def _apart(distance: Lanes, halfway: float) -> Lanes:
    """Rises from 0 toward 1."""
    return single(distance) / (distance + halfway)


@kernel
def _along(marks: Lanes, mark: int) -> Lanes:
    return maximum(marks, mark) - minimum(marks, mark)


@kernel
def _around(marks: Lanes, mark: int, circle: int) -> Lanes:
    """The shorter way round a circle whose size is a power of two."""
    return minimum((marks - mark) & (circle - 1), (mark - marks) & (circle - 1))


@kernel
def compare(
    state: Analogues,
    past: Persistence,
    origins: Lanes,
    now: Situation,
    periods: Lanes,
    expected: float,
    size: float,
) -> Similarity:
    """Weigh each kept move by how like the present its situation was."""
    recent, same_month = past.recent, _along(state.dates, now.date) < _SAME_MONTH
    distances = (
        PLACES / (PLACES + _HALF_RECENCY),
        _apart(abs(push_back(recent, 0.0) - recent[0]), _HALF_MOVE * size),
        _apart(abs(origins), size),
        where(same_month, 1.0, _apart(_around(state.dates, now.date, 32), _HALF_DATE)),
        _apart(_around(state.hours, now.hour, 256), _HALF_HOUR),
        _apart(_along(state.gaps, now.gap), _HALF_GAP),
        _HALF_CYCLE / (_HALF_CYCLE + pack((periods, _NO_PERIODS))),
        _apart(abs(recent - expected), size),
    )
    fit, attention = PLACES * 0.0, state.attention.mean
    for kind in range(len(distances)):
        fit -= distances[kind] * attention[kind]
    return Similarity(where(past.kept > PLACES, exp(fit), 0.0), distances)


@kernel
def predict(past: Persistence, similarity: Similarity) -> Lanes:
    """The quantiles of the weighted moves, at KNOTS.

    The ranks are taken four to a lane: first the four that holds a quantile, then its place there.
    """
    weights, order, left = similarity.weights, past.ascending, past.kept - _FOURS
    one = where(left > 0.0, take(weights, every(order, 0, 4)), 0.0)
    two = one + where(left > 1.0, take(weights, every(order, 1, 4)), 0.0)
    three = two + where(left > 2.0, take(weights, every(order, 2, 4)), 0.0)
    through = cumulative(three + where(left > 3.0, take(weights, every(order, 3, 4)), 0.0))
    before, wanted = push_front(through, 0.0), KNOTS * through[15]
    four = last_at_most(before, wanted)
    ranks = 4.0 * four
    for within in (one, two, three):
        ranks += take(before + within, four) <= wanted
    return ranked_moves(past, minimum(ranks, max(past.kept - 1, 0)))


@kernel
def learn(
    state: Analogues, past: Persistence, similarity: Similarity, move: float, size: float
) -> None:
    """Give more weight to the distances that picked out moves near this one."""
    near = 1.0 - _apart(abs(past.recent - move), _HALF_OUTCOME * size)
    before, d = similarity
    after = before * (near * near + _KERNEL_FLOOR)
    shares = 1.0 / (totals((before, after)) + TINY)
    s = before * shares[0] - after * shares[1]
    slopes = totals(
        (s * d[0], s * d[1], s * d[2], s * d[3], s * d[4], s * d[5], s * d[6], s * d[7])
    )
    regress(state.attention, slopes, 1.0, 1.0, _DRIFT)
    state.attention.mean = clip(state.attention.mean, 0.0, _MOST_ATTENTION)
    state.attention.variance = minimum(state.attention.variance, _VARIANCES)


@kernel
def remember(state: Analogues, now: Situation) -> None:
    state.gaps = push_front(state.gaps, now.gap)
    state.hours = push_front(state.hours, now.hour)
    state.dates = push_front(state.dates, now.date)
