"""The belief in the middle of a silence, scored against readings that were taken out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tests.helpers.feeds import WARM_UP, Feed, Floats, selection
from tests.helpers.measures import LEVELS, covered, quantile_loss, show, typical
from tests.helpers.product import batch_of, engine_with

DENSE = ("regime-tracebase", "sensor-nab", "sensor-occupancy", "wallet-meters", "wallet-ticks")
KEPT_ONE_IN = 16
AGES = np.array([1, 4, 8, 16, 64, 256, 1024])  # in readings of the dense feed
_LOOK_EVERY = 5  # kept readings


def _looks(feed: Feed, kept: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Stop at a kept reading, and ask about each age as if nothing came after it.

    Yields the truth, the belief and a random walk's: the kept changes, scaled by the root of age.
    """
    engine, rows, taken = engine_with(), np.flatnonzero(kept), 0
    rows = rows[rows + AGES[-1] < len(feed.times)]
    sparse = feed.rows(rows)
    for stop in range(2 * WARM_UP, len(rows), _LOOK_EVERY):
        engine.ingest(batch_of([sparse.rows(slice(taken, stop))]))
        taken, later = stop, feed.rows(rows[stop - 1] + AGES)
        times, values = sparse.rows(slice(max(stop - 501, 0), stop))
        rates = np.diff(values) / np.sqrt(np.maximum(np.diff(times), 1e-3))
        moves = np.outer(np.sqrt(later.times - times[-1]), np.r_[0, np.quantile(rates, LEVELS)])
        yield later.values, engine.beliefs(later.times).looks[0, :, :8], values[-1] + moves


def _by_age(feed: Feed, kept: Floats) -> Floats:
    truth, belief, walk = map(np.array, zip(*_looks(feed, kept), strict=True))
    ours, theirs = (quantile_loss(made, truth).sum(axis=0) + 1e-12 for made in (belief, walk))
    return np.array([ours / theirs, *(covered(each, truth).mean(0) for each in (belief, walk))])


def main() -> None:
    random = np.random.default_rng(0)
    thinnings = {
        "regular": lambda n: np.arange(n) % KEPT_ONE_IN == 0,
        "random": lambda n: random.random(n) < 1 / KEPT_ONE_IN,
    }
    sources = {
        source: [feed for feed in selection(source, 12, 12_000) if len(feed.times) >= 3000]
        for source in DENSE
    }
    for name, thin in thinnings.items():
        scores = {
            source: np.array([_by_age(feed, thin(len(feed.times))) for feed in feeds])
            for source, feeds in sources.items()
        }
        losses = {source: list(map(typical, each[:, 0].T)) for source, each in scores.items()}
        coverage = np.mean([each[:, 1:].mean(axis=0) for each in scores.values()], axis=0)
        rows = {
            "loss over the walk's": list(map(typical, np.transpose(list(losses.values())))),
            "coverage": coverage[0],
            "the walk's coverage": coverage[1],
            **{f"coverage, {source}": each[:, 1].mean(axis=0) for source, each in scores.items()},
        }
        ages = [f"{age / KEPT_ONE_IN:g}" for age in AGES]
        show(pd.DataFrame(rows, ages).T, f"{name}; age in mean gaps", 2)


if __name__ == "__main__":
    main()
