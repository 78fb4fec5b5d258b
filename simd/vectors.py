"""Teaches numba a fixed-width vector type, with numpy's arithmetic and comparisons.

LLVM does not vectorise short loops over record fields, and one lane at a time is several times
slower. It splits these vectors to fit whatever registers the processor has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.core.imputils import lower_builtin, lower_constant
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.core.typing.typeof import typeof_impl
from numba.extending import intrinsic, register_model
from numpy.typing import NDArray

INT32 = ir.IntType(32)
_ELEMENTS = {1: ir.IntType(1), 8: ir.IntType(8), 32: ir.FloatType(), 64: ir.DoubleType()}
_SCALARS = {1: types.boolean, 8: types.uint8, 32: types.float32, 64: types.float64}

_typing_of: Any = infer_global

Lanes = NDArray[Any]
Lowering = Callable[..., Any]


class Vector(types.Type):
    """`width` floats of `bits` bits each. With 8 they are unsigned bytes, and with 1 a mask."""

    def __init__(self, width: int, bits: int) -> None:
        self.width, self.bits = width, bits
        super().__init__(f"Vector({width}, {bits})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.bits], self.width)


class Constant(np.ndarray):
    """An array that kernels see as a vector."""


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


@typeof_impl.register(Constant)
def _type_of_constant(value: Constant, _context: Any) -> Vector:
    return Vector(len(value), 1 if value.dtype == np.bool_ else 8 * value.itemsize)


@lower_constant(Vector)
def _lower_constant(_context: Any, _builder: Any, kind: Vector, value: Constant) -> Any:
    return ir.Constant(kind.llvm, value.tolist())


def common(*kinds: Any) -> Vector | None:
    """The widest vector among the operands. Scalars adapt to it, as Python's do in numpy."""
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    if len({vector.width for vector in vectors}) != 1:
        return None
    bits = max(vector.bits for vector in vectors)
    if any(isinstance(kind, types.Float if bits == 8 else types.Number) for kind in kinds):
        bits = max(bits, 32)
    return Vector(vectors[0].width, bits)


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    order = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(order))(order))


def convert(context: Any, builder: Any, value: Any, kind: Any, target: Vector) -> Any:
    """A scalar or a vector, as a vector of the target's type."""
    if not isinstance(kind, Vector):
        scalar = context.cast(builder, value, kind, _SCALARS[target.bits])
        first = builder.insert_element(target.llvm(ir.Undefined), scalar, INT32(0))
        return shuffle(builder, first, first, [0] * target.width)
    if kind.bits == target.bits:
        return value
    if kind.bits == 1:
        return builder.select(value, target.llvm([1] * kind.width), target.llvm(None))
    if kind.bits == 8:
        return builder.uitofp(value, target.llvm)
    return (builder.fpext if kind.bits < target.bits else builder.fptrunc)(value, target.llvm)


def builtin(typing: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels. `typing` takes operands' types to a signature and a lowering."""
    return intrinsic(prefer_literal=True)(typing)


def converted(result: Any, operands: tuple[Any, ...], kind: Any, emit: Lowering) -> Any:
    """The typing of a builtin that first turns all its operands into vectors of one kind."""

    def lower(context: Any, builder: Any, _call: Any, values: Any) -> Any:
        pairs = zip(values, operands, strict=True)
        return emit(builder, *(convert(context, builder, *pair, kind) for pair in pairs))

    return result(*operands), lower


def unary(emit: Lowering) -> Callable[[Lanes], Lanes]:
    return builtin(lambda _, a: converted(a, (a,), a, emit))


def lanewise(function: Any, arity: int, emit: Lowering, *, compares: bool = False) -> None:
    """Define `function` on any mix of vectors and scalars."""

    @_typing_of(function)
    class _Typing(AbstractTemplate):
        def generic(self, args: Any, _keywords: Any) -> Any:
            if len(args) == arity and (kind := common(*args)):
                return signature(Vector(kind.width, 1) if compares else kind, *args)
            return None

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        typed = converted(call.return_type, call.args, common(*call.args), emit)
        return typed[1](context, builder, call, values)

    lower_builtin(function, *[Vector] * arity)(lower)
    if arity == 2:
        for scalar in (types.Number, types.Boolean):
            lower_builtin(function, Vector, scalar)(lower)
            lower_builtin(function, scalar, Vector)(lower)


@_typing_of(operator.getitem)
class _LaneTyping(AbstractTemplate):
    def generic(self, args: Any, _keywords: Any) -> Any:
        return signature(types.float64, args[0], types.intp) if common(args[0]) else None


@lower_builtin(operator.getitem, Vector, types.Integer)
def _lower_lane(context: Any, builder: Any, call: Any, values: Any) -> Any:
    lane = builder.extract_element(*values)
    return context.cast(builder, lane, _SCALARS[call.args[0].bits], types.float64)


@_typing_of(len)
class _WidthTyping(AbstractTemplate):
    def generic(self, args: Any, _keywords: Any) -> Any:
        return signature(types.intp, *args) if common(*args) else None


@lower_builtin(len, Vector)
def _lower_width(context: Any, _builder: Any, call: Any, _values: Any) -> Any:
    return context.get_constant(types.intp, call.args[0].width)


def call_llvm(name: str) -> Lowering:
    """Emit one of LLVM's lanewise built-ins."""

    def emit(builder: Any, value: Any) -> Any:
        bits = 32 if value.type.element == ir.FloatType() else 64
        full = f"llvm.{name}.v{value.type.count}f{bits}"
        declared = builder.module.globals.get(full) or ir.Function(
            builder.module, ir.FunctionType(value.type, [value.type]), full
        )
        return builder.call(declared, [value])

    return emit


def compare(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    whole = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_unsigned if whole else builder.fcmp_ordered)(symbol, a, b)


def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare("<", builder, a, b), a, b)


def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(">", builder, a, b), a, b)


def _arithmetic(name: str, builder: Any, a: Any, b: Any) -> Any:
    """Bytes wrap around. A product of floats may be fused with a sum."""
    if isinstance(a.type.element, ir.IntType):
        return getattr(builder, name)(a, b)
    return getattr(builder, f"f{name}")(a, b, flags=["contract"])


for _operators, _emit in {
    (operator.add, operator.iadd): partial(_arithmetic, "add"),
    (operator.sub, operator.isub): partial(_arithmetic, "sub"),
    (operator.mul, operator.imul): partial(_arithmetic, "mul"),
    (operator.truediv, operator.itruediv): ir.IRBuilder.fdiv,
    (operator.and_,): ir.IRBuilder.and_,
    (operator.or_,): ir.IRBuilder.or_,
}.items():
    for _operator in _operators:
        lanewise(_operator, 2, _emit)
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    lanewise(getattr(operator, _name), 2, partial(compare, _symbol), compares=True)
lanewise(operator.neg, 1, ir.IRBuilder.fneg)
lanewise(abs, 1, call_llvm("fabs"))
