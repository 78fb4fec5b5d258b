"""The one update rule, for a list of hypotheses and for a continuum of them.

Nothing here forgets. That a feed may change is itself a hypothesis: a hazard of switching from
one member of a list to another, or a drift of a regression's coefficients.
"""

from __future__ import annotations

from typing import Annotated

from ...simd.compiling import kernel
from ...simd.lanes import Lanes, total
from ...simd.records import Record

TINY = 2.0**-120  # keeps a total of weights above zero. As a power of two, it needs no doubles.


@kernel
def weigh(weights: Lanes, likelihood: Lanes, prior: Lanes | float, hazard: float) -> Lanes:
    """Bayes' rule. Then, with probability `hazard`, the truth is drawn afresh from the prior."""
    joint = weights * likelihood
    return joint * (1.0 - hazard) / (total(joint) + TINY) + hazard * prior


class Regression(Record):
    """Independent Gaussian beliefs about eight coefficients."""

    mean: Annotated[Lanes, 8]
    variance: Annotated[Lanes, 8]


@kernel
def regress(
    belief: Regression,
    inputs: Lanes,
    slope: float,
    curvature: float,
    drift: Lanes | float,
) -> None:
    """Bayes' rule, for a log likelihood with this slope and curvature in `mean · inputs`."""
    gain = belief.variance * inputs
    shrunk = gain / (1.0 + curvature * total(gain * inputs))
    belief.mean += shrunk * slope
    belief.variance += drift - shrunk * (gain * (0.999 * curvature))
