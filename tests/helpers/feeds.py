"""The public feeds that tests and benchmarks run on, from the folder named by STALEWISE_DATA."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

WARM_UP = 20  # readings of each feed that no forecaster is scored on
_POLL = 600.0  # the mean seconds between looks at an on/off log
_POLLINGS = 8  # of each log, since one alone moves a source's score by several per cent


class Feed(NamedTuple):
    times: Floats
    values: Floats

    def rows(self, chosen: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Feed:
        return Feed(self.times[chosen], self.values[chosen])


def data_folder() -> Path:
    return Path(os.environ["STALEWISE_DATA"])


def source_names() -> list[str]:
    return sorted(path.name.split(".")[0] for path in data_folder().glob("feeds/*.csv.gz"))


def is_on_off(source: str) -> bool:
    return source.startswith("event")


def read(path: Path) -> dict[str, Feed]:
    """Each feed in time order, without the duplicates that the engine would drop."""
    feeds = {}
    for name, rows in pd.read_csv(path).dropna().sort_values("time", kind="stable").groupby("feed"):
        feed = Feed(rows["time"].to_numpy(float), rows["value"].to_numpy(float))
        feeds[str(name)] = feed.rows(np.r_[True, np.diff(feed).any(axis=0)])
    return feeds


def whole_source(source: str) -> dict[str, Feed]:
    return read(data_folder() / "feeds" / f"{source}.csv.gz")


def selection(source: str, most_feeds: int = 40, most_readings: int = 5000) -> list[Feed]:
    """The start of evenly spaced feeds, among those with 60 readings that move after warming up.

    An on/off log only alternates, so every one is polled at random, and must then show ten flips.
    """
    feeds, on_off = whole_source(source).values(), is_on_off(source)
    heads = [feed.rows(slice(most_readings)) for feed in (_polled(*feeds) if on_off else feeds)]
    usable = [
        feed
        for feed in heads
        if len(feed.values) >= 60
        and np.count_nonzero(np.diff(feed.values[WARM_UP:])) >= (10 if on_off else 1)
    ]
    if on_off:
        return usable
    places = np.linspace(0, len(usable), min(most_feeds, len(usable)), endpoint=False)
    return [usable[int(place)] for place in places]


def _polled(*logs: Feed) -> Iterator[Feed]:
    random = np.random.default_rng(1)
    for log in logs * _POLLINGS:
        span = log.times[-1] - log.times[0]
        times = log.times[0] + np.sort(random.uniform(0, span, int(span / _POLL)))
        yield Feed(times, log.values[log.times.searchsorted(times, "right") - 1])
