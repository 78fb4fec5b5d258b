"""The silences that the gate is asked about while it is fitted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import simulated
from .simulated import Floats, Random

_QUESTIONS = 64  # of each feed, at most
_AGES = 16  # in a silence: a value counts as known for a sixteenth of it after a reading


class Questions(NamedTuple):
    kind: str
    times: Floats
    values: Floats
    cuts: NDArray[np.intp]  # for each question, the last reading that is given; ascending
    at: Floats
    answers: Floats


def _ask(random: Random, kind: str, times: Floats, values: Floats) -> Iterator[Questions]:
    if len(times) < 30 or np.count_nonzero(np.diff(values)) < 8:
        return
    life, pace = np.ptp(times), np.ptp(times) / len(times)
    longest = life / random.choice([3, 8, 8])
    length = np.exp(random.uniform(*np.log([min(max(2 * pace, life / 250), longest), longest])))
    since = times[0] + random.uniform(0.03 * life, life - length, 20 * _QUESTIONS)
    if random.random() < 0.08:  # a young feed, asked about ages far beyond its life
        since = times[0] + (since - times[0]) * 0.05
    at = since + length * random.random(len(since)) ** 1.3
    latest = times.searchsorted(at, "right") - 1
    known, answers = at - times[latest] < length / _AGES, values[latest]
    if random.random() < 0.15:  # polled seldom, and asked about the times in between
        every = int(np.clip(length / pace * random.uniform(0.1, 1), 1, len(times) / 30))
        times, values = times[::every].copy(), values[::every].copy()
    cuts = times.searchsorted(since, "right") - 1
    known &= (cuts >= 3) & (at - times[cuts] > 10.0)
    chosen = np.flatnonzero(known)[:_QUESTIONS]
    chosen = chosen[np.argsort(cuts[chosen], kind="stable")]
    if len(chosen) >= _QUESTIONS // 2:
        yield Questions(kind, times, values, cuts[chosen], at[chosen], answers[chosen])


def simulated_questions(feeds: int, seed: int) -> Iterator[Questions]:
    random = np.random.default_rng(seed)
    for _ in range(feeds):
        kind, times, values = simulated.feed(random)
        yield from _ask(random, kind, times, values)
