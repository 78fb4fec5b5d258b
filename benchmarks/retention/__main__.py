"""Print the forecast loss of every eviction policy, at budgets of 5%, 20% and 50% of the feeds."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.retention.eviction_cost import UNFORECAST
from stalewise.pipeline.settings import PolicyName, RetentionSettings, Settings
from stalewise.scoring.distribution import QUANTILES

from .traffic import Floats, heavy_tailed, periodic, real, shifting, simulated

SHARES = (0.05, 0.2, 0.5)
BATCHES = 1500  # the budget is enforced after each


class Result(NamedTuple):
    loss: float
    unforecast: float
    estimated_excess: float  # by the engine's own metric


class Trial:
    """One traffic. A reading's loss is over the mean of persistence's on the same feed."""

    def __init__(self, traffic: Batch) -> None:
        self._traffic, engine = traffic, Engine()
        ingested = engine.ingest(traffic, forecasts=True)
        self._scored = ~np.isnan(ingested.forecasts[:, 0])
        self._counts = self._by_feed(np.ones(len(traffic)))
        self.feeds = len(engine.fleet)
        states = engine.fleet.states.take(ingested.slots)
        theirs = states["tally"]["persistence"]
        # An on/off log alternates, which persistence's quantiles learn, so its unit is the flip.
        usual = np.where(states["numeric"], theirs["pinball"], theirs["absolute"] / 2)
        self._scales = np.maximum(usual / np.maximum(self._counts, 1), 1e-12)
        self.unlimited = self._loss(ingested.forecasts)

    def run(self, policy: PolicyName, budget: int) -> Result:
        engine = Engine(Settings(max_feeds=budget, retention=RetentionSettings(policy=policy)))
        size, made = len(self._traffic) // BATCHES + 1, []
        for first in range(0, len(self._traffic), size):
            batch = self._traffic[first : first + size]
            ingested = engine.ingest(batch, forecasts=True, heard_until=batch.times[-1])
            made.append(ingested.forecasts)
        forecasts = np.concatenate(made)
        missed = float(np.isnan(forecasts[self._scored, 0]).mean())
        estimate = engine.retention.counts.loss / self._counts.sum()
        return Result(self._loss(forecasts), missed, float(estimate))

    def _loss(self, forecasts: Floats) -> float:
        errors = self._traffic.values[:, None] - forecasts[:, 1:]
        pinball = (np.array(QUANTILES) * errors - np.minimum(errors, 0)).mean(axis=1)
        losses = np.nan_to_num(pinball / self._scales[self._traffic.feeds], nan=UNFORECAST)
        # No feed is charged more than it would be with no forecast at all.
        capped = np.minimum(self._by_feed(losses), UNFORECAST * self._counts)
        return float(capped.sum() / self._counts.sum())

    def _by_feed(self, figures: Floats) -> Floats:
        feeds = self._traffic.feeds[self._scored]
        return np.bincount(feeds, figures[self._scored], len(self._traffic.names)).astype(float)


def traffics(seed: int) -> Iterator[tuple[str, Batch]]:
    yield from real()
    for arrivals in (heavy_tailed, shifting, periodic):
        yield arrivals.__name__.replace("_", "-"), simulated(arrivals, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--policies", nargs="+", default=get_args(PolicyName))
    args, rows = parser.parse_args(), []
    for name, traffic in traffics(args.seed):
        trial = Trial(traffic)
        for share in SHARES:
            for policy in args.policies:
                result = trial.run(policy, max(round(share * trial.feeds), 1))
                rows.append((name, f"{share:.0%}", trial.unlimited, policy, *result))
    table = pd.DataFrame(rows, columns=["traffic", "budget", "none", "policy", *Result._fields])
    losses = table.pivot_table("loss", ["traffic", "budget", "none"], "policy", sort=False)
    print(losses.reset_index().to_string(index=False, float_format="{:.3f}".format), end="\n\n")
    table["excess"] = table["loss"] - table["none"]
    means = table.groupby("policy", sort=False)[[*Result._fields, "excess"]].mean()
    print(means.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
