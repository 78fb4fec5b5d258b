"""Long fields of records as buffers: runs of cells at any offset, gathers, and stack storage.

No place is checked.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import signature
from numba.extending import intrinsic

from .records import Kind, _cast, _cell, _Pointer
from .vectors import INT32, Vector, builtin, shuffle


def _run(builder: Any, record: Any, name: str, values: Any, width: int) -> Any:
    start = _cell(builder, record, name, values[0], values[2])
    return builder.bitcast(start, ir.VectorType(start.type.pointee, width).as_pointer())


def _loading(least_bits: int) -> Callable[..., Any]:
    def typing(_: Any, record: Any, field: Any, start: Any, width: Any) -> Any:
        name, count = field.literal_value, width.literal_value
        kind = Vector(count, max(record.seen(name).bits, least_bits))

        def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
            stored = builder.load(_run(builder, record, name, values, count), align=1)
            return _cast(builder, record.fields[name][0], stored, kind.llvm, storing=False)

        return signature(kind, record, field, types.intp, width), lower

    return builtin(typing)


# `record.field[start : start + width]`, for a constant width.
cells = _loading(32)  # bytes are read as floats
byte_cells = _loading(8)


@builtin
def set_cells(_: Any, record: Any, field: Any, start: Any, lanes: Any) -> Any:
    """`record.field[start : start + len(lanes)] = lanes`."""
    name = field.literal_value

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        address = _run(builder, record, name, values, lanes.width)
        dtype, target = record.fields[name][0], address.type.pointee
        builder.store(_cast(builder, dtype, values[3], target, storing=True), address, align=1)
        return context.get_dummy_value()

    return signature(types.none, record, field, types.intp, lanes), lower


def _gathered(builder: Any, record: Any, name: str, values: Any, item: Any) -> Any:
    width = values[2].type.count
    whole, found = (
        builder.fptosi(values[2], ir.VectorType(INT32, width)),
        ir.VectorType(item, width)(None),
    )
    for lane in map(INT32, range(width)):
        place = builder.zext(builder.extract_element(whole, lane), ir.IntType(64))
        address = builder.bitcast(_cell(builder, record, name, values[0], place), item.as_pointer())
        found = builder.insert_element(found, builder.load(address, align=1), lane)
    return found


@builtin
def gather(_: Any, record: Any, field: Any, places: Any) -> Any:
    """`record.field[places]`, for a single-precision field."""
    name, kind = field.literal_value, Vector(places.width, 32)

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        return _gathered(builder, record, name, values, ir.FloatType())

    return signature(kind, record, field, places), lower


@builtin
def gather_pairs(_: Any, record: Any, field: Any, places: Any) -> Any:
    """`gather` at `places` and at `places + 1`, for the cost of one."""
    name, kind = field.literal_value, Vector(places.width, 32)
    both, pair = types.UniTuple(kind, 2), ir.DoubleType()

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        pairs = _gathered(builder, record, name, values, pair)
        mixed = builder.bitcast(pairs, Vector(2 * kind.width, 32).llvm)
        halves = [shuffle(builder, mixed, mixed, range(n, 2 * kind.width, 2)) for n in (0, 1)]
        return context.make_tuple(builder, both, halves)

    return signature(both, record, field, places), lower


def temporary(kind: type[Kind]) -> Callable[[], Kind]:
    """A kernel function that makes a record of zeros, which lasts until its caller ends."""

    def lower(_context: Any, builder: Any, _call: Any, _values: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(ir.IntType(8), kind.dtype.itemsize))
        room.align = 64
        record = builder.bitcast(room, cgutils.voidptr_t)
        # Or a lane that is read before it is written would depend on what ran earlier.
        cgutils.memset(builder, record, ir.Constant(cgutils.intp_t, kind.dtype.itemsize), 0)
        return record

    return cast(Any, intrinsic(lambda _: (signature(_Pointer(kind.dtype)), lower)))
