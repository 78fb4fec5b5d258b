"""The lattice hypothesis: values are whole steps apart, as a rounded sensor's or a price's are.

belief += gain * ([move / step is whole] - belief)
"""

from __future__ import annotations

import math

import numpy as np

from ....simd.compiling import kernel
from ....simd.records import Record, Single

# Tuned.
_GAIN = 0.125
_BELIEVED, _ABANDONED = (
    0.7,
    0.3,
)  # a step is used above the one belief, and replaced below the other
_FINER_PRIOR, _NEW_PRIOR = 0.5, 0.4  # the belief in a step that divides the old one, or does not
_FIT = 1e-4  # of a step
_FINEST = 2000.0  # beyond this many steps, any move fits
_DECIMALS = 10.0 ** np.arange(10)


class Lattice(Record):
    step: float
    decimal: Single
    belief: Single  # the chance that the next move fits the step


@kernel
def step_of(lattice: Lattice, finest: float) -> tuple[float, float]:
    """The step and its decimal scale, or zeros where a lattice is not believed."""
    believed = lattice.belief > _BELIEVED and lattice.step > finest
    return (lattice.step, lattice.decimal) if believed else (0.0, 0.0)


@kernel
def _whole(number: float, tolerance: float) -> bool:
    return abs(number - np.rint(number)) <= tolerance


@kernel
def note_move(lattice: Lattice, last: float, value: float) -> None:
    size = abs(value - last)
    steps = size / lattice.step if lattice.step > 0.0 else math.inf
    fits = 0.5 < steps < _FINEST and _whole(steps, _FIT)
    lattice.belief += _GAIN * (fits - lattice.belief)
    finer = 1.0 / _FINEST < steps < 0.75 and _whole(1.0 / steps, _FIT)
    if finer or (not fits and lattice.belief < _ABANDONED):
        lattice.step = size
        lattice.belief = max(lattice.belief, _FINER_PRIOR) if finer else _NEW_PRIOR
        lattice.decimal = 0.0
        for decimal in _DECIMALS:
            if size * decimal > 0.5 and _whole(size * decimal, 1e-6):
                lattice.step, lattice.decimal = np.rint(size * decimal) / decimal, decimal
                break
    if lattice.decimal > 0.0 and np.rint(value * lattice.decimal) / lattice.decimal != value:
        lattice.decimal = 0.0
