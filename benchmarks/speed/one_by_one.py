"""Prints the rates at which the last readings of a CSV are taken one by one, as JSON.

The peers run only where there is one feed. All take turns, and each has its median round shown.
"""

# pyright: reportMissingImports=false

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import pandas as pd
import skaters
from river import metrics, time_series

from stalewise.api.river import BeliefRegressor

ROUNDS = 10
SKATERS_SHARE = 20

Take = Callable[[str, float, float], object]  # feed, value, time


def through_river(model: BeliefRegressor) -> Take:
    def take(feed: str, value: float, at: float) -> None:
        features: Any = {"feed": feed, "time": at}
        model.predict_one(features)
        model.learn_one(features, value)

    return take


def snarimax(past: list[float]) -> Take:
    """With the errors of its forecast and of persistence, as stalewise keeps them."""
    model, own, persistence = time_series.SNARIMAX(p=2, d=1, q=1), metrics.RMSE(), metrics.RMSE()
    for last in past:
        model.learn_one(last)
    last = past[-1]

    def take(feed: str, value: float, at: float) -> None:
        nonlocal last
        own.update(value, model.forecast(1)[0])
        persistence.update(value, last)
        model.learn_one(value)
        last = value

    return take


def skate(past: list[float]) -> Take:
    """Its forecast is a distribution, from which nothing is asked here."""
    skater: Any = skaters.laplace(k=1)
    state = None

    def take(feed: str, value: float, at: float) -> None:
        nonlocal state
        _, state = skater(value, state)

    for value in past:
        take("", value, 0.0)
    return take


def main(path: str, readings: int) -> None:
    frame = pd.read_csv(path, engine="pyarrow")
    past, coming, model = frame[:-readings], frame[-readings:], BeliefRegressor()
    before = len(model.tracker.update_many(past))
    ways: dict[str, Take] = {"Tracker": model.tracker.update, "River": through_river(model)}
    if past["feed"].nunique() == 1:
        recent = past["value"][-200:].tolist()
        ways |= {"SNARIMAX": snarimax(recent), "skaters": skate(recent)}
    rows = list(zip(*(coming[name].tolist() for name in ("feed", "value", "time")), strict=True))
    rates: dict[str, list[float]] = {way: [] for way in ways}
    size = readings // (2 * ROUNDS)
    for first in range(0, 2 * ROUNDS * size, 2 * size):
        for way, take in ways.items():
            start = first + size * (way == "River")  # one tracker lies behind both of our ways
            some = rows[start : start + (size // SKATERS_SHARE if way == "skaters" else size)]
            began = time.perf_counter()
            for feed, value, at in some:
                take(feed, value, at)
            rates[way].append(len(some) / (time.perf_counter() - began))
    if (accepted := model.tracker.counts["accepted"] - before) < 0.9 * readings:
        sys.exit(f"Only {accepted:,} of {readings:,} readings were accepted.")
    print(json.dumps({way: median(rounds) for way, rounds in rates.items()}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
