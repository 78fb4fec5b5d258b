"""Per-feed state as annotated classes: named fields in kernels, a structured array in numpy.

    class Clock(Record):
        last_time: float
        gaps: Annotated[Lanes, 32]

A field is a `float`, an `int`, one of the smaller scalars below, lanes of a given width (single
precision, unless a numpy type follows), or another record.
In a kernel, reading a field copies it, and assigning to one stores it.

Records are stored, so each class also says what its fields mean:

    class Cycles(Record, version=2, constants=[PERIODS]): ...

Stored fields carry over for as long as their size, `version` and `constants` stay the same.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_type_hints

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr, signature
from numba.extending import intrinsic, register_model
from numpy.typing import ArrayLike, NDArray

from .vectors import INT32, Vector, builtin

Single = Annotated[float, np.float32]
Flag = Annotated[bool, np.bool_]
Small = Annotated[int, np.uint8]
Short = Annotated[int, np.uint16]
Count = Annotated[int, np.uint32]

_CACHE_LINE = 64
_BYTE = ir.IntType(8)
_FLOATS = {"float32": ir.FloatType(), "float64": ir.DoubleType()}
_LANE_BITS = {"uint8": 8, "uint16": 32, "float32": 32, "uint32": 64, "float64": 64}


class Record:
    """The base of state classes. They describe memory, and have no instances."""

    dtype: ClassVar[np.dtype[np.void]]
    components: ClassVar[dict[str, type[Record]]]  # the fields that are records
    version: ClassVar[int]
    constants: ClassVar[Sequence[ArrayLike]]
    permanent: ClassVar[bool]

    def __init_subclass__(
        cls,
        *,
        union: bool = False,
        shares: tuple[str, str] | None = None,
        version: int = 1,
        constants: Sequence[ArrayLike] = (),
        permanent: bool = False,
    ) -> None:
        """
        union: the fields share their bytes, so only one of them is in use at a time.
        shares: the same for two fields alone. The second is the last, and the smaller.
        version: raise it when a field comes to mean something else.
        constants: the numbers that give the fields their meaning, such as a histogram's edges.
        permanent: the fields are counts, scores or facts, which could not be learned again.
        """
        cls.version, cls.constants, cls.permanent = version, constants, permanent
        hints, names = get_type_hints(cls, include_extras=True), list(cls.__annotations__)
        cls.components = {name: hints[name] for name in names if _is_record(hints[name])}
        layout: Any = {"names": names, "formats": [_dtype(hints[name]) for name in names]}
        in_turn: Any = np.dtype(layout).fields
        offsets = [0 if union else in_turn[name][1] for name in names]
        if shares:
            offsets[names.index(shares[1])] = offsets[names.index(shares[0])]
        cls.dtype = np.dtype(layout | {"offsets": offsets})


def _is_record(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Record)


def _dtype(hint: Any) -> Any:
    match getattr(hint, "__metadata__", ()):
        case (int(width),):
            return (np.float32, width)
        case (int(width), element):
            return (element, width)
        case (scalar,):
            return scalar
    return hint.dtype if _is_record(hint) else hint


class _Pointer(types.Type):
    """Where one record lies."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.fields: Any = dtype.fields
        self.size = dtype.itemsize
        # numba takes types of one name to be the same type.
        layout = zlib.crc32(repr(dtype).encode())
        super().__init__(f"Record({', '.join(self.fields)}; {layout:x})")

    def seen(self, name: str) -> Any:
        """Kernels see every scalar at full width, and wider lanes than bytes as floats."""
        dtype = self.fields[name][0]
        if dtype.names:
            return _Pointer(dtype)
        if dtype.shape:
            return Vector(dtype.shape[0], _LANE_BITS[dtype.base.name])
        return {"f": types.float64, "b": types.boolean}.get(dtype.kind, types.int64)

    def address(self, builder: Any, record: Any, name: str) -> Any:
        dtype, offset = self.fields[name]
        address = builder.gep(record, [ir.IntType(64)(offset)], inbounds=True)
        if dtype.names:
            return address
        stored = _FLOATS.get(dtype.base.name) or ir.IntType(8 * dtype.base.itemsize)
        stored = ir.VectorType(stored, dtype.shape[0]) if dtype.shape else stored
        return builder.bitcast(address, stored.as_pointer())


@register_model(_Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Pointer) -> None:
        super().__init__(manager, kind, _BYTE.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Pointer

    def generic_resolve(self, record: _Pointer, name: str) -> Any:
        return record.seen(name) if name in record.fields else None


# For each kind of stored number: how to widen it after loading, and narrow it before storing.
_CASTS = {"f": ("fpext", "fptrunc"), "i": ("sext", "trunc"), "u": ("zext", "trunc")}
_CASTS |= {"b": ("trunc", "zext"), "lanes": ("uitofp", "fptoui")}


def _cast(builder: Any, dtype: np.dtype[Any], value: Any, target: Any, storing: bool) -> Any:
    kind = "lanes" if dtype.shape and dtype.base.kind == "u" else dtype.base.kind
    if value.type == target:
        return value
    return getattr(builder, _CASTS[kind][storing])(value, target)


@lower_getattr_generic(_Pointer)
def _load(context: Any, builder: Any, kind: _Pointer, record: Any, name: str) -> Any:
    dtype, address = kind.fields[name][0], kind.address(builder, record, name)
    if dtype.names:
        return address
    seen = context.get_value_type(kind.seen(name))
    return _cast(builder, dtype, builder.load(address, align=1), seen, storing=False)


@lower_setattr_generic(_Pointer)
def _store(context: Any, builder: Any, call: Any, values: Any, name: str) -> None:
    (kind, given), (record, value) = call.args, values
    address, seen = kind.address(builder, record, name), kind.seen(name)
    value = context.cast(builder, value, given, seen)
    stored = _cast(builder, kind.fields[name][0], value, address.type.pointee, storing=True)
    builder.store(stored, address, align=1)


def _cell(builder: Any, kind: _Pointer, name: str, record: Any, place: Any) -> Any:
    lanes = kind.address(builder, record, name)
    return builder.gep(builder.bitcast(lanes, lanes.type.pointee.element.as_pointer()), [place])


@builtin
def cell(_: Any, record: Any, field: Any, place: Any) -> Any:
    """`record.field[place]`, without copying the other lanes. The place is not checked."""
    name = field.literal_value

    def lower(_context: Any, builder: Any, _call: Any, values: Any) -> Any:
        stored = builder.load(_cell(builder, record, name, values[0], values[2]), align=1)
        return _cast(builder, record.fields[name][0], stored, ir.DoubleType(), storing=False)

    return signature(types.float64, record, field, types.intp), lower


@builtin
def set_cell(_: Any, record: Any, field: Any, place: Any, value: Any) -> Any:
    """`record.field[place] = value`."""
    name = field.literal_value

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        address = _cell(builder, record, name, values[0], values[2])
        dtype, target = record.fields[name][0], address.type.pointee
        builder.store(_cast(builder, dtype, values[3], target, storing=True), address, align=1)
        return context.get_dummy_value()

    return signature(types.none, record, field, types.intp, types.float64), lower


@builtin
def prefetch(_: Any, record: Any, until: Any) -> Any:
    """Start fetching a record's fields before the named one, to have them at hand soon."""
    size = record.fields[until.literal_value][1]

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), INT32, INT32, INT32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in (*range(0, size, _CACHE_LINE), size - 1):
            line = builder.gep(values[0], [INT32(offset)])
            builder.call(fetch, [line, INT32(0), INT32(3), INT32(1)])  # read, keep near, data
        return context.get_dummy_value()

    return signature(types.none, record, until), lower


def _clearing(_: Any, record: Any) -> Any:
    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        cgutils.memset(builder, values[0], ir.IntType(64)(record.size), 0)
        return context.get_dummy_value()

    return signature(types.none, record), lower


clear = cast(Callable[[Record], None], intrinsic(_clearing))  # sets every field to zero

Kind = TypeVar("Kind", bound=Record)


def reader(kind: type[Kind]) -> Callable[[NDArray[np.uint8], int], Kind]:
    """A kernel function that finds the record in one row of a table of bytes."""
    pointer: Any = _Pointer(kind.dtype)

    def typing(_: Any, table: Any, row: Any) -> Any:
        def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
            data = context.make_array(table)(context, builder, values[0]).data
            position = context.cast(builder, values[1], row, types.intp)
            return builder.gep(data, [builder.mul(position, position.type(kind.dtype.itemsize))])

        return signature(pointer, table, row), lower

    return cast(Any, intrinsic(typing))
