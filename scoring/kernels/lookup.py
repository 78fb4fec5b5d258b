"""Lanes as tables: indexing, searching and interpolating, for sixteen questions at once."""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from .compiling import kernel
from .lanes import Lanes, clip, maximum, minimum, push_back
from .vectors import INT32, Vector, builtin, compare, shuffle

_PLACES: Any = ir.VectorType(INT32, 16)


def _take(builder: Any, table: Any, places: Any) -> Any:
    """LLVM has one instruction for a table as wide as the result, so go through it in blocks."""
    within, taken = builder.and_(places, places.type(15)), None
    for start in range(0, table.type.count, 16):
        found = block = shuffle(builder, table, table, range(start, start + 16))
        for lane in map(INT32, range(16)):
            item = builder.extract_element(block, builder.extract_element(within, lane))
            found = builder.insert_element(found, item, lane)
        reached = builder.icmp_signed(">=", places, places.type(start))
        taken = builder.select(reached, found, taken) if start else found
    return taken


@builtin
def take(_: Any, table: Any, places: Any) -> Any:
    """`table[places]`, where the places are whole numbers within the table."""
    assert places.width == 16

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        whole = (builder.zext if places.bits == 8 else builder.fptosi)(values[1], _PLACES)
        if table.bits == 8:
            whole = builder.trunc(whole, Vector(16, 8).llvm)
        return _take(builder, values[0], whole)

    return Vector(16, table.bits)(table, places), lower


@builtin
def last_at_most(_: Any, xs: Any, x: Any) -> Any:
    """For each x, the last place in the ascending `xs` that is not above it, or else 0.

    It finds the quarter and then the place. Each step of a binary search would wait for the last.
    """
    assert xs.width == x.width == 16

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        table, place = values[0], _PLACES([0] * 16)
        for stride in (4, 1):
            start = place
            for ahead in range(stride, 4 * stride, stride):
                if stride == 4:
                    pivots = shuffle(builder, table, table, [ahead] * 16)
                else:
                    pivots = _take(builder, table, builder.or_(start, _PLACES(ahead)))
                passed = compare("<=", builder, pivots, values[1])
                place = builder.select(passed, builder.or_(start, _PLACES(ahead)), place)
        return builder.sitofp(place, x.llvm)

    return x(xs, x), lower


@kernel
def between(low: Lanes, high: Lanes, share: Lanes) -> Lanes:
    """A share of the way up. Rounding alone would overshoot where `low` dwarfs `high`."""
    return minimum(low + share * (high - low), high)


@kernel
def _following(table: Lanes) -> Lanes:
    return push_back(table, table[15])


@kernel
def locate(x: Lanes, xs: Lanes) -> tuple[Lanes, Lanes]:
    """The place in the ascending `xs` before each x, and its share of the way to the next."""
    place = last_at_most(xs, x)
    steepness = 1.0 / maximum(_following(xs) - xs, 1e-20)
    return place, clip((x - take(xs, place)) * take(steepness, place), 0.0, 1.0)


@kernel
def read_off(ys: Lanes, place: Lanes, share: Lanes) -> Lanes:
    return between(take(ys, place), take(_following(ys), place), share)


@kernel
def interpolate(x: Lanes, xs: Lanes, ys: Lanes) -> Lanes:
    """`np.interp`, for ascending `xs` and `ys`."""
    place, share = locate(x, xs)
    return read_off(ys, place, share)
