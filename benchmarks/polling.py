"""The advised schedule against round robin, on real feeds replayed as sources that can be polled.

    python -m benchmarks.polling [SOURCE...] [--turns N]

A poll returns the feed's latest recorded value. Every schedule shares one warm-up on round robin,
and the same engine turns its polls into beliefs, which are scored in every later round.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stalewise.pipeline.decisions.advice import Advisor
from stalewise.pipeline.decisions.allowance import Allowance
from stalewise.pipeline.decisions.schedule import Answer, Budget, Schedule
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import FeedSettings, Settings
from tests.helpers.feeds import Floats, source_names, whole_source
from tests.helpers.measures import show

from .polling_hindsight import WAITS, least_error

ROUNDS, WARM_UP = 3000, 600
TURNS = (4.7, 6.1, 7.9)  # rounds that round robin takes; whole ones would lock on to cycles
PHASES = 8
DENSE = 1000  # readings
ALARM = 0.9  # the quantile of a feed's warm-up that is its threshold
SHARES = {"threshold decisions": 0.5, "plain error": 0.75}  # of round robin's polls

Polls = NDArray[np.bool_]  # by feed, then by round


class World(NamedTuple):
    every: float
    values: Floats  # by feed, then by round

    @property
    def names(self) -> list[str]:
        return [f"{feed:03d}" for feed in range(len(self.values))]

    @property
    def thresholds(self) -> Floats:
        on_off = np.isin(self.values[:, :WARM_UP], (0, 1)).all(axis=1)
        return np.where(on_off, 0.5, np.quantile(self.values[:, :WARM_UP], ALARM, axis=1))

    def readings(self, polls: Polls) -> Batch:
        rounds, feeds = np.nonzero(polls.T)
        return Batch.of(self.names, feeds, rounds * self.every, self.values[feeds, rounds])


def world_of(source: str) -> World | None:
    """The dense feeds that last about as long as the median one, started together."""
    dense = [feed for feed in whole_source(source).values() if len(feed.times) >= DENSE]
    if len(dense) < 4:
        return None
    span = 0.9 * float(np.median([np.ptp(feed.times) for feed in dense]))
    since = np.arange(ROUNDS) * span / ROUNDS
    values = np.array(
        [
            feed.values[feed.times.searchsorted(feed.times[0] + since, "right") - 1]
            for feed in dense
            if np.ptp(feed.times) >= span
        ]
    )
    return World(span / ROUNDS, values[np.ptp(values[:, WARM_UP:], axis=1) > 0])


def round_robin(world: World, turn: float, share: float) -> Polls:
    polls, asked = np.zeros(world.values.shape, np.bool_), np.full(len(world.values), -np.inf)
    allowance = Allowance(len(asked) / turn, 1.0)
    for now in range(ROUNDS):
        allowance.rate *= share if now == WARM_UP else 1.0
        chosen = allowance.choose(now, asked)
        polls[chosen, now], asked[chosen] = True, now
    return polls


def advised(world: World, turn: float, share: float, decisions: bool, carry_over: float) -> Polls:
    polls, names = round_robin(world, turn, 1.0), world.names
    polls[:, WARM_UP:] = False
    limits = zip(names, world.thresholds.tolist(), strict=True) if decisions else ()
    engine = Engine(
        Settings(feeds={name: FeedSettings(above=at) for name, at in limits}), threads=1
    )
    engine.ingest(world.readings(polls))
    hourly = share * len(names) * 3600 / (turn * world.every)
    budget = Budget(polls_per_hour=hourly, every=world.every, carry_over=carry_over)
    schedule = Schedule(Advisor(engine), "replay", names, budget)
    for place in range(WARM_UP, ROUNDS):
        now = place * world.every
        if chosen := schedule.choose(now):
            feeds = list(map(int, chosen))
            polls[feeds, place], values = True, world.values[feeds, place]
            schedule.hear(now, map(Answer, chosen, chosen, values))
            engine.ingest(Batch.of(chosen, range(len(feeds)), [now] * len(feeds), values))
    return polls


def errors(world: World, polls: Polls) -> Floats:
    """By feed and round: first the median's error in standard deviations, then wrong decisions."""
    engine, truth = Engine(threads=1), world.values[:, WARM_UP:]
    ticks = np.arange(WARM_UP, ROUNDS, dtype=np.float64) * world.every
    ingested = engine.ingest(world.readings(polls), ticks=ticks)
    medians = ingested.beliefs.quantiles[np.argsort(ingested.looked_at), :, 3]
    medians = np.where(polls[:, WARM_UP:], truth, medians)
    limits, deviations = world.thresholds[:, None], truth.std(axis=1, keepdims=True)
    return np.array([abs(medians - truth) / deviations, (medians > limits) != (truth > limits)])


def errors_by_wait(world: World) -> Floats:
    """Each is a mean over phases, so that hindsight cannot time a poll to a jump."""
    polls, rounds = round_robin(world, TURNS[1], 1.0), np.arange(WARM_UP - 1, ROUNDS)
    by_wait = np.zeros((2, len(WAITS), len(polls), ROUNDS - WARM_UP))
    for (row, wait), phase in product(enumerate(WAITS), range(PHASES)):
        polls[:, WARM_UP:] = np.diff(np.floor(rounds / wait + phase / PHASES)) > 0
        by_wait[:, row] += errors(world, polls) / PHASES
    return by_wait


def hindsight(
    world: World, by_wait: Floats, turns: Sequence[float], share: float
) -> dict[str, float]:
    """The errors left by the best rate for each feed, and for each feed and hour of the day.

    Every hour gets the same polls, as it does without carry-over.
    """
    hours = np.arange(WARM_UP, ROUNDS) * world.every // 3600 % 24
    rates = share * len(world.values) / np.array(turns)
    hourly = [by_wait[..., hours == hour] for hour in np.unique(hours)]
    return {
        "best rates": sum(least_error(by_wait, rate) for rate in rates),
        "by the hour": sum(least_error(each, rate) for each, rate in product(hourly, rates)),
    }


def compare(
    world: World, by_wait: Floats, turns: Sequence[float], share: float, decisions: bool
) -> dict[str, float]:
    """Errors over that of round robin with all its polls, each summed over the turns."""
    carry_over = min(86400.0, (ROUNDS - WARM_UP) * world.every / 10)
    runs = {
        "full": [round_robin(world, turn, 1.0) for turn in turns],
        "round robin": [round_robin(world, turn, share) for turn in turns],
        "advised": [advised(world, turn, share, decisions, 0.0) for turn in turns],
        "with carry-over": [advised(world, turn, share, decisions, carry_over) for turn in turns],
    }
    totals = {
        name: sum(errors(world, run)[int(decisions)].sum() for run in its)
        for name, its in runs.items()
    }
    spent = {name: sum(run[:, WARM_UP:].sum() for run in its) for name, its in runs.items()}
    ratios = {name: totals[name] / totals["full"] for name in list(runs)[1:]}
    ratios["its polls"] = spent["with carry-over"] / spent["full"]
    best = hindsight(world, by_wait[int(decisions)], turns, share)
    return ratios | {name: total / totals["full"] for name, total in best.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--turns", type=int, help="this many budgets, for less luck in the timing")
    args = parser.parse_args()
    turns = np.linspace(4.15, 7.95, args.turns).tolist() if args.turns else TURNS
    worlds = {name: world for name in args.sources or source_names() if (world := world_of(name))}
    by_wait = {name: errors_by_wait(world) for name, world in worlds.items()}
    for basis, share in SHARES.items():
        print(f"{basis.capitalize()}, with {share:.0%} of the polls. 1 is round robin with all.\n")
        rows = {
            f"{name} ({len(world.values)})": compare(
                world, by_wait[name], turns, share, basis != "plain error"
            )
            for name, world in worlds.items()
        }
        table = pd.DataFrame(rows).T
        table.loc["geometric mean"] = np.exp(np.log(table.to_numpy()).mean(axis=0))
        show(table, "source (feeds)", 2)


if __name__ == "__main__":
    main()
