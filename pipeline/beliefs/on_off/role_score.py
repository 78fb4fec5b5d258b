"""A role's score against its reference: Brier and AUC, each beside persistence's.

The AUC counts pairs in a histogram of z. Its bins are very fine beside the poles and zero, where
a stuck belief ripples, so that a second count can show what is left when z is rounded.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, count, total, where
from ....simd.records import Record
from .role import POLE

_RIPPLES = np.geomspace(1e-9, 0.005, 24)
_UPPER = np.r_[_RIPPLES, np.linspace(0.005, POLE - 0.005, 49)[1:-1], POLE - _RIPPLES[::-1]]
_EDGES = np.r_[-_UPPER[::-1], _UPPER, 2.0, 3.0]  # each bin's upper end
_CENTRES = (_EDGES + np.r_[-POLE, _EDGES[:-1]]) / 2
_BIN_EDGES, _ROUNDED = (
    constant(_EDGES, np.float64),
    constant(np.rint(100 * _CENTRES.clip(-POLE, POLE))),
)
_BINS = constant(np.arange(len(_EDGES)))

Histogram = Annotated[Lanes, len(_EDGES), np.uint32]


class Truth(Record, permanent=True, constants=[_EDGES]):
    when_on: Histogram
    when_off: Histogram
    ons: float
    offs: float
    in_order: float  # pairs of an ON and an OFF in which z was higher at the ON; a tie is half
    in_order_rounded: float
    squared_error: float
    last: float  # +1 or -1; 0 before the reference's first reading
    turned_on: float
    turned_off: float


@kernel
def _pairs(others: Lanes, ranks: Lanes, place: int, y: float) -> float:
    return total(
        others * where(ranks == ranks[place], 0.5, (y * (ranks[place] - ranks) > 0.0) * 1.0)
    )


@kernel
def score(truth: Truth, z: float, y: float) -> None:
    """The reference reads y = ±1 while the role stands at z. Its first reading is not scored."""
    last, truth.last = truth.last, y
    if last == 0.0:
        return
    place, others = count(z > _BIN_EDGES), truth.when_off if y > 0.0 else truth.when_on
    truth.in_order += _pairs(others, _BINS, place, y)
    truth.in_order_rounded += _pairs(others, _ROUNDED, place, y)
    truth.squared_error += (0.5 * (z - y)) ** 2
    this_bin = where(place == _BINS, 1.0, 0.0)
    if y > 0.0:
        truth.when_on += this_bin
        truth.ons += 1.0
        truth.turned_on += last != y
    else:
        truth.when_off += this_bin
        truth.offs += 1.0
        truth.turned_off += last != y


@kernel
def aucs(truth: Truth) -> tuple[float, float]:
    """As z is, and with z rounded to two decimals."""
    pairs = truth.ons * truth.offs
    return truth.in_order / pairs, truth.in_order_rounded / pairs
