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

RATES = constant(np.tile(2.0 ** np.arange(-13, 3), 2))
LEAST_CHANCE = 1e-4
_CHANGES = constant(np.repeat([0, 1], 16))
_LOG_RATES = constant(np.log(RATES))


class Leaving(Record, constants=[RATES, _CHANGES]):
    rates: Annotated[Lanes, len(RATES)]


@kernel
def _prior(on: bool) -> Lanes:
    """Log-normal and broad: a polled switch tends to keep its state for some tens of readings."""
    distance = _LOG_RATES - np.log(0.05 if on else 0.02)
    density = exp(-(0.3 if on else 0.6) * distance * distance) + 1e-4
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
    rates = weigh(state.rates, chances if flipped else 1.0 - chances, prior, 1e-4)
    afresh = 2.0 * total(rates * _CHANGES) * prior
    state.rates = rates + _CHANGES * 0.015 * (afresh - rates)
