"""How the belief z of a role with one input moves. `fusion` combines several.

It starts at 0. A reading y = ±1 moves it to 0.95 y, short of the pole, from where one contrary
reading always brings it back. In silence a unitary role stays. A dissipative one follows

    z <- T + (z - T) exp(-g t)

where T is 0.95 y until the reading's hold ends, and then 0.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, total, where
from ....simd.records import Flag, Record
from ...settings import MOST_ROLE_INPUTS

POLE = 0.95
UNKNOWN_PACE = 3600.0

INPUTS = constant(np.arange(MOST_ROLE_INPUTS))


class Drive(Record, permanent=True):
    inputs: Annotated[Lanes, MOST_ROLE_INPUTS]  # each one's last y
    held_until: Annotated[Lanes, MOST_ROLE_INPUTS, np.float64]
    z: float  # as of the last reading
    flips: float  # times that an input changed its mind
    declared_rate: float  # 0 unless declared
    unitary: Flag


@kernel
def relax(z: float, target: float, rate: float, elapsed: float) -> float:
    return target + (z - target) * math.exp(-rate * elapsed)


@kernel
def learned_rate(flips: float, life: float, pace: float) -> float:
    """A role relaxes as fast as its evidence flips or, if that never does, as fast as it comes."""
    return flips / life if flips >= 2.0 and life > 0.0 else 1.0 / (pace or UNKNOWN_PACE)


@kernel
def belief(drive: Drive, rate: float, time: float) -> float:
    held_until = total(where(drive.inputs != 0.0, drive.held_until, 0.0))
    return drive.z if drive.unitary else relax(drive.z, 0.0, rate, max(time - held_until, 0.0))


@kernel
def hear(drive: Drive, which: int, y: float, held_until: float) -> None:
    drive.flips += drive.inputs[which] == -y
    drive.inputs = where(which == INPUTS, y, drive.inputs)
    drive.held_until = where(which == INPUTS, held_until, drive.held_until)
    drive.z = POLE * y
