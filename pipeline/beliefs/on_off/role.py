"""How a role's belief z moves.

It starts at 0. A reading y = ±1 moves it to 0.95 y, short of the pole, from where one contrary
reading always brings it back. In silence a unitary role stays. A dissipative one follows

    z <- T + (z - T) exp(-g t)

where T is the mean of the inputs whose hold has not yet ended, or 0 once all have.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, count, smallest, total, where
from ....simd.records import Flag, Record
from ...settings import MOST_ROLE_INPUTS

POLE = 0.95
UNKNOWN_PACE = 3600.0

_INPUTS = constant(np.arange(MOST_ROLE_INPUTS))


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
def belief(drive: Drive, rate: float, since: float, time: float) -> float:
    """z at `time`, in closed form from each end of a hold to the next."""
    z = drive.z
    while since < time and not drive.unitary:
        held = (drive.held_until > since) & (drive.inputs != 0.0)
        until = min(smallest(where(held, drive.held_until, math.inf)), time)
        target = POLE * total(where(held, drive.inputs, 0.0)) / max(count(held), 1)
        z, since = relax(z, target, rate, until - since), until
    return z


@kernel
def hear(drive: Drive, which: int, y: float, held_until: float) -> None:
    drive.flips += drive.inputs[which] == -y
    drive.inputs = where(which == _INPUTS, y, drive.inputs)
    drive.held_until = where(which == _INPUTS, held_until, drive.held_until)
    drive.z = POLE * y
