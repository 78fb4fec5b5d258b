"""Whether the holdout's interval covers the true gain, in fleets where every value is known.

    python -m benchmarks.holdout [--trials N] [--targets N] [--rounds N] [--fleet NAME]

The truth is the holdout's error less the advised targets', in every round after the baseline,
averaged over all trials. The schedule sees only what it polls.
"""

from __future__ import annotations

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from stalewise.pipeline.decisions.advice import Advisor
from stalewise.pipeline.decisions.holdout import Gain
from stalewise.pipeline.decisions.schedule import Answer, Budget, Schedule
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import FeedSettings, Settings
from tests.helpers.feeds import Floats
from tests.helpers.measures import show

EVERY = 60.0
WORLDS = ("noise", "walks and noise", "walks and thresholds", "a few close decisions")


class Outcome(NamedTuple):
    reported: Gain | None
    true_gain: float


def values_in(world: str, random: np.random.Generator, targets: int, rounds: int) -> Floats:
    """By round, then by target, in units of all sizes. No schedule can help with noise."""
    steps = random.standard_t(5, (rounds, targets))
    walking = random.random(targets) < (0.0, 0.4, 1.0, 0.3)[WORLDS.index(world)]
    values = np.where(walking, steps.cumsum(axis=0), steps)
    if world == WORLDS[3]:  # these keep coming back to their threshold, and the others never do
        values = np.where(walking, np.sin(values / 3), values + 100)
    return values * random.lognormal(0, 3, targets)


def trial(world: str, seed: int, targets: int, rounds: int) -> Outcome:
    values, decisions = (
        values_in(world, np.random.default_rng(seed), targets, rounds),
        world in WORLDS[2:],
    )
    names, baseline = [f"{target:02d}" for target in range(targets)], rounds * 2 // 5
    budget = Budget(
        polls_per_hour=15 * targets, every=EVERY, holdout=0.25, baseline=baseline * EVERY
    )
    engine = Engine(Settings(feeds={"*": FeedSettings(above=0.0)} if decisions else {}), threads=1)
    slots = engine.fleet.admit(names)
    schedule = Schedule(Advisor(engine), f"trial {seed}", names, budget, seed)
    medians = np.empty(values.shape)
    for place, truth in enumerate(values):
        now = place * EVERY
        medians[place] = engine.beliefs(now, slots).quantiles[:, 0, 3]
        chosen = schedule.choose(now)
        read = truth[list(map(int, chosen))]
        schedule.hear(now, map(Answer, chosen, chosen, read))
        engine.ingest(Batch.of(chosen, range(len(chosen)), [now] * len(chosen), read))

    holdout, spreads = schedule.spending().holdout, schedule.saved().probes.spreads
    assert holdout
    units = np.array([spreads.get(name, np.nan) for name in names])
    errors = (medians > 0) != (values > 0) if decisions else abs(medians - values) / units
    means, held = errors[baseline:].mean(axis=0), np.isin(names, holdout.targets)
    return Outcome(holdout.result, float(np.nanmean(means[held]) - np.nanmean(means[~held])))


def summary(outcomes: list[Outcome]) -> dict[str, float]:
    truth = float(np.mean([outcome.true_gain for outcome in outcomes]))
    gains = [outcome.reported for outcome in outcomes if outcome.reported]
    return {
        "true gain": truth,
        "mean estimate": float(np.mean([gain.gain for gain in gains])),
        "covered": float(np.mean([gain.low <= truth <= gain.high for gain in gains])),
        "found a gain": float(np.mean([gain.low > 0 for gain in gains])),
        "found a loss": float(np.mean([gain.high < 0 for gain in gains])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, usual in (("--trials", 100), ("--targets", 40), ("--rounds", 500)):
        parser.add_argument(flag, type=int, default=usual)
    parser.add_argument("--fleet", choices=WORLDS)
    args = parser.parse_args()
    rows = {
        world: summary(
            [trial(world, seed, args.targets, args.rounds) for seed in range(args.trials)]
        )
        for world in ([args.fleet] if args.fleet else WORLDS)
    }
    show(pd.DataFrame(rows).T, "fleet")


if __name__ == "__main__":
    main()
