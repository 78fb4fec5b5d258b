"""What the page, its history and a scrape cost the engine's thread, on small and large fleets."""

# pyright: reportMissingImports=false
# It imports the installed package, whose name the checkout does not have.

from __future__ import annotations

import time
import timeit
from functools import partial

import numpy as np

from stalewise.dashboards.metrics import BeliefCollector
from stalewise.dashboards.page.context import PageContext
from stalewise.dashboards.page.feed import describe_feed
from stalewise.dashboards.page.fleet import describe_fleet
from stalewise.dashboards.page.listing import Query
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.recent import RecentReadings
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.steps import finished
from stalewise.pipeline.views.traces import Traces
from stalewise.storage.alert_log import AlertLog
from stalewise.storage.database import Database

BATCH, READINGS = 10_000, 4_000_000


def measure(feeds: int) -> None:
    engine, random = Engine(), np.random.default_rng(0)
    history = RecentReadings(engine.fleet)
    names = [f"site-{feed // 100}/sensor-{feed % 100}" for feed in range(feeds)]
    engine.ingest(Batch.of([], [], [], []))
    ingesting = recording = 0.0
    for first in range(0, READINGS, BATCH):
        rows = np.arange(first, first + BATCH)
        batch = Batch.of(names, rows % feeds, 60.0 * rows / feeds, random.normal(size=BATCH))
        began = time.perf_counter()
        ingested = engine.ingest(batch, forecasts=True)
        between = time.perf_counter()
        history.record(batch, ingested)
        ingesting += between - began
        recording += time.perf_counter() - between
    view, now = Traces(engine, history), engine.latest_time
    collector = BeliefCollector(view, lambda: now, 1000, ["*"])
    context = PageContext(AlertLog(Database()))
    print(f"{feeds:,} feeds")
    for name, seconds in (("engine", ingesting), ("history", recording)):
        print(f"  {name:8}{1e9 * seconds / READINGS:7.0f} ns a reading")
    for name, work in (
        ("fleet", lambda: finished(describe_fleet(view, now, Query(), context))),
        ("search", lambda: finished(describe_fleet(view, now, Query("sensor-7"), context))),
        ("feed", partial(describe_feed, view, now, names[-1], context)),
        ("scrape", lambda: list(collector.collect())),
    ):
        print(f"  {name:8}{1e3 * min(timeit.repeat(work, number=1, repeat=5)):7.1f} ms")


if __name__ == "__main__":
    for size in (100, 100_000):
        measure(size)
