"""Which account of the next move to trust: the trackers', the analogues' or persistence's.

Each hypothesis is one way to average their quantiles, and pure persistence is among them.
The likelihood falls with the pinball loss, as a power so that no single reading decides.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from ....scoring.distribution import KNOTS, pinball
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, constant, minimum, smallest, sqrt, totals
from ....simd.records import Record
from ..weighing import weigh

_QUARTERS = [(smooth, like, 4 - smooth - like) for smooth in range(5) for like in range(5 - smooth)]
SHARES = np.array([*_QUARTERS, (3.5, 0.5, 0)]) / 4
_SMOOTH, _LIKE, _USUAL = map(constant, SHARES.T)
_EVEN, _UNLIKE = (constant(allowed / allowed.sum()) for allowed in (_LIKE >= 0, _LIKE == 0))


class Blend(Record, constants=[SHARES]):
    weights: Annotated[Lanes, len(SHARES)]


class Accounts(NamedTuple):
    """Three sets of quantiles for the next move."""

    smooth: Lanes
    like: Lanes
    usual: Lanes


@kernel
def prior(with_analogues: bool) -> Lanes:
    return _EVEN if with_analogues else _UNLIKE


@kernel
def mix(weights: Lanes, accounts: Accounts) -> Lanes:
    shares = totals((weights * _SMOOTH, weights * _LIKE, weights * _USUAL, weights))
    return shares[0] * accounts.smooth + shares[2] * accounts.usual + shares[1] * accounts.like


@kernel
def learn(weights: Lanes, accounts: Accounts, move: float, size: float, fresh: Lanes) -> Lanes:
    smooth, like, usual = accounts
    losses = _SMOOTH * 0.0
    for knot in (2, 3, 5, 7, 8, 10, 12, 13):
        blended = _SMOOTH * smooth[knot] + _LIKE * like[knot] + _USUAL * usual[knot]
        losses += pinball(KNOTS[knot], blended, move)
    regret = (losses - smallest(losses)) * (0.5 / size)
    likelihood = 1.0 / sqrt(sqrt(1.0 + minimum(4.0 * regret, 1e9)))
    return weigh(weights, likelihood, fresh, 0.002)
