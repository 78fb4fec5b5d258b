"""The sequence premium on real feeds: what an order of polls promises, and what it then gives."""

from __future__ import annotations

import numpy as np
import pandas as pd

from stalewise.pipeline.decisions.deadline import order_polls
from tests.helpers.feeds import Feed, Floats, whole_source
from tests.helpers.measures import show
from tests.helpers.product import batch_of, engine_with

SOURCES = ("regime-tracebase", "sensor-nab", "sensor-occupancy", "wallet-meters", "wallet-ticks")
ROUNDS, FEEDS, HISTORY = 300, 12, 500
_PACE, _APART = 60.0, 2  # a reading is taken to last a minute, and polls are two readings apart
_TIMES: Floats = np.arange(HISTORY + (FEEDS + 1) * _APART, dtype=np.float64) * _PACE


def _stretches(feeds: list[Floats], random: np.random.Generator) -> Floats:
    """Stretches of random feeds, each of which moves in its history."""
    found = []
    while len(found) < FEEDS:
        values = feeds[random.integers(len(feeds))]
        stretch = values[random.integers(len(values) - len(_TIMES)) :][: len(_TIMES)]
        if np.ptp(stretch[:HISTORY]):
            found.append(stretch)
    return np.array(found)


def _round(values: Floats) -> tuple[float, float, float, float]:
    """The expected errors of the plan and of the naive order, and then the real ones."""
    history = batch_of([Feed(_TIMES[:HISTORY], each[:HISTORY]) for each in values])
    moves = abs(np.diff(values[:, :HISTORY])).mean(axis=1)

    def real_error(times: list[float]) -> float:
        engine, at = engine_with(), _TIMES.searchsorted(times)
        engine.ingest(history)
        polled = [Feed(_TIMES[[i]], each[[i]]) for each, i in zip(values, at, strict=True)]
        engine.ingest(batch_of(polled))
        medians = engine.beliefs(_TIMES[-1], levels=[0.5], reading_arrives=True).quantiles[:, 0, 0]
        return float((abs(medians - values[:, -1]) / moves).sum())

    engine = engine_with()
    engine.ingest(history)
    order = order_polls(
        engine, None, now=_TIMES[HISTORY], deadline=_TIMES[-1], spacing=_APART * _PACE
    )
    planned = [poll.time for poll in sorted(order.polls, key=lambda poll: int(poll.feed))]
    return order.error, order.naive_error, real_error(planned), real_error(sorted(planned))


def main() -> None:
    pools = {
        source: [f.values for f in whole_source(source).values() if len(f.values) > len(_TIMES)]
        for source in SOURCES
    }
    pools["all together"] = [values for pool in pools.values() for values in pool]
    rows = {}
    for name, pool in pools.items():
        random = np.random.default_rng(0)
        rounds = np.array([_round(_stretches(pool, random)) for _ in range(ROUNDS)])
        expected, expected_naive, real, naive = rounds.T
        again = random.integers(ROUNDS, size=(2000, ROUNDS))
        low, high = np.quantile(1 - real[again].sum(1) / naive[again].sum(1), [0.025, 0.975])
        rows[name] = {
            "expected": 1 - expected.sum() / expected_naive.sum(),
            "real": 1 - real.sum() / naive.sum(),
            "95% interval": f"{low:.2f} to {high:.2f}",
            "real, median round": np.median(1 - real[naive > 0] / naive[naive > 0]),
            "rounds won": np.mean(real < naive),
            "lost": np.mean(real > naive),
        }
    show(pd.DataFrame(rows).T, "source", 2)


if __name__ == "__main__":
    main()
