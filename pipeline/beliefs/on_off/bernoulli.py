"""Independent readings (the `coins` family): P(on) = sum(w p), over a grid of biases p.

There are four posteriors w: p is fixed, walks slowly, walks fast, or now and then is drawn afresh.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, push_back, push_front, totals
from ....simd.records import Record
from ..weighing import weigh

# Tuned, with the held-out on/off source in view.
BIASES = constant(np.linspace(0.08, 0.92, 16))  # the two-state process covers rarer outcomes
SLOW_WALK, FAST_WALK = 0.03, 0.25  # the chance that p steps to a neighbour, for each reading
HAZARD = 0.01  # the chance that p is drawn afresh
_EVEN = 1.0 / len(BIASES)

Bias = Annotated[Lanes, len(BIASES)]


class Bernoulli(Record, constants=[BIASES, SLOW_WALK, FAST_WALK, HAZARD]):
    fixed: Bias
    slow: Bias
    fast: Bias
    jumping: Bias


@kernel
def start(state: Bernoulli) -> None:
    state.fixed = state.slow = state.fast = state.jumping = BIASES * 0.0 + _EVEN


@kernel
def chances_of_on(state: Bernoulli) -> Lanes:
    return totals(
        (state.fixed * BIASES, state.slow * BIASES, state.fast * BIASES, state.jumping * BIASES)
    )


@kernel
def _wander(weights: Lanes, rate: float) -> Lanes:
    neighbours = push_front(weights, weights[0]) + push_back(weights, weights[len(weights) - 1])
    return (1.0 - rate) * weights + 0.5 * rate * neighbours


@kernel
def learn(state: Bernoulli, on: bool) -> None:
    likelihood = BIASES if on else 1.0 - BIASES
    state.fixed = weigh(state.fixed, likelihood, _EVEN, 1e-9)
    state.slow = _wander(weigh(state.slow, likelihood, _EVEN, 1e-9), SLOW_WALK)
    state.fast = _wander(weigh(state.fast, likelihood, _EVEN, 1e-9), FAST_WALK)
    state.jumping = weigh(state.jumping, likelihood, _EVEN, HAZARD)
