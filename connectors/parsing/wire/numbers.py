"""Numbers as binary formats carry them."""

from __future__ import annotations

from decimal import Decimal

import numpy as np


def scaled_decimal(unscaled: bytes, scale: int) -> Decimal:
    """Java's BigDecimal: a big-endian two's complement integer, over a power of ten."""
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def shortest(single: float) -> float:
    """A 32-bit float as the decimal that it stands for: 21.3, and not 21.299999237."""
    return float(str(np.float32(single)))
