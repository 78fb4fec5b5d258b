"""The families of hypotheses, which a feed's settings can leave out one by one."""

from __future__ import annotations

from enum import IntEnum

from ...simd.compiling import kernel


class Family(IntEnum):
    """Bits, named as in `without`. Persistence, Wiener and two-state models are always used."""

    REVERSION = 1
    TREND = 2
    REGIME = 4
    MOMENTUM = 8
    DAILY = 16
    CYCLES = 32
    ANALOGUES = 64
    VOLATILITY = 128
    REPEATS = 512
    LATTICE = 1024
    RESETS = 2048
    CALIBRATION = 4096
    GLITCHES = 8192
    COINS = 16384  # on_off/bernoulli.py
    HABITS = 32768  # on_off/flip_hazard.py


@kernel
def uses(without: int, family: Family) -> bool:
    return without & family.value == 0
