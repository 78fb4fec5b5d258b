"""The coin streams of "There is no forgetting": its mixture, its forgetter, and our belief."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import permutations, product
from typing import Annotated, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from stalewise.pipeline.beliefs.weighing import weigh
from stalewise.pipeline.decisions.utility import Choice, choose
from stalewise.simd.lanes import Lanes
from stalewise.simd.records import Record, reader
from tests.helpers.feeds import Feed, Floats, data_folder, read
from tests.helpers.measures import MEAN
from tests.helpers.product import engine_with, forecast

from .figures import Figure, from_data

STREAMS = {
    "drifting": [
        Figure("bits, mixture", "339.7824"),
        Figure("bits, best forgetter", "340.88"),
        Figure("best forgetting factor", "0.95"),
        Figure("top hypothesis", "walk, rate 0.1"),
        Figure("bits of the first 250", "207.098"),
        Figure("the same without the walks", "211.055"),
        Figure("bits, stalewise's on/off belief", ""),
    ],
    "stationary": [
        Figure("bits, mixture", "351.1062"),
        Figure("bits, best forgetter", "350.33"),
        Figure("best forgetting factor", "1"),
        Figure("top hypothesis", "constant 0.7"),
        Figure("bits, stalewise's on/off belief", ""),
    ],
    "flip": [
        Figure("bits, mixture", "96.6828"),
        Figure("bits, best forgetter", "102.99"),
        Figure("best forgetting factor", "0.9"),
        Figure("top hypothesis", "0.9 until 60, then 0.1"),
        Figure("its posterior", "0.638"),
        Figure("entropy at t = 59, bits", "3.149"),
        Figure("its later peak", "3.953"),
        Figure("consults at", "0 1 3 4 65 66 67 68 69 70"),
        Figure("bits, stalewise's on/off belief", ""),
    ],
}
BIASES = np.arange(1, 10) / 10
WALK_RATES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])
CHANGES = np.array([(t, *pair) for t, pair in product(range(5, 81, 5), permutations(BIASES, 2))])
FORGETTING = (0.8, 0.9, 0.95, 0.98, 1.0)

_BITS = [2 + np.log2(9)] * len(BIASES) + [4] * len(WALK_RATES)
_BITS += [10 + 2 * np.log2(9)] * len(CHANGES)
_NAMES = [f"constant {bias:g}" for bias in BIASES] + [f"walk, rate {r:g}" for r in WALK_RATES]
_NAMES += [f"{before:g} until {tick:g}, then {after:g}" for tick, before, after in CHANGES]
_GUESSING, _CONSULTING = [[1, -1], [-1, 1]], 0.35


class Mixture(NamedTuple):
    chances: Floats  # of a 1, before each toss
    entropies: Floats  # over the hypotheses, before each toss
    weights: Floats  # at the end: constants, then walks, then change points


class _Evidence(Record):
    """Lanes come in powers of two, so the hypotheses are padded with ones of no weight."""

    weights: Annotated[Lanes, 2048, np.float64]
    likelihood: Annotated[Lanes, 2048, np.float64]


_evidence_at = reader(_Evidence)


@njit
def _weigh_in_place(table: NDArray[np.uint8]) -> None:
    evidence = _evidence_at(table, 0)
    evidence.weights = weigh(evidence.weights, evidence.likelihood, 0.0, 0.0)


def bayes(weights: Floats, likelihood: Floats) -> Floats:
    """The product's own update rule, with no hazard."""
    lanes = np.zeros((2, *_Evidence.dtype["weights"].shape))
    lanes[:, : len(weights)] = weights, likelihood
    _weigh_in_place(lanes.view(np.uint8))
    return lanes[0, : len(weights)]


def stream(name: str) -> Feed:
    return read(data_folder() / "reference" / f"proplang_{name}.csv")[name]


def bits(chances: Floats, tosses: Floats) -> float:
    return float(-np.log2(np.where(tosses == 1, chances, 1 - chances)).sum())


def mixture(tosses: Floats, *, with_walks: bool = True) -> Mixture:
    weights = np.exp2(-np.array(_BITS))
    weights[len(BIASES) : -len(CHANGES)] *= with_walks
    weights /= weights.sum()
    neighbours = (np.eye(9, k=1) + np.eye(9, k=-1)) / np.r_[1, [2] * 7, 1][:, None]
    walks, chances, entropies = np.full((len(WALK_RATES), 9), 1 / 9), [], []
    for tick, toss in enumerate(tosses):
        walks += WALK_RATES[:, None] * (walks @ neighbours - walks)
        changing = np.where(tick <= CHANGES[:, 0], CHANGES[:, 1], CHANGES[:, 2])
        heads = np.r_[BIASES, walks @ BIASES, changing]
        chances.append(weights @ heads)
        entropies.append(-weights @ np.log2(np.maximum(weights, 1e-300)))
        weights = bayes(weights, heads if toss else 1 - heads)
        walks = np.array([bayes(walk, BIASES if toss else 1 - BIASES) for walk in walks])
    return Mixture(np.array(chances), np.array(entropies), weights)


def forgetter(tosses: Floats, kept: float) -> Floats:
    ones, zeros, chances = 1.0, 1.0, []
    for toss in tosses:
        chances.append(ones / (ones + zeros))
        ones, zeros = kept * ones + toss, kept * zeros + 1 - toss
    return np.array(chances)


def _measure(name: str) -> dict[str, float | str]:
    feed = stream(name)
    tosses, mixed = feed.values, mixture(feed.values)
    forgetters = {kept: bits(forgetter(tosses, kept), tosses) for kept in FORGETTING}
    choices = choose(mixed.chances, _GUESSING, _CONSULTING)
    without_walks = mixture(tosses[:250], with_walks=False).chances
    # The belief makes no forecast for a first reading, and pays one bit for it.
    belief = np.r_[0.5, forecast([feed], engine_with(on_off=True))[0][1:, MEAN]]
    return {
        "bits, mixture": bits(mixed.chances, tosses),
        "bits, best forgetter": min(forgetters.values()),
        "best forgetting factor": f"{min(forgetters, key=forgetters.__getitem__):g}",
        "top hypothesis": _NAMES[mixed.weights.argmax()],
        "its posterior": mixed.weights.max(),
        "bits of the first 250": bits(mixed.chances[:250], tosses[:250]),
        "the same without the walks": bits(without_walks, tosses[:250]),
        "entropy at t = 59, bits": mixed.entropies[59],
        "its later peak": mixed.entropies[60:].max(),
        "consults at": " ".join(map(str, np.flatnonzero(choices == Choice.CONSULT))),
        "bits, stalewise's on/off belief": bits(belief, tosses),
    }


def figures() -> Iterator[Figure]:
    for name, expected in STREAMS.items():
        yield from from_data(expected, partial(_measure, name), f"`{name}`")
