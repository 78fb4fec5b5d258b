"""The evidence of a look as the gate's inputs, which no unit or offset changes."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ....scoring.distribution import K01, K10, K45, K55, K90, K99
from ....simd.buffers import gather, set_cells
from ....simd.compiling import kernel, subroutine
from ....simd.exponentials import log
from ....simd.lanes import Lanes, clip, constant, minimum, total, where
from ....simd.records import Record
from .evidence import HYPOTHESES, RATIOS, SIZES, WIDTH, Hypothesis, Proposals

INPUTS = 4 * HYPOTHESES + SIZES + RATIOS

_ROWS = constant(np.arange(HYPOTHESES) * WIDTH)
_SETS_SCALE = constant(
    [1.0 if Hypothesis.TRACKERS < each < Hypothesis.DAILY_LEVEL else 0.03 for each in Hypothesis]
)
_FLIP_SCALE = 0.3  # for an on/off feed, whose evidence is chances of a flip


class Inputs(Record):
    values: Annotated[Lanes, INPUTS]


@kernel
def medians(evidence: Proposals) -> Lanes:
    return 0.5 * (_at_knot(evidence, K45) + _at_knot(evidence, K55))


@kernel
def _at_knot(evidence: Proposals, knot: int) -> Lanes:
    return gather(evidence, "quantiles", _ROWS + knot)


@kernel
def _squashed(ratios: Lanes) -> Lanes:
    """Linear near zero and logarithmic beyond. What is unknown becomes 0."""
    size = 0.5 * log(1.0 + 8.0 * minimum(abs(ratios), 100.0))
    return where(ratios > 0.0, size, where(ratios < 0.0, -size, 0.0))


@subroutine
def fill(inputs: Inputs, evidence: Proposals, on_off: bool) -> float:
    """Returns the scale that sizes were divided by."""
    centres, support = medians(evidence), evidence.support
    below, above = centres - _at_knot(evidence, K10), _at_knot(evidence, K90) - centres
    extremes = _at_knot(evidence, K99) - _at_knot(evidence, K01)
    counted = where(support > 0.0, _SETS_SCALE, 0.0)
    scale = total(counted * (abs(centres) + 0.4 * (below + above) + 0.02 * extremes))
    scale = _FLIP_SCALE if on_off else max(scale / total(counted), 1e-15)

    set_cells(inputs, "values", 0, _squashed(centres * (1.0 / scale)))
    set_cells(inputs, "values", HYPOTHESES, _squashed(below * (1.0 / scale)))
    set_cells(inputs, "values", 2 * HYPOTHESES, _squashed(above * (1.0 / scale)))
    set_cells(inputs, "values", 3 * HYPOTHESES, 0.4 * log(1.0 + support))
    set_cells(inputs, "values", 4 * HYPOTHESES, _squashed(evidence.sizes * (1.0 / scale)))
    ratios = where(evidence.ratios == evidence.ratios, clip(evidence.ratios, -3.0, 3.0), 0.0)
    set_cells(inputs, "values", 4 * HYPOTHESES + SIZES, ratios)
    return scale
