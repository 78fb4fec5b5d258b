"""Weighs the hypotheses of a look, with a small network that is the same for every feed.

    median           = sum over h of  weight[h] * median[h]
    q[k] - q[k - 1]  = sum over h of  spread[zone(k), h] * (q[h, k] - q[h, k - 1])
                                    + dissent[zone(k), h] * distance[h] / 4

The four zones are the two tails and the two halves of the middle. A hypothesis's distance is how
far its median lies from the weighed one, if toward that zone. Weights sum to 1 and the rest are
positive, so quantiles never cross.

The network chooses only these coefficients: every number that they multiply comes from the feed's
own readings. `python -m benchmarks.gate` fits it, and writes `gate.npy`.
"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from ....scoring.distribution import K05, K95
from ....simd.buffers import cells, gather, temporary
from ....simd.compiling import kernel, subroutine
from ....simd.exponentials import exp
from ....simd.lanes import (
    Lanes,
    clip,
    constant,
    maximum,
    push_back,
    push_front,
    total,
    where,
)
from ....simd.records import Record, cell, reader
from .evidence import HYPOTHESES, WIDTH, Proposals
from .inputs import INPUTS, Inputs, fill, medians

FILE = Path(__file__).with_name("gate.npy")
FIRST, SECOND, ZONES = 64, 64, 4
OUTPUTS = (1 + 2 * ZONES) * HYPOTHESES
LARGEST_OUTPUT, LARGEST_SPREAD = 20.0, 2.0

_SPREADS = 2 * ZONES * HYPOTHESES
_ZONE = constant(np.arange(WIDTH) * ZONES // WIDTH)
_LEAST_STEPS = constant([4.0, 0.7, *[0.0] * (WIDTH - 4), 0.7, 4.0])  # near Student's t with 3
_SIDES = constant(np.sign(np.arange(WIDTH) - (WIDTH - 1) / 2) * ZONES / WIDTH)
_LOWER_HALF = constant(np.arange(WIDTH) < WIDTH // 2, np.bool_)
_INNERMOST = constant(abs(np.arange(WIDTH) - (WIDTH - 1) / 2) < 1, np.bool_)


class Network(Record):
    """Each layer has a row for each of its inputs, and then a row of biases."""

    first: Annotated[Lanes, (INPUTS + 1) * FIRST]
    second: Annotated[Lanes, (FIRST + 1) * SECOND]
    third: Annotated[Lanes, (SECOND + 1) * OUTPUTS]


class _Activations(Record):
    inputs: Inputs
    first: Annotated[Lanes, FIRST]
    second: Annotated[Lanes, SECOND]
    spreads: Annotated[Lanes, _SPREADS]  # and then the dissents


class Weighed(NamedTuple):
    changes: Lanes  # quantiles at KNOTS. For an on/off feed, each is the chance of a flip.
    weights: Lanes  # of the hypotheses, in the median


_NETWORK = np.load(FILE).astype(np.float32).view(np.uint8)
_network_at, _new_activations = reader(Network), temporary(_Activations)


@subroutine
def weigh_evidence(evidence: Proposals, on_off: bool) -> Weighed:
    network, active = _network_at(_NETWORK, 0), _new_activations()
    fill(active.inputs, evidence, on_off)
    sums = cells(network, "first", INPUTS * FIRST, FIRST)
    for row in range(INPUTS):
        sums += cell(active.inputs, "values", row) * cells(network, "first", row * FIRST, FIRST)
    active.first = maximum(sums, 0.0)
    sums = cells(network, "second", FIRST * SECOND, SECOND)
    for row in range(FIRST):
        sums += cell(active, "first", row) * cells(network, "second", row * SECOND, SECOND)
    active.second = maximum(sums, 0.0)

    weights = cells(network, "third", SECOND * OUTPUTS, HYPOTHESES)
    spreads = cells(network, "third", SECOND * OUTPUTS + HYPOTHESES, _SPREADS)
    for row in range(SECOND):
        activation = cell(active, "second", row)
        weights += activation * cells(network, "third", row * OUTPUTS, HYPOTHESES)
        spreads += activation * cells(network, "third", row * OUTPUTS + HYPOTHESES, _SPREADS)
    weights = where(evidence.support > 0.0, _odds(weights), 0.0)
    weights /= total(weights)
    active.spreads = LARGEST_SPREAD * _odds(spreads) / (1.0 + _odds(spreads))
    if on_off:
        return Weighed(_ZONE * 0.0 + total(weights * medians(evidence)), weights)
    return Weighed(_combine(evidence, weights, active), weights)


@kernel
def _odds(outputs: Lanes) -> Lanes:
    return exp(clip(outputs, -LARGEST_OUTPUT, LARGEST_OUTPUT))


@kernel
def _combine(evidence: Proposals, weights: Lanes, active: _Activations) -> Lanes:
    """A hypothesis with no support has quantiles of zero, so it adds nothing."""
    centres, steps = medians(evidence), _ZONE * 0.0
    median = total(weights * centres)
    for hypothesis in range(HYPOTHESES):
        own = cells(evidence, "quantiles", hypothesis * WIDTH, WIDTH)
        inner = where(_LOWER_HALF, push_back(own, 0.0), push_front(own, 0.0))
        spreads = gather(active, "spreads", _ZONE * HYPOTHESES + hypothesis)
        steps += spreads * abs(own - where(_INNERMOST, centres[hypothesis], inner))
        if cell(evidence, "support", hypothesis) > 0.0:
            dissents = gather(active, "spreads", (_ZONE + ZONES) * HYPOTHESES + hypothesis)
            steps += dissents * maximum((centres[hypothesis] - median) * _SIDES, 0.0)
    # Sixty-four samples show little of the outermost 5%, which are taken to be heavy.
    reached = _outward(steps)
    to_5_percent = where(_LOWER_HALF, -reached[K05], reached[K95])
    return median + _outward(maximum(steps, _LEAST_STEPS * to_5_percent))


@kernel
def _outward(steps: Lanes) -> Lanes:
    """Running sums from the middle, so that a long tail costs the other knots no precision."""
    reached = steps
    for _ in range(WIDTH // 2 - 1):
        inner = where(_LOWER_HALF, push_back(reached, 0.0), push_front(reached, 0.0))
        reached = steps + where(_INNERMOST, 0.0, inner)
    return where(_LOWER_HALF, -reached, reached)
