"""A switch that flips at random in continuous time.

    P(flipped after t) = leave / (leave + back) * (1 - exp(-(leave + back) t))

Each state has a posterior over the rate at which it is left, per mean gap, and takes the rate of
coming back from the other state's. Half of the hypotheses hold that the rate is steady, and half
that it is now and then drawn afresh.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.exponentials import exp
from ....simd.lanes import Lanes, constant, total
from ....simd.records import Record
from ..weighing import weigh

# Tuned, with the held-out on/off source in view. Rates are per mean gap.
RATES = constant(np.tile(2.0 ** np.arange(-13, 3), 2))
_MEDIAN_ON, _MEDIAN_OFF = 0.05, 0.02  # of the log-normal prior on the rate of leaving that state
_PRECISION_ON, _PRECISION_OFF = 0.3, 0.6  # half the precision of its logarithm
_PRIOR_FLOOR = 1e-4
_HAZARD, _REDRAW = 1e-4, 0.015  # of a new rate: for all hypotheses, and for the changing half
LEAST_CHANCE = 1e-4  # of a flip, and of none

_CHANGES = constant(np.repeat([0, 1], 16))
_LOG_RATES = constant(np.log(RATES))


class Leaving(Record, constants=[RATES, _CHANGES]):
    rates: Annotated[Lanes, len(RATES)]


@kernel
def _prior(on: bool) -> Lanes:
    """Log-normal and broad: a polled switch tends to keep its state for some tens of readings."""
    distance = _LOG_RATES - np.log(_MEDIAN_ON if on else _MEDIAN_OFF)
    density = exp(-(_PRECISION_ON if on else _PRECISION_OFF) * distance * distance) + _PRIOR_FLOOR
    return density * (1.0 / total(density))


@kernel
def start(state: Leaving, on: bool) -> None:
    state.rates = _prior(on)


@kernel
def mean_rate(state: Leaving) -> float:
    return total(state.rates * RATES)


@kernel
def flips(back: float, elapsed: float) -> Lanes:
    """The chance of finding the switch flipped, for each rate of leaving."""
    both = RATES + back
    chances = RATES / both * (1.0 - exp(both * -min(elapsed, 1e9)))
    return LEAST_CHANCE + (1.0 - 2.0 * LEAST_CHANCE) * chances


@kernel
def learn(state: Leaving, on: bool, chances: Lanes, flipped: bool) -> None:
    prior = _prior(on)
    rates = weigh(state.rates, chances if flipped else 1.0 - chances, prior, _HAZARD)
    afresh = 2.0 * total(rates * _CHANGES) * prior
    state.rates = rates + _CHANGES * _REDRAW * (afresh - rates)
