"""Functions on lanes, for use inside kernels. They mean what their numpy namesakes mean."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numpy.typing import ArrayLike

from .compiling import kernel
from .vectors import (
    INT32,
    Constant,
    Lanes,
    Lowering,
    Vector,
    builtin,
    call_llvm,
    common,
    convert,
    converted,
    larger,
    shuffle,
    smaller,
    unary,
)


def constant(values: ArrayLike, dtype: type = np.float32) -> Lanes:
    """Lanes that are fixed when a module loads."""
    return np.array(values, dtype).view(Constant)


def _binary(emit: Lowering) -> Callable[[Lanes | float, Lanes | float], Lanes]:
    return builtin(lambda _, a, b: converted(common(a, b), (a, b), common(a, b), emit))


def _precision(bits: int) -> Callable[[Lanes], Lanes]:
    def typing(_: Any, a: Any) -> Any:
        kind = Vector(a.width, bits)
        return converted(kind, (a,), kind, lambda _, value: value)

    return builtin(typing)


def _reduction(combine: Lowering) -> Callable[[Lanes], float]:
    """Combine halves, or thirds, in an order that is the same on any processor."""

    def emit(builder: Any, value: Any) -> Any:
        while (width := value.type.count) > 1:
            size = width // (2 if width % 3 else 3)
            starts = range(0, width, size)
            pieces = (shuffle(builder, value, value, range(i, i + size)) for i in starts)
            value = reduce(partial(combine, builder), pieces)
        return builder.fpext(builder.extract_element(value, INT32(0)), ir.DoubleType())

    def typing(_: Any, a: Any) -> Any:
        assert 192 % a.width == 0 or a.width.bit_count() == 1, "the width must fold evenly"
        return converted(types.float64, (a,), Vector(a.width, max(a.bits, 32)), emit)

    return builtin(typing)


sqrt = unary(call_llvm("sqrt"))
rint = unary(call_llvm("rint"))
floor = unary(call_llvm("floor"))
minimum = _binary(smaller)
maximum = _binary(larger)
single = _precision(32)
double = _precision(64)
total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(larger)
smallest = _reduction(smaller)


@builtin
def totals(_: Any, items: Any) -> Any:
    """The `total` of each of 2, 4 or 8 lanes of one width, at a fraction of the cost."""
    kind = items.dtype

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        sums, span = [builder.extract_value(values[0], i) for i in range(len(items))], kind.width
        while span > 1:  # each vector holds runs of `span` lanes, which are folded in half
            merging, span = len(sums) > 1 and span <= 16, span // 2
            pairs = (
                zip(sums[::2], sums[1::2], strict=True) if merging else zip(sums, sums, strict=True)
            )
            low = [i for i in range(sums[0].type.count * (1 + merging)) if not i & span]
            halves = (low, [i + span for i in low])
            sums = [
                builder.fadd(
                    *(shuffle(builder, *pair, half) for half in halves), flags=["contract"]
                )
                for pair in pairs
            ]
        return sums[0]

    return Vector(len(items), kind.bits)(items), lower


def _of_mask(emit: Lowering) -> Callable[[Lanes], Any]:
    def as_number(builder: Any, mask: Any) -> Any:
        width = mask.type.count
        found = emit(builder, builder.bitcast(mask, ir.IntType(width)))
        return (builder.zext if width <= 64 else builder.trunc)(found, ir.IntType(64))

    return builtin(lambda _, mask: converted(types.int64, (mask,), mask, as_number))


count = _of_mask(ir.IRBuilder.ctpop)  # how many lanes are true
first = _of_mask(lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))  # or else the width


@builtin
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    kind = common(a, b) or Vector(mask.width, 32)

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        pairs = zip(values[1:], (a, b), strict=True)
        return builder.select(values[0], *(convert(context, builder, *p, kind) for p in pairs))

    return kind(mask, a, b), lower


@builtin
def pack(_: Any, items: Any) -> Any:
    """Single-precision lanes from a tuple of scalars and shorter lanes."""
    widths = [item.width if isinstance(item, Vector) else 1 for item in items]
    kind = Vector(sum(widths), 32)

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        packed, start = kind.llvm(None), 0
        for position, (item, width) in enumerate(zip(items, widths, strict=True)):
            value = builder.extract_value(values[0], position)
            piece = convert(context, builder, value, item, Vector(width, 32))
            piece = shuffle(builder, piece, piece, [i % width for i in range(kind.width)])
            inside = range(start, start + width)
            order = [kind.width + i - start if i in inside else i for i in range(kind.width)]
            packed, start = shuffle(builder, packed, piece, order), start + width
        return packed

    return kind(items), lower


def _slicing(places: Callable[[int, int, int], range]) -> Callable[[Lanes, int, int], Lanes]:
    def typing(_: Any, a: Any, i: Any, j: Any) -> Any:
        if not (isinstance(i, types.IntegerLiteral) and isinstance(j, types.IntegerLiteral)):
            return None
        order = places(i.literal_value, j.literal_value, a.width)

        def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
            return shuffle(builder, values[0], values[0], order)

        return Vector(len(order), a.bits)(a, i, j), lower

    return builtin(typing)


# The bounds must be constants.
part = _slicing(lambda start, stop, _: range(start, stop))  # a[start:stop]
every = _slicing(lambda start, step, width: range(start, width, step))  # a[start::step]


def _shifting(start: Callable[[int], int]) -> Callable[[Lanes, float], Lanes]:
    def emit(builder: Any, a: Any, incoming: Any) -> Any:
        width = a.type.count
        return shuffle(
            builder, a, incoming, [(start(width) + i) % (2 * width) for i in range(width)]
        )

    return _binary(emit)


push_front = _shifting(lambda width: 2 * width - 1)  # [incoming, a[0], ..., a[-2]]
push_back = _shifting(lambda _: 1)  # [a[1], ..., a[-1], incoming]


@builtin
def cumulative(_: Any, a: Any) -> Any:
    """The running sum."""

    def emit(builder: Any, value: Any) -> Any:
        for step in (1 << power for power in range((a.width - 1).bit_length())):
            order = [i - step if i >= step else a.width for i in range(a.width)]
            value = builder.fadd(value, shuffle(builder, value, a.llvm(None), order))
        return value

    return converted(a, (a,), a, emit)


@kernel
def clip(x: Lanes, low: Lanes | float, high: Lanes | float) -> Lanes:
    return minimum(maximum(x, low), high)
