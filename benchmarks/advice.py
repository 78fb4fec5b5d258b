"""How long advice takes on large fleets, and a round of a poller's schedule.

python -m benchmarks.advice [FEEDS]
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from stalewise.pipeline.decisions.advice import Advisor
from stalewise.pipeline.decisions.schedule import Answer, Budget, Schedule
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import FeedSettings, Settings

READINGS, TARGETS = 12, 10_000
NOW = 60.0 * (READINGS + 5)


def fleet(feeds: int) -> Engine:
    """Random walks, a tenth of them with a decision."""
    engine = Engine(Settings(feeds={"*0": FeedSettings(below=-3.0, miss_cost=50.0)}))
    names, random = [f"wallet/{feed}" for feed in range(feeds)], np.random.default_rng(0)
    values = np.zeros(feeds)
    for minute in range(READINGS):
        values += random.normal(size=feeds)
        engine.ingest(Batch.of(names, np.arange(feeds), np.full(feeds, 60.0 * minute), values))
    return engine


def report(what: str, work: Callable[[], object]) -> None:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"| {what} | {wall:.3f} | {processor:.3f} |", flush=True)


def main() -> None:
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    print("| work | seconds | processor seconds |\n| --- | --- | --- |")
    for feeds in (1000, largest):
        advisor = Advisor(fleet(feeds))
        for turn in ("first", "later"):
            report(f"advice on {feeds:,} feeds, {turn}", partial(advisor.advise, NOW))
        report(f"a deadline among {feeds:,}", partial(advisor.before, NOW + 600, NOW))

    engine = fleet(TARGETS)
    names = engine.fleet.names
    schedule = Schedule(Advisor(engine), "", names, Budget(polls_per_hour=TARGETS, every=60.0))
    schedule.hear(NOW, (Answer(name, name, 0.0) for name in names))
    chosen = schedule.choose(NOW)
    engine.ingest(Batch.of(chosen, range(len(chosen)), [NOW] * len(chosen), [0.0] * len(chosen)))
    report(f"a round among {TARGETS:,} targets", partial(schedule.choose, NOW + 60))
    report("their shadow price", schedule.spending)


if __name__ == "__main__":
    main()
