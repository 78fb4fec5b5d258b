"""The eviction experiment of "The shape of forgetting", with the product's policies.

A table for each length of context, from 1 to 5 characters, counts what came next. A full table
drops the least worth of 24 sampled contexts. The longest context that is kept then predicts.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pydoc_data.topics import topics

import numpy as np
from numpy.typing import NDArray

from stalewise.pipeline.retention.policies import (
    Exponential,
    LeastFrequent,
    LeastRecent,
    Policy,
    PowerLaw,
    Uses,
)
from tests.helpers.feeds import Floats

from .figures import Figure, ranking, roughly

Codes = NDArray[np.intp]

TRAIN, TEST, CAP = 200_000, 20_000, 1500
_SYMBOLS, _LONGEST, _SAMPLED, _SMOOTHING = 27, 5, 24, 0.1
_LEAK = Exponential(half_life=math.log(0.5) / math.log(0.9995))
_POLICIES: dict[str, tuple[Policy, str]] = {
    "LFU": (LeastFrequent(), "1.897"),
    "power law": (PowerLaw(), "1.920"),
    "exponential": (_LEAK, "2.385"),
    "LRU": (LeastRecent(), "2.504"),
}


def python_manual() -> str:
    """Some of its topics contain others, so each line is taken once."""
    lines = (line.strip() for name in sorted(topics) for line in topics[name].splitlines())
    return " ".join(dict.fromkeys(lines))


def symbols(text: str) -> Codes:
    """Letters as 1 to 26, and any run of other characters as 0."""
    letters = re.sub("[^a-z]+", "`", text.lower())[: TRAIN + TEST]
    return np.frombuffer(letters.encode(), np.uint8).astype(np.intp) - ord("`")


def figures(text: Codes) -> Iterator[Figure]:
    bits = {name: bits_per_character(text, policy) for name, (policy, _) in _POLICIES.items()}
    for name, (_, published) in _POLICIES.items():
        yield roughly(f"n-grams, bits a character: {name}", published, bits[name])
    yield Figure("n-grams: order", "LFU < power law < exponential < LRU", ranking(bits))
    decays = {"0.5": bits["power law"]}
    decays |= {f"{decay}": bits_per_character(text, PowerLaw(decay)) for decay in (0.05, 0.9)}
    yield Figure("n-grams: order of the power law's decays", "0.05 < 0.5 < 0.9", ranking(decays))


def bits_per_character(text: Codes, policy: Policy) -> float:
    """On the last eleventh of the text, after learning from the rest."""
    split = len(text) * TRAIN // (TRAIN + TEST)
    counts = np.tile(np.bincount(text[:split], minlength=_SYMBOLS), (len(text) - split, 1))
    contexts = np.zeros_like(text)
    for length in range(1, _LONGEST + 1):
        contexts = contexts * _SYMBOLS + np.roll(text, length)
        slots, table = _learn(contexts[length:split], text[length:split], policy)
        found = np.array([slots.get(context, -1) for context in contexts[split:].tolist()])
        counts[found >= 0] = table[found[found >= 0]]
    smoothed = counts + _SMOOTHING
    chances = smoothed[np.arange(len(counts)), text[split:]] / smoothed.sum(axis=1)
    return float(-np.log2(chances).mean())


def _learn(contexts: Codes, following: Codes, policy: Policy) -> tuple[dict[int, int], Floats]:
    """Each kept context's slot, and each slot's counts of the next symbol."""
    samples = iter(np.random.default_rng(0).integers(CAP, size=(len(contexts), _SAMPLED)))
    slots: dict[int, int] = {}
    owners, table = [0] * CAP, np.zeros((CAP, _SYMBOLS))
    count, first, last, weighted = kept = np.zeros((4, CAP))
    only = np.zeros(1, np.intp)
    for now, (context, symbol) in enumerate(
        zip(contexts.tolist(), following.tolist(), strict=True)
    ):
        if (slot := slots.get(context)) is None:
            if (slot := len(slots)) == CAP:
                sample = next(samples)
                slot = int(sample[policy.worth(Uses(now, *kept[:, sample])).argmin()])
                del slots[owners[slot]]
            slots[context], owners[slot] = slot, context
            table[slot], count[slot], first[slot], weighted[slot] = 0, 0, now, now
        elif policy is _LEAK:
            weighted[slot] = _LEAK.after(weighted[slot], np.array([now]), only)[0]
        table[slot, symbol] += 1
        count[slot] += 1
        last[slot] = now
    return slots, table
