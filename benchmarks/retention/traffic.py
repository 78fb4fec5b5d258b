"""Fleets whose feeds come and go in different ways."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from stalewise.pipeline.readings import Batch
from tests.helpers.feeds import source_names, whole_source

from ..synthetic import DAY, KINDS, SPAN, START

Floats = NDArray[np.float64]
Random = np.random.Generator

FEEDS, READINGS = 1000, 100_000
FEWEST_REAL_FEEDS, MOST_REAL_READINGS = 30, 30_000


def _sizes(random: Random) -> NDArray[np.intp]:
    """Zipf's law: the feed of rank r has readings in proportion to 1/r."""
    shares = 1 / random.permutation(np.arange(1, FEEDS + 1))
    return 1 + random.multinomial(READINGS - FEEDS, shares / shares.sum())


def heavy_tailed(random: Random) -> Iterator[Floats]:
    for size in _sizes(random):
        yield random.uniform(0, SPAN, size)


def shifting(random: Random) -> Iterator[Floats]:
    """Each feed is busy for some days, and has a tenth of its readings at any other time."""
    for size in _sizes(random):
        born, life = random.uniform(0, SPAN), random.exponential(4 * DAY)
        busy = (born + random.uniform(0, life, size)) % SPAN
        yield np.where(random.random(size) < 0.1, random.uniform(0, SPAN, size), busy)


def periodic(random: Random) -> Iterator[Floats]:
    """Each feed is heard in its own sixth of every six hours, day or week."""
    for size in _sizes(random):
        period = random.choice([DAY / 4, DAY, 7 * DAY])
        cycles = random.integers(0, SPAN // period, size)
        yield period * (cycles + (random.random() + random.uniform(0, 1 / 6, size)) % 1)


def simulated(arrivals: Callable[[Random], Iterator[Floats]], seed: int) -> Batch:
    random = np.random.default_rng(seed)
    times = [START + np.sort(each) for each in arrivals(random)]
    values = [KINDS[feed % len(KINDS)](random, each) for feed, each in enumerate(times)]
    return _in_order(times, values)


def real() -> Iterator[tuple[str, Batch]]:
    """The start of each public source that has enough feeds for a budget of 5% to hold one."""
    for source in source_names() if "STALEWISE_DATA" in os.environ else ():
        feeds = whole_source(source).values()
        whole = _in_order([feed.times for feed in feeds], [feed.values for feed in feeds])
        start = whole[:MOST_REAL_READINGS]
        if len(np.unique(start.feeds)) >= FEWEST_REAL_FEEDS:
            yield source, start


def _in_order(times: list[Floats], values: list[Floats]) -> Batch:
    feeds = np.repeat(np.arange(len(times)), list(map(len, times)))
    names = list(map(str, range(len(times))))
    batch = Batch.of(names, feeds, np.concatenate(times), np.concatenate(values))
    return batch[np.argsort(batch.times, kind="stable")]
