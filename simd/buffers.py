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
from .vectors import INT32, Vector, builtin


def _run(builder: Any, record: Any, name: str, values: Any, width: int) -> Any:
    start = _cell(builder, record, name, values[0], values[2])
    return builder.bitcast(start, ir.VectorType(start.type.pointee, width).as_pointer())


@builtin
def cells(_: Any, record: Any, field: Any, start: Any, width: Any) -> Any:
    """`record.field[start : start + width]`, for a constant width. Bytes are read as floats."""
    name, count = field.literal_value, width.literal_value
    kind = Vector(count, max(record.seen(name).bits, 32))

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        stored = builder.load(_run(builder, record, name, values, count), align=1)
        return _cast(builder, record.fields[name][0], stored, kind.llvm, storing=False)

    return signature(kind, record, field, types.intp, width), lower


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


@builtin
def gather(_: Any, record: Any, field: Any, places: Any) -> Any:
    """`record.field[places]`, for a single-precision field."""
    name, kind = field.literal_value, Vector(places.width, 32)

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        whole = builder.fptosi(values[2], ir.VectorType(INT32, kind.width))
        found = kind.llvm(None)
        for lane in map(INT32, range(kind.width)):
            place = builder.zext(builder.extract_element(whole, lane), ir.IntType(64))
            item = builder.load(_cell(builder, record, name, values[0], place), align=1)
            found = builder.insert_element(found, item, lane)
        return found

    return signature(kind, record, field, places), lower


def temporary(kind: type[Kind]) -> Callable[[], Kind]:
    """A kernel function that makes an uninitialised record, which lasts until its caller ends."""

    def lower(_context: Any, builder: Any, _call: Any, _values: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(ir.IntType(8), kind.dtype.itemsize))
        room.align = 64
        return builder.bitcast(room, cgutils.voidptr_t)

    return cast(Any, intrinsic(lambda _: (signature(_Pointer(kind.dtype)), lower)))
