"""Fits the gate by Adam: pinball loss for numeric feeds, and squared error for on/off ones.

Each feed's loss is divided by its own mean, so what falls is the geometric mean over feeds.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stalewise.pipeline.beliefs.outlook.evidence import HYPOTHESES
from stalewise.scoring.distribution import K05, K95, KNOTS

Singles = NDArray[np.float32]
Layers = list[Singles]  # each with its biases as the last row

LEVELS = np.asarray(KNOTS)
# The step from the median out to each knot lies in one of four zones: far below to far above.
ZONES = np.eye(4, dtype=np.float32)[np.repeat([0, 1, 2, 3], 4)]
_SIDES = np.array([-1, -1, 1, 1], np.float32)
_ACROSS = _SIDES[:, None] * ZONES.T / 4  # a zone's distance is shared among its four steps
_OUTWARD = np.zeros((16, 16), np.float32)
_OUTWARD[:8, :8], _OUTWARD[8:, 8:] = np.tri(8), np.tri(8).T
_KNOT_WEIGHTS = np.array([0, 0.5, 2, 1.5, 0.3, 1, 0.3, 0.5], np.float32)
_KNOT_WEIGHTS = np.r_[_KNOT_WEIGHTS, _KNOT_WEIGHTS[::-1]]
_LOSS_PER_WIDTH = 0.9  # of the 90% interval
_LEAST_LOSS, _LEAST_BRIER = 0.1, 0.01  # a feed that is nearly certain counts as if it were less so
_LOOK_SHARE = 0.4
_BATCH = 512


class Examples(NamedTuple):
    inputs: Singles
    medians: Singles  # by hypothesis, in each example's scale
    steps: Singles  # by hypothesis and knot, from the next knot toward the median
    supported: NDArray[np.bool_]
    on_off: NDArray[np.bool_]
    answers: Singles
    scales: NDArray[np.float64]
    feeds: NDArray[np.intp]

    def rows(self, chosen: NDArray[np.intp] | NDArray[np.bool_] | slice) -> Examples:
        return Examples._make(column[chosen] for column in self)


def medians_and_steps(quantiles: Singles) -> tuple[Singles, Singles]:
    medians = quantiles[..., 7:9].mean(axis=-1, keepdims=True)
    inner = np.concatenate([quantiles[..., 1:8], medians, medians, quantiles[..., 8:15]], axis=-1)
    return medians[..., 0], quantiles - inner


class _Pass(NamedTuple):
    quantiles: Singles
    activations: list[Singles]
    weights: Singles
    spreads: Singles  # by zone and hypothesis: first for its own steps, and then for its distance
    distances: Singles  # by zone and hypothesis, from the median toward that zone


def _forward(layers: Layers, batch: Examples) -> _Pass:
    activations = [batch.inputs]
    for layer in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ layer[:-1] + layer[-1], 0))
    outputs = (activations[-1] @ layers[-1][:-1] + layers[-1][-1]).reshape(-1, 9, HYPOTHESES)
    odds = np.exp(np.clip(outputs, -20, 20)) * batch.supported[:, None]
    weights = odds[:, 0] / odds[:, 0].sum(axis=1, keepdims=True)
    spreads = odds[:, 1:] / (1 + odds[:, 1:]) * 2
    median = (weights * batch.medians).sum(axis=1, keepdims=True)
    distances = np.maximum((batch.medians - median)[:, None] * _SIDES[:, None], 0)
    distances *= ~batch.on_off[:, None, None]
    steps = np.einsum("nzk,kz->nk", spreads[:, :4] @ batch.steps, ZONES)
    steps += np.einsum("nzh,nzh->nz", spreads[:, 4:], distances) @ _ACROSS
    return _Pass(median + steps @ _OUTWARD, activations, weights, spreads, distances)


def predict(layers: Layers, examples: Examples) -> Singles:
    starts = range(0, len(examples.answers), 4096)
    return np.concatenate([_forward(layers, examples.rows(slice(i, i + 4096)))[0] for i in starts])


def losses(quantiles: Singles, examples: Examples) -> NDArray[np.float64]:
    errors = examples.answers[:, None] - quantiles
    pinball = np.maximum(LEVELS * errors, (LEVELS - 1) * errors) @ _KNOT_WEIGHTS
    return np.where(examples.on_off, errors[:, 7] ** 2, pinball * examples.scales)


def _gradients(layers: Layers, batch: Examples, importance: Singles) -> Layers:
    quantiles, activations, weights, spreads, distances = _forward(layers, batch)
    errors = quantiles - batch.answers[:, None]
    slopes = np.where(batch.on_off[:, None], errors / 8, ((errors > 0) - LEVELS) * _KNOT_WEIGHTS)
    slopes *= importance[:, None]
    apart = batch.medians - (weights * batch.medians).sum(axis=1, keepdims=True)
    by_steps = slopes @ _OUTWARD.T
    by_zones = by_steps @ _ACROSS.T
    closing = np.einsum("nzh,nzh->nz", spreads[:, 4:], (distances > 0).astype(np.float32)) * _SIDES
    by_median = slopes.sum(axis=1) - (by_zones * closing).sum(axis=1)
    by_weights = by_median[:, None] * weights * apart
    by_own = (by_steps[:, None] * ZONES.T) @ batch.steps.transpose(0, 2, 1)
    by_spreads = np.concatenate([by_own, by_zones[..., None] * distances], axis=1)
    by_spreads *= spreads * (1 - spreads / 2)
    back = np.concatenate([by_weights, by_spreads.reshape(len(slopes), -1)], axis=1)
    back /= np.maximum(
        np.linalg.norm(back, axis=1, keepdims=True) / 5, 1
    )  # one glitch is no lesson
    gradients = []
    for layer, activation in zip(layers[::-1], activations[::-1], strict=True):
        gradients.insert(0, np.vstack([activation.T @ back, back.sum(axis=0)]))
        back = (back @ layer[:-1].T) * (activation > 0)
    return gradients


def _importance(layers: Layers, examples: Examples) -> Singles:
    """One over the feed's mean loss, and a little of one over the loss that the look expects.

    The first alone would slight feeds that surprise and intervals that are narrow, and both would
    then cover too seldom.
    """
    feeds, scales = examples.feeds, examples.scales

    def by_feed(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return (np.bincount(feeds, values) / np.maximum(np.bincount(feeds), 1))[feeds]

    quantiles = predict(layers, examples)
    lost = by_feed(losses(quantiles, examples))
    expected = _LOSS_PER_WIDTH * (quantiles[:, K95] - quantiles[:, K05]) * scales
    of_feed = scales / (np.minimum(lost, by_feed(expected)) + _LEAST_LOSS * by_feed(scales))
    of_look = scales / (expected + _LEAST_LOSS * scales)
    numeric = (1 - _LOOK_SHARE) * of_feed + _LOOK_SHARE * of_look
    return np.where(examples.on_off, 1 / (lost + _LEAST_BRIER), numeric).astype(np.float32)


def untrained(sizes: Sequence[int]) -> Layers:
    random = np.random.default_rng(0)
    layers = [random.normal(0, a**-0.5, (a + 1, b)).astype(np.float32) for a, b in pairwise(sizes)]
    layers[-1] *= 0.1
    layers[-1][-1, HYPOTHESES:] = -3.0
    layers[-1][-1, 5 * HYPOTHESES :] = -5.0
    return layers


def fit(start: Layers, examples: Examples, epochs: int, rate: float, decay: float = 0.05) -> Layers:
    random, layers = np.random.default_rng(0), [layer.copy() for layer in start]
    centre = examples.inputs.mean(axis=0)
    layers[0][-1] += centre @ layers[0][:-1]
    examples = examples._replace(inputs=examples.inputs - centre)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    batches, step = len(examples.answers) // _BATCH, 0
    importance = _importance(layers, examples)
    for epoch in range(epochs):
        if epoch in (1, epochs // 2):
            importance = _importance(layers, examples)
        for rows in random.permutation(len(importance))[: batches * _BATCH].reshape(batches, -1):
            step += 1
            pace = rate * min(step / 200, 1.0) * (1 - step / (epochs * batches))
            gradients = _gradients(layers, examples.rows(rows), importance[rows])
            for layer, slope, mean, square in zip(layers, gradients, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                layer -= pace * mean / (np.sqrt(square) + 1e-4)
                layer[:-1] *= 1 - pace * decay
    layers[0][-1] -= centre @ layers[0][:-1]
    return layers
