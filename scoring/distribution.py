"""The one form that every forecast takes: an atom on "unchanged", and quantiles of the move."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..simd.compiling import kernel
from ..simd.lanes import (
    Lanes,
    clip,
    constant,
    count,
    double,
    maximum,
    minimum,
    pack,
    part,
    rint,
    total,
    where,
)
from ..simd.lookup import locate, read_off

QUANTILES = (0.05, 0.10, 0.25, 0.50, 0.75, 0.90, 0.95)
Q05, MEDIAN, Q95 = map(QUANTILES.index, (0.05, 0.50, 0.95))
LEVELS = constant([*QUANTILES, 0.5])  # the eighth lane only fills the vector

_LOWER_KNOTS = np.array([0.0005, 0.01, 0.05, 0.10, 0.175, 0.25, 0.35, 0.45])
KNOTS = constant([*_LOWER_KNOTS, *(1 - _LOWER_KNOTS[::-1])])
# Places in KNOTS, named by their percent. K17 is 17.5% and K82 is 82.5%.
K01, K05, K10, K17, K25, K35, K45, K55, K65, K75, K82, K90, K95, K99 = range(1, 15)
_SPANS = constant(np.gradient(np.asarray(KNOTS)) * np.r_[0, np.ones(14), 0])
_FIRST_EIGHT = constant(np.arange(16) < 8, np.bool_)
_TAIL = float(_LOWER_KNOTS[0])


class Distribution(NamedTuple):
    """The value is `last` with probability `stay`, and otherwise `last + unit * move`."""

    last: float
    stay: float
    moves: Lanes  # the move's quantiles at KNOTS
    unit: float
    step: float  # a move is a whole number of steps; 0 where values lie on no lattice
    decimal: float  # a power of ten that makes every value whole; 0 where none does
    low: float  # bounds on the value, which may be infinite
    high: float


@kernel
def mean(dist: Distribution) -> float:
    """Without the outermost 1% of moves, which are known too poorly to average."""
    move = total(double(dist.moves) * _SPANS) / total(double(_SPANS))
    return min(max(dist.last + (1.0 - dist.stay) * dist.unit * move, dist.low), dist.high)


@kernel
def moves_below(dist: Distribution, move: float) -> float:
    """P(a move is less than this one)."""
    passed = count(dist.moves < move)
    if passed == 0:
        return 0.0
    if passed == len(KNOTS):
        return 1.0
    low, high = dist.moves[passed - 1], dist.moves[passed]
    share = min(max((move - low) / (high - low), 0.0), 1.0)
    return float(KNOTS[passed - 1] + share * (KNOTS[passed] - KNOTS[passed - 1]))


@kernel
def quantiles(dist: Distribution, other: Distribution, levels: Lanes) -> tuple[Lanes, Lanes]:
    """The value's quantiles at eight levels, under two distributions, with one search."""
    levels, stay = pack((levels, levels)), where(_FIRST_EIGHT, dist.stay, other.stay)
    moving = where(_FIRST_EIGHT, _moving(dist), _moving(other))
    falling = moving * where(_FIRST_EIGHT, moves_below(dist, 0.0), moves_below(other, 0.0))
    falls, rises = levels < falling, levels > falling + stay
    place, share = locate(where(falls, levels, levels - stay) * (1.0 / moving), KNOTS)
    ours, theirs = read_off(dist.moves, place, share), read_off(other.moves, place, share)
    moves = where(_FIRST_EIGHT, ours, theirs)
    return (
        _values(dist, part(moves, 0, 8), part(falls, 0, 8), part(rises, 0, 8)),
        _values(other, part(moves, 8, 16), part(falls, 8, 16), part(rises, 8, 16)),
    )


@kernel
def _moving(dist: Distribution) -> float:
    return max(1.0 - dist.stay, 1e-12)


@kernel
def _values(dist: Distribution, moves: Lanes, falls: Lanes, rises: Lanes) -> Lanes:
    sizes = maximum(double(where(falls, -moves, moves)), 0.0) * dist.unit
    if dist.step > 0.0:
        # The offset settles a half step the same way in any unit.
        sizes = maximum(rint(sizes * (1.0 / dist.step) - 1e-3), 1.0) * dist.step
    values = dist.last + where(falls, -sizes, where(rises, sizes, 0.0))
    if dist.decimal > 0.0:
        values = where(falls | rises, rint(values * dist.decimal) / dist.decimal + 0.0, values)
    return clip(values, dist.low, dist.high)


@kernel
def probability_below(dist: Distribution, value: float, or_equal: bool) -> float:
    """P(X < value), or P(X <= value)."""
    if value < dist.low or (value == dist.low and not or_equal):
        return 0.0
    if value > dist.high or (value == dist.high and or_equal):
        return 1.0
    change = value - dist.last
    stays = change >= 0.0 if or_equal else change > 0.0
    if dist.step > 0.0:
        steps = change / dist.step
        highest = np.floor(steps + 1e-4) if or_equal else np.ceil(steps - 1e-4) - 1.0
        change = 0.0 if abs(highest + 0.5) < 1.0 else (highest + 0.5) * dist.step
    else:
        change *= 1.0 + (1e-6 if or_equal == (change > 0.0) else -1e-6)  # moves have 32 bits
    return (1.0 - dist.stay) * moves_below(dist, change / dist.unit) + dist.stay * stays


@kernel
def tail_chance(dist: Distribution, value: float, below: float, at_or_below: float) -> float:
    """The chance of a reading at least as far into either tail.

    Beyond the outermost knots it falls with the square of the distance, as a Student tail with two
    degrees of freedom does. So each doubling of a large jump adds two bits of surprise.
    """
    chance, least = min(at_or_below, 1.0 - below), max(_TAIL * (1.0 - dist.stay), 1e-12)
    if chance >= least:
        return min(2.0 * chance, 1.0)
    move, middle = (value - dist.last) / dist.unit, dist.moves[len(KNOTS) // 2]
    edge = dist.moves[len(KNOTS) - 1] if move > middle else dist.moves[0]
    reach = max(abs(edge - middle), dist.step / dist.unit) or abs(middle) or 1.0
    return max(2.0 * least / max(abs(move - middle) / reach, 1.0) ** 2, 1e-300)


@kernel
def pinball(levels: Lanes | float, predicted: Lanes, value: float) -> Lanes:
    """The quantile loss. Its mean over levels is a proper score, which tends to half the CRPS."""
    error = value - predicted
    return levels * error - minimum(error, 0.0)
