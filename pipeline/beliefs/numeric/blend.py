"""The blend of three forecasts of the next move: the smooth model, analogues and persistence.

    quantile = sum(w (a smooth + b analogue + c persistence)),  over a grid with a + b + c = 1
    L = (1 + steepness * (loss - least loss) / size) ** (-1/4)

L stands in for a likelihood. It comes from the pinball loss, and is tempered so that no single
reading decides. Pure persistence is on the grid.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from ....scoring.distribution import K05, K10, K25, K45, K55, K75, K90, K95, KNOTS, pinball
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, minimum, smallest, sqrt, totals
from ....simd.records import Record
from ..weighing import weigh

# Tuned.
_SCORED = (K05, K10, K25, K45, K55, K75, K90, K95)
_STEEPNESS = 2.0
_HAZARD = 0.002

_QUARTERS = [(a, b, 4 - a - b) for a in range(5) for b in range(5 - a)]
SHARES = np.array([*_QUARTERS, (3.5, 0.5, 0)]) / 4
_SMOOTH, _ANALOGUE, _PERSISTENCE = map(constant, SHARES.T)
_EVEN, _NO_ANALOGUES = (
    constant(allowed / allowed.sum()) for allowed in (_ANALOGUE >= 0, _ANALOGUE == 0)
)


class Blend(Record, constants=[SHARES]):
    weights: Annotated[Lanes, len(SHARES)]


class Components(NamedTuple):
    """Three sets of quantiles for the next move, in the order of the columns of SHARES."""

    smooth: Lanes
    analogue: Lanes
    persistence: Lanes


@kernel
def prior(with_analogues: bool) -> Lanes:
    return _EVEN if with_analogues else _NO_ANALOGUES


@kernel
def mix(weights: Lanes, components: Components) -> Lanes:
    shares = totals((weights * _SMOOTH, weights * _ANALOGUE, weights * _PERSISTENCE, weights))
    return (
        shares[0] * components.smooth
        + shares[2] * components.persistence
        + shares[1] * components.analogue
    )


@kernel
def learn(weights: Lanes, components: Components, move: float, size: float, fresh: Lanes) -> Lanes:
    smooth, analogue, persistence = components
    losses = _SMOOTH * 0.0
    for knot in _SCORED:
        blended = (
            _SMOOTH * smooth[knot] + _ANALOGUE * analogue[knot] + _PERSISTENCE * persistence[knot]
        )
        losses += pinball(KNOTS[knot], blended, move)
    regret = (losses - smallest(losses)) * (_STEEPNESS / size)
    likelihood = 1.0 / sqrt(sqrt(1.0 + minimum(regret, 1e9)))
    return weigh(weights, likelihood, fresh, _HAZARD)
