"""When a limit is first reached if nobody tops up.

Spending S only grows, so P(reached by h) = P(S(h) >= distance). S is taken to be gamma, with the
mean m and relative variance v that `spending` gives, in Wilson and Hilferty's form:

    S = m max(1 - v₀ / 9 + z sqrt(v) / 3, 0)³,   for a standard normal z

v₀ leaves out the doubt about the estimates, which widens S but does not skew it. Where v is large
 this has an atom at 0, as rare payments do.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel, subroutine
from ....simd.lanes import Lanes, maximum
from .spending import Estimate, Sum, sum_over

_SHORTEST, _LONGEST = 1e-3, 100 * 365.25 * 86400.0  # seconds; anything later counts as never
_HALVINGS = 26  # of the range of log times, which leaves about a millionth


class Runway(NamedTuple):
    estimate: Estimate
    distance: float  # that is left to spend; not above 0 once the level has been reached
    since: float  # the local time at which it was left
    elapsed: float  # seconds from then to the time of asking


@kernel
def gamma_quantiles(spent: Sum, scores: Lanes) -> Lanes:
    """At these normal scores."""
    mean, chance, variance = spent
    root = maximum(1.0 - chance / 9.0 + scores * (math.sqrt(variance) / 3.0), 0.0)
    return mean * root * root * root


@kernel
def _score(runway: Runway, seconds: float) -> float:
    """The normal score of the chance that the distance is covered in so long."""
    mean, chance, variance = sum_over(runway.estimate, runway.since, seconds)
    root = (runway.distance / mean) ** (1.0 / 3.0)
    return (1.0 - chance / 9.0 - root) * 3.0 / math.sqrt(variance)


@subroutine
def chance_by(runway: Runway, horizon: float) -> float:
    if runway.distance <= 0.0:
        return 1.0
    score = _score(runway, max(runway.elapsed + horizon, _SHORTEST))
    return 0.5 * math.erfc(-score / math.sqrt(2.0))


@subroutine
def time_at(runway: Runway, score: float) -> float:
    """The quantile of the seconds left, at this normal score."""
    if runway.distance <= 0.0:
        return 0.0
    low, high = math.log(_SHORTEST), math.log(_LONGEST)
    for _ in range(_HALVINGS):
        middle = 0.5 * (low + high)
        low, high = (low, middle) if _score(runway, math.exp(middle)) >= score else (middle, high)
    return max(math.exp(high) - runway.elapsed, 0.0) if high < math.log(_LONGEST) else math.inf
