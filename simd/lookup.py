"""Lanes as tables: indexing, searching and interpolating, for sixteen questions at once."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .compiling import kernel
from .lanes import Lanes, clip, maximum, minimum, push_back
from .vectors import INT32, Vector, builtin, compare, shuffle

_PLACES: Any = ir.VectorType(INT32, 16)


def _processor_features(context: Any) -> list[str]:
    return context.codegen().magic_tuple()[2].split(",")


def _take(context: Any, builder: Any, table: Any, places: Any) -> Any:
    """`table[places]`, in the form that the processor has instructions for.

    Given any other form, LLVM copies the table to memory again for every lane.
    """
    features = _processor_features(context)
    if "+avx2" not in features:
        return _take_from_memory(builder, table, places)
    if isinstance(table.type.element, ir.IntType):
        return _permute(builder, table, builder.trunc(places, Vector(16, 8).llvm))
    if "+avx512f" in features:
        return _permute(builder, table, places)
    low, high = (
        _permute(builder, table, shuffle(builder, places, places, range(start, start + 8)))
        for start in (0, 8)
    )
    return shuffle(builder, low, high, range(16))


def _permute(builder: Any, table: Any, places: Any) -> Any:
    """One instruction serves a table as wide as the result, so go through it in such blocks."""
    width = places.type.count
    within, taken = builder.and_(places, places.type(width - 1)), None
    for start in range(0, table.type.count, width):
        found = block = shuffle(builder, table, table, range(start, start + width))
        for lane in map(INT32, range(width)):
            item = builder.extract_element(block, builder.extract_element(within, lane))
            found = builder.insert_element(found, item, lane)
        reached = builder.icmp_signed(">=", places, places.type(start))
        taken = builder.select(reached, found, taken) if start else found
    return taken


def _take_from_memory(builder: Any, table: Any, places: Any) -> Any:
    items = builder.bitcast(
        cgutils.alloca_once_value(builder, table), table.type.element.as_pointer()
    )
    within = builder.and_(places, places.type(table.type.count - 1))
    taken = ir.VectorType(table.type.element, 16)(None)
    for lane in map(INT32, range(16)):
        item = builder.load(builder.gep(items, [builder.extract_element(within, lane)]))
        taken = builder.insert_element(taken, item, lane)
    return taken


@builtin
def take(_: Any, table: Any, places: Any) -> Any:
    """`table[places]`, where the places are whole numbers within the table."""
    assert places.width == 16

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        whole = (builder.zext if places.bits == 8 else builder.fptosi)(values[1], _PLACES)
        return _take(context, builder, values[0], whole)

    return Vector(16, table.bits)(table, places), lower


@builtin
def last_at_most(_: Any, xs: Any, x: Any) -> Any:
    """For each x, the last place in the ascending `xs` that is not above it, or else 0.

    It finds the quarter and then the place. Each step of a binary search would wait for the last.
    """
    assert xs.width == x.width == 16

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        table, place = values[0], _PLACES([0] * 16)
        for stride in (4, 1):
            start = place
            for ahead in range(stride, 4 * stride, stride):
                if stride == 4:
                    pivots = shuffle(builder, table, table, [ahead] * 16)
                else:
                    pivots = _take(context, builder, table, builder.or_(start, _PLACES(ahead)))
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
