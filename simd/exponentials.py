"""`exp` and `log` of lanes, to single precision. LLVM's own would call libm once for each lane."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from .compiling import kernel
from .lanes import Lanes, clip
from .vectors import INT32, unary

_LOG_2 = math.log(2.0)
_ROUNDER = 2.0**23 + 127  # adding it leaves the nearest whole number, biased, in the lowest bits


def _on_bits(operation: Callable[..., Any], operand: int) -> Callable[[Lanes], Lanes]:
    def emit(builder: Any, value: Any) -> Any:
        whole: Any = ir.VectorType(INT32, value.type.count)
        bits = operation(builder, builder.bitcast(value, whole), whole(operand))
        return builder.bitcast(bits, value.type)

    return unary(emit)


_into_exponent = _on_bits(ir.IRBuilder.shl, 23)
_power_of_two_below = _on_bits(ir.IRBuilder.and_, 0x7F800000)
_out_of_exponent = _on_bits(
    lambda builder, bits, big: builder.or_(builder.lshr(bits, bits.type(23)), big), 0x4B000000
)


@kernel
def exp(x: Lanes) -> Lanes:
    """Within exp(±60)."""
    x = clip(x, -60.0, 60.0)
    rounded = x * (1.0 / _LOG_2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LOG_2
    square = r * r
    series = (1.0 + r) + square * ((1 / 2 + r * (1 / 6)) + square * (1 / 24 + r * (1 / 120)))
    return series * _into_exponent(rounded)


@kernel
def log(x: Lanes) -> Lanes:
    """For positive numbers."""
    power = _power_of_two_below(x * math.sqrt(2.0))
    r = (x - power) / (x + power)
    square = r * r
    whole = _out_of_exponent(power) - _ROUNDER
    return whole * _LOG_2 + r * (2.0 + square * (2 / 3 + square * (2 / 5)))
