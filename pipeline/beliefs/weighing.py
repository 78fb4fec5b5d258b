"""The two update rules: for a list of hypotheses, and for the coefficients of a regression.

    weigh     w <- (1 - hazard) w L / sum(w L) + hazard prior            (fixed share)
    regress   k = v x / (1 + c sum(v x²));  m += k s;  v += drift - c k v x

`weigh` is Bayes' rule where L is a likelihood, as for on/off feeds. The numeric families pass a
tempered or loss-based L, and say so. `regress` is a Laplace approximation with independent
coefficients, of mean m and variance v, for a log likelihood with slope s and curvature c.
"""

from __future__ import annotations

from typing import Annotated

from ...simd.compiling import kernel
from ...simd.lanes import Lanes, constant, total
from ...simd.records import Record

TINY = 2.0**-120  # keeps a total of weights above zero. As a power of two, it needs no doubles.
_MOST_SHRINKAGE = 0.999  # of a variance in one update, which keeps it above zero


@kernel
def weigh(weights: Lanes, likelihood: Lanes, prior: Lanes | float, hazard: float) -> Lanes:
    """Bayes' rule. Then, with probability `hazard`, the truth is drawn afresh from the prior."""
    joint = weights * likelihood
    return joint * (1.0 - hazard) / (total(joint) + TINY) + hazard * prior


class Regression(Record):
    """Independent Gaussian beliefs about eight coefficients."""

    mean: Annotated[Lanes, 8]
    variance: Annotated[Lanes, 8]


def coefficient_priors(**priors: tuple[float, float]) -> tuple[Lanes, Lanes]:
    """Each input's (mean, variance), in the order of the inputs, as means and variances."""
    means, variances = zip(*priors.values(), strict=True)
    return constant(means), constant(variances)


@kernel
def regress(
    belief: Regression,
    inputs: Lanes,
    slope: float,
    curvature: float,
    drift: Lanes | float,
) -> None:
    """`slope` and `curvature` are those of the log likelihood in `mean · inputs`."""
    gain = belief.variance * inputs
    shrunk = gain / (1.0 + curvature * total(gain * inputs))
    belief.mean += shrunk * slope
    belief.variance += drift - shrunk * (gain * (_MOST_SHRINKAGE * curvature))
