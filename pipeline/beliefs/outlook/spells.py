"""An on/off feed changes as it did after a like spell in this state, at a like time of day.

    P(flipped after the age) = (sum(w flipped) + n P₀) / (sum(w) + n)

The sums are over one ring's cells in the present state. P₀ is the same estimate with a weight
fewer: first the time of day is left out, and then the length of the spell. So a door that has been
open for days is taken to stay open, though it is usually shut within minutes.
"""

from __future__ import annotations

import math

import numpy as np

from ....simd.compiling import subroutine
from ....simd.records import cell
from ..clock import DAY
from .history import BLOCK, STARTS, STEPS
from .path import Look, Path, ring_within

_HOUR, _COARSEST = 3600.0, 4.0  # a cell is no longer than that, nor than so many ages
_UNBROKEN = 0.02  # of a cell, may be in the other state within a spell
_SHORTEST = 0.3  # cells, added to each spell before they are compared
_HOURS_APART = 1.5 * _HOUR / DAY  # of a day, at which a cell has a quarter of the weight
_PRIOR_OF_SPELL, _PRIOR_OF_HOUR = 12.0, 4.0  # cells


@subroutine
def chance_of_flip(path: Path, look: Look) -> tuple[float, float]:
    """The chance, and the number of cells that it rests on."""
    ring = max(path.finest, ring_within(min(_COARSEST * look.age, _HOUR)))
    step, newest = STEPS[ring], int(cell(path, "newest", ring))
    oldest = max(STARTS[ring] * BLOCK, newest - int(path.life / step))
    lag = cell(path, "lags", ring) / step
    present = 0.0
    for place in range(newest, oldest - 1, -1):
        other = abs(cell(path, "values", place))
        if other > _UNBROKEN:
            present += 0.5 * (1.0 - other)
            break
        present += 1.0
    ahead = min(look.age / step, 0.5 * (newest - oldest))
    whole, share = int(ahead), ahead - int(ahead)
    spell = known = away = cells_seen = flips = like = like_flips = alike = alike_flips = 0.0
    for place in range(oldest, newest - whole):
        other = abs(cell(path, "values", place))
        spell = 0.5 * (1.0 - other) if other > _UNBROKEN else spell + 1.0
        sooner, later = cell(path, "values", place + whole), cell(path, "values", place + whole + 1)
        flipped = abs(sooner + share * (later - sooner))
        if math.isnan(other + flipped):
            continue
        then, now = spell + _SHORTEST, present + _SHORTEST
        days = (newest - place + lag) * (step / DAY)
        apart = (days - np.rint(days)) * (1.0 / _HOURS_APART)
        weight, known, away = 1.0 - other, known + 1.0, away + other
        cells_seen, flips = cells_seen + weight, flips + weight * flipped
        weight *= (2.0 * then * now / (then * then + now * now)) ** 2
        like, like_flips = like + weight, like_flips + weight * flipped
        weight /= (1.0 + apart * apart) ** 2
        alike, alike_flips = alike + weight, alike_flips + weight * flipped
    usual = (flips + 0.3 * (away + 0.2) / (known + 1.0)) / (cells_seen + 0.3)
    at_any_hour = (like_flips + _PRIOR_OF_SPELL * usual) / (like + _PRIOR_OF_SPELL)
    chance = (alike_flips + _PRIOR_OF_HOUR * at_any_hour) / (alike + _PRIOR_OF_HOUR)
    return chance, alike + 1.0
