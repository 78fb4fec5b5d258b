"""What one look finds: each hypothesis's quantiles of the change, and statistics of the path."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import Annotated

import numpy as np

from ....scoring.distribution import KNOTS
from ....simd.buffers import cells, set_cells, temporary
from ....simd.compiling import kernel, subroutine
from ....simd.lanes import Lanes, constant, largest, minimum, total, where
from ....simd.records import Record, cell, set_cell
from .path import PLACES, SAMPLES


class Hypothesis(IntEnum):
    """A season's `LEVEL` is followed by its `CHANGE`."""

    TRACKERS = 0  # the forecast for a next reading at that age
    MARKOV = 1  # a Wiener process from the last value, or for an on/off feed a two-state chain
    PERSISTENCE = 2  # the feed changes as it has over that long
    TREND = 3  # as it has lately
    ANALOGUES = 4  # as it has from a like value, after a like move, or after a like spell
    RECENT_LEVEL = 5  # it returns to its values of the last two ages,
    MEDIUM_LEVEL = 6  # of the last sixteen,
    LONG_LEVEL = 7  # or of the last few hundred
    DAILY_LEVEL = 8  # it has the value that it had at that time on other days
    DAILY_CHANGE = 9  # it changes as it did between the same times on other days
    WEEKLY_LEVEL = 10
    WEEKLY_CHANGE = 11
    MONTHLY_LEVEL = 12
    MONTHLY_CHANGE = 13
    CYCLE_LEVEL = 14  # the same, for a period that is found in the path
    CYCLE_CHANGE = 15


HYPOTHESES, WIDTH = len(Hypothesis), len(KNOTS)
SIZES, RATIOS = 32, 16

_HALF = SAMPLES // 2  # as many as fit in the processor's registers
_UNREACHED = constant(np.full(WIDTH, np.inf))


class Proposals(Record):
    quantiles: Annotated[Lanes, HYPOTHESES * WIDTH]  # at KNOTS, hypothesis by hypothesis
    support: Annotated[Lanes, HYPOTHESES]  # the effective number of samples; 0 if there are none
    sizes: Annotated[Lanes, SIZES]  # statistics in the feed's unit, NaN if unknown
    ratios: Annotated[Lanes, RATIOS]  # statistics with no unit
    sizes_noted: int
    ratios_noted: int


class _Sample(Record):
    values: Annotated[Lanes, SAMPLES]
    weights: Annotated[Lanes, SAMPLES]
    reached: Annotated[Lanes, SAMPLES]  # the weight of the values that are no higher


_new_sample = temporary(_Sample)


@kernel
def note_size(evidence: Proposals, size: float) -> None:
    """The gate knows statistics by their order, so every look must note the same ones."""
    set_cell(evidence, "sizes", evidence.sizes_noted, size)
    evidence.sizes_noted += 1


@kernel
def note_ratio(evidence: Proposals, ratio: float) -> None:
    set_cell(evidence, "ratios", evidence.ratios_noted, ratio)
    evidence.ratios_noted += 1


@kernel
def propose(evidence: Proposals, hypothesis: int, quantiles: Lanes, support: float) -> None:
    set_cells(evidence, "quantiles", hypothesis * WIDTH, quantiles)
    set_cell(evidence, "support", hypothesis, support)


@subroutine
def propose_sample(
    evidence: Proposals, hypothesis: int, values: Lanes, weights: Lanes, on_off: bool
) -> None:
    """The weighted quantiles of the known values. For an on/off feed, each is their mean size."""
    weights = where((values == values) & (weights > 0.0), weights, 0.0)
    weight = total(weights)
    if not weight > 1e-20:
        propose(evidence, hypothesis, KNOTS * 0.0, 0.0)
        return
    weights *= 1.0 / weight
    support = 1.0 / total(weights * weights)
    if on_off:
        flips = total(where(weights > 0.0, abs(values) * weights, 0.0))
        propose(evidence, hypothesis, KNOTS * 0.0 + flips, support)
        return

    # Counting in parallel is several times faster than sorting.
    sample = _new_sample()
    sample.values, sample.weights = where(weights > 0.0, values, math.inf), weights
    used = int(largest(where(weights > 0.0, PLACES, 0.0))) + 1  # a young feed fills few
    sample.reached = weights
    for start in range(0, used, _HALF):
        some = cells(sample, "values", start, _HALF)
        reached = cells(sample, "weights", start, _HALF) * 0.0
        for place in range(used):
            at_most = cell(sample, "values", place) <= some
            reached += where(at_most, cell(sample, "weights", place), 0.0)
        set_cells(sample, "reached", start, reached)
    even = odd = _UNREACHED
    for place in range(0, used, 2):
        even, odd = _lowered(even, sample, place), _lowered(odd, sample, place + 1)
    highest = largest(where(weights > 0.0, values, -math.inf))
    propose(evidence, hypothesis, minimum(minimum(even, odd), highest), support)


@kernel
def _lowered(quantiles: Lanes, sample: _Sample, place: int) -> Lanes:
    reaches = cell(sample, "reached", place) >= KNOTS
    return minimum(quantiles, where(reaches, cell(sample, "values", place), math.inf))
