"""A large history of mixed feeds: rounded sensors, detectors, meters, wallets and appliances."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

Floats = NDArray[np.float64]

START, DAY = 1_790_000_000.0, 86400.0
SPAN = 30 * DAY
MOST_DISTINCT = 10_000  # feeds; simulating a million one by one would take minutes


def sensor(random: np.random.Generator, times: Floats) -> Floats:
    drift = np.cumsum(random.normal(0, 0.002 * np.sqrt(np.diff(times, prepend=START))))
    cycle = 2 * np.sin(2 * np.pi * times / DAY)
    return np.round(20 + cycle + drift + random.normal(0, 0.05, len(times)), 1)


def detector(random: np.random.Generator, times: Floats) -> Floats:
    return np.cumsum(random.random(len(times)) < 0.8, dtype=np.float64) % 2


def meter(random: np.random.Generator, times: Floats) -> Floats:
    used = np.diff(times, prepend=START) * random.gamma(2, 5e-5, len(times))
    return np.round(1000 + np.cumsum(used), 2)


def wallet(random: np.random.Generator, times: Floats) -> Floats:
    transfers = random.lognormal(2, 1, len(times)) * np.where(
        random.random(len(times)) < 0.05, 19, -1
    )
    return np.round(5000 + np.cumsum(transfers), 2)


def appliance(random: np.random.Generator, times: Floats) -> Floats:
    spell = np.cumsum(random.random(len(times)) < 0.03)
    modes = random.choice([3.0, 90.0, 1200.0], spell[-1] + 1)
    return np.round(modes[spell] * random.normal(1, 0.02, len(times)))


KINDS = (sensor, detector, meter, wallet, appliance)


def write_history(path: Path, readings: int, feeds: int, busiest_share: float = 0.0) -> None:
    plain = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(history(readings, feeds, busiest_share), path, plain)


def history(readings: int, feeds: int, busiest_share: float = 0.0) -> pa.Table:
    """In time order. The first feed takes `busiest_share` of it, and all share the rest.

    Past MOST_DISTINCT, feeds come in whole lots of that many, which are copies of one another.
    """
    copies, distinct = max(feeds // MOST_DISTINCT, 1), min(feeds, MOST_DISTINCT)
    if copies == 1:
        numbers, times, values = _simulated(readings, distinct, busiest_share)
    else:
        numbers, times, values = _simulated(int(readings * (1 - busiest_share)) // copies, distinct)
        lots = np.arange(copies)[:, None]
        others = (
            (numbers + distinct * lots).ravel(),
            (times + lots).ravel(),
            np.tile(values, copies),
        )
        others = [column[others[0] > 0] for column in others]
        first = _simulated(readings - len(others[0]), 1)
        numbers, times, values = map(np.concatenate, zip(first, others, strict=True))
    names = [
        f"site-{feed // len(KINDS)}/{KINDS[feed % len(KINDS)].__name__}"
        for feed in range(copies * distinct)
    ]
    feed = pa.DictionaryArray.from_arrays(numbers, names)
    return pa.table({"time": times, "feed": feed, "value": values}).sort_by("time")


def _simulated(
    readings: int, feeds: int, busiest_share: float = 0.0
) -> tuple[NDArray[np.intp], Floats, Floats]:
    random = np.random.default_rng(0)
    shares = np.full(feeds, (1 - busiest_share) / feeds)
    shares[0] += busiest_share
    counts = 1 + random.multinomial(readings - feeds, shares)
    times, values = [], []
    for feed, count in enumerate(counts):
        gaps = random.lognormal(0, random.uniform(0.1, 1.5), count + 1)
        times.append(np.round(START + SPAN * np.cumsum(gaps[1:]) / gaps.sum(), 3))
        values.append(KINDS[feed % len(KINDS)](random, times[-1]))
    return np.repeat(np.arange(feeds), counts), np.concatenate(times), np.concatenate(values)
