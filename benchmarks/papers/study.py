"""The world and the agent of the three-policy study in "A calculus of discernment".

The paper gives the world and the hazard, but only sketches the agent. The constants under
"unstated" are plain readings of its words, and were not fitted to its results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from stalewise.pipeline.decisions.utility import expected_utilities
from stalewise.pipeline.retention.policies import hazard
from tests.helpers.feeds import Floats

STEPS = 100
_START = (0.90, 0.30, 0.60, 0.50, 0.70, 0.30, 0.20, 0.30, 0.10, 0.20)
_SHIFTS = {
    25: {7: 0.85, 0: 0.50},
    45: {1: 0.85, 5: 0.60},
    60: {4: 0.20},
    75: {8: 0.70, 3: 0.15},
    88: {9: 0.75, 6: 0.55},
}
_DRIFT, _NOISE, _SPURIOUS, _TEMPERATURE, _HALF_LIFE, _MOST_CONSOLIDATED = 0.01, 0.1, 0.15, 4, 18, 3

# Unstated.
_AGREEMENT = 2 * _NOISE  # estimates this close corroborate each other
_RELEVANT = 0.5  # a topic's relevance, from which it counts as relevant
_AVERAGING = 0.3  # the weight of the newest term in contradiction and in surprise

_BELIEF = np.dtype(
    [("topic", np.intp)]
    + [(name, float) for name in ("estimate", "corroborated", "consolidation", "contradiction")]
)


def alignment(truth: Floats, estimates: Floats) -> float:
    """What attention earns, when it is shared out by a softmax of the estimates."""
    attention = np.exp(_TEMPERATURE * estimates)
    return float(expected_utilities(attention / attention.sum(), [truth])[0])


class Memory:
    def __init__(self, topics: int) -> None:
        self.topics, self.beliefs, self.surprise = topics, np.zeros(0, _BELIEF), 0.0

    def store(self, topic: int, estimate: float, now: int) -> None:
        self.beliefs = np.append(self.beliefs, np.array((topic, estimate, now, 0, 0), _BELIEF))

    def sense(self, topic: int, signal: float, now: int) -> None:
        beliefs, expected = self.beliefs, self.estimates()[topic]
        self.surprise += _AVERAGING * (abs(signal - expected) - self.surprise)
        own, off = beliefs["topic"] == topic, abs(beliefs["estimate"] - signal)
        beliefs["contradiction"] += own * _AVERAGING * (off - beliefs["contradiction"])
        agreeing = own & (off <= _AGREEMENT)
        beliefs["corroborated"][agreeing] = now
        raised = beliefs["consolidation"] + (agreeing & (expected >= _RELEVANT))
        beliefs["consolidation"] = np.minimum(raised, _MOST_CONSOLIDATED)
        self.store(topic, signal, now)

    def by_topic(self, terms: Floats | float) -> Floats:
        """Sums in which each belief weighs one more than its consolidation."""
        weighted = terms * (1 + self.beliefs["consolidation"])
        return np.bincount(self.beliefs["topic"], weighted, self.topics).astype(float)

    def estimates(self) -> Floats:
        """0 for a topic with no belief."""
        return self.by_topic(self.beliefs["estimate"]) / np.maximum(self.by_topic(1.0), 1)


Forgetting = Callable[[Memory, Floats, int], Floats]  # each belief's hazard, given the relevances


def never(memory: Memory, _relevances: Floats, _now: int) -> Floats:
    return np.zeros(len(memory.beliefs))


def half_life(memory: Memory, _relevances: Floats, _now: int) -> Floats:
    return np.full(len(memory.beliefs), 1 - 0.5 ** (1 / _HALF_LIFE))


def value_aware(memory: Memory, relevances: Floats, now: int) -> Floats:
    """Redundancy is the share of a belief's job that its agreeing siblings would do without it."""
    beliefs = memory.beliefs
    topics, estimates = beliefs["topic"], beliefs["estimate"]
    alike = (topics[:, None] == topics) & (abs(estimates[:, None] - estimates) <= _AGREEMENT)
    rates = hazard(
        beliefs["contradiction"],
        1 - 1 / alike.sum(axis=1),
        now - beliefs["corroborated"],
        relevances[topics],
        beliefs["consolidation"],
        memory.surprise,
    )
    return np.minimum(rates, 1.0)


class Step(NamedTuple):
    alignment: float
    regret: float
    size: int
    signal_to_noise: float  # the share of belief mass on relevant topics
    relevant: float  # the mean eigenvalue of the relevant topics that have beliefs
    irrelevant: float


def run(forgetting: Forgetting, seed: int) -> Iterator[Step]:
    """A seed gives every policy the same world and the same signals."""
    world, fate = np.random.default_rng(seed).spawn(2)
    truth, memory = np.array(_START), Memory(len(_START))
    for now in range(STEPS):
        truth = np.clip(truth + world.normal(0, _DRIFT, len(truth)), 0, 1)
        for topic, relevance in _SHIFTS.get(now, {}).items():
            truth[topic] = relevance
        topic = int(world.integers(len(truth)))
        memory.sense(topic, float(np.clip(world.normal(truth[topic], _NOISE), 0, 1)), now)
        if world.random() < _SPURIOUS:
            memory.store(int(world.integers(len(truth))), world.random(), now)
        spectrum, relevant = _spectrum(memory, forgetting, now), truth >= _RELEVANT
        rates = forgetting(memory, memory.estimates(), now)
        memory.beliefs = memory.beliefs[fate.random(len(rates)) >= rates]

        earned, mass = alignment(truth, memory.estimates()), memory.by_topic(1.0)
        yield Step(
            earned,
            alignment(truth, truth) - earned,
            len(memory.beliefs),
            mass[relevant].sum() / mass.sum() if mass.any() else np.nan,
            _known_mean(spectrum[relevant]),
            _known_mean(spectrum[~relevant]),
        )


def _spectrum(memory: Memory, forgetting: Forgetting, now: int, nudge: float = 1e-4) -> Floats:
    """The eigenvalues of one round of forgetting and revaluing, linearised about this memory.

    A round multiplies each topic's value by the share of its mass that is expected to survive,
    over that share in the whole memory. With the latter held fixed topics do not interact, so
    each has its own eigenvalue: NaN, if it has no belief.
    """
    values, mass = memory.estimates(), memory.by_topic(1.0)
    kept, nudged = (memory.by_topic(1 - forgetting(memory, values + by, now)) for by in (0, nudge))
    with np.errstate(invalid="ignore"):
        slopes = ((values + nudge) * nudged - values * kept) / (nudge * mass)
        return slopes * mass.sum() / kept.sum()


def _known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
