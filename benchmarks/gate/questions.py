"""The feeds that the gate is fitted to, and the silences that it is asked about."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tests.helpers.feeds import Feed, data_folder, is_on_off, read

from . import simulated
from .simulated import DAY, MOST_READINGS, Floats, Random

SIMULATED = "simulated"
_QUESTIONS = 64  # of each feed, at most
_AGES = 16  # in a silence: a value counts as known for a sixteenth of it after a reading


class Questions(NamedTuple):
    source: str
    times: Floats
    values: Floats
    cuts: NDArray[np.intp]  # for each question, the last reading that is given; ascending
    at: Floats
    answers: Floats


def development_sources() -> dict[str, list[Feed]]:
    """Every other source, in the order of their names. The rest are held out."""
    paths = [path for each in ("feeds", "sites") for path in data_folder().glob(f"{each}/*.csv.gz")]
    sources = {
        path.name.split(".")[0]: [
            feed for feed in read(path).values() if np.count_nonzero(np.diff(feed.values)) >= 30
        ]
        for path in sorted(paths, key=lambda path: path.name)[::2]
    }
    return {name: feeds for name, feeds in sources.items() if feeds}


def _varied(random: Random, feed: Feed, on_off: bool) -> Feed:
    """A stretch of a real feed: at times thinned, upside down, or on a slower or faster clock."""
    if on_off:
        gaps = random.exponential(random.choice([120, 600, 600, 1800]), 6000)
        times = feed.times[0] + random.uniform(0, 0.3) * np.ptp(feed.times) + gaps.cumsum()
        times = times[times < feed.times[-1]]
        feed = Feed(times, feed.values[feed.times.searchsorted(times, "right") - 1])
    else:
        length = min(
            int(len(feed.times) * random.uniform(0.4, 1.2)), len(feed.times), MOST_READINGS
        )
        first = random.integers(len(feed.times) - length + 1)
        feed = feed.rows(slice(first, first + length, random.choice([1, 1, 1, 2, 5])))
    times, values = feed
    if random.random() < 0.2:
        times = times * random.choice([1 / 24, 1 / 5, 7, 24, 288]) + random.uniform(0, 7 * DAY)
    return Feed(times, (1.0 - values) if random.random() < 0.15 else values)


def _ask(random: Random, source: str, times: Floats, values: Floats) -> Iterator[Questions]:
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
        yield Questions(source, times, values, cuts[chosen], at[chosen], answers[chosen])


def simulated_questions(feeds: int, seed: int) -> Iterator[Questions]:
    random = np.random.default_rng(seed)
    for _ in range(feeds):
        kind, times, values = simulated.feed(random)
        yield from _ask(random, f"{SIMULATED}-{kind}", times, values)


def real_questions(draws: int, seed: int) -> Iterator[Questions]:
    """So many draws from each development source that has several feeds."""
    random = np.random.default_rng(seed)
    for source, feeds in development_sources().items():
        for _ in range(draws * min(len(feeds), 10) // 10):
            feed = _varied(random, feeds[random.integers(len(feeds))], is_on_off(source))
            yield from _ask(random, source, *feed)
