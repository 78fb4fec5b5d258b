"""Checkpoints, restoring, memory, scrapes and pages, for fleets of several sizes.

    python benchmarks/state.py [--feeds 1 10000 1000000]

Each size is filled and saved in one process, and restored in another. A million feeds need 4 GB of
memory and 10 GB of disk.
"""

from __future__ import annotations

import argparse
import asyncio
import gc
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
from rich.console import Console
from rich.table import Table

from stalewise.cli.config import Config
from stalewise.cli.service.core import Service
from stalewise.cli.service.scrapes import Scrapes
from stalewise.dashboards.page.feed import describe_feed
from stalewise.dashboards.page.fleet import Query, describe_fleet
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.traces import Traces

Figures = dict[str, str]

BATCH = 10_000  # readings


class Trial:
    """The service as `stalewise run` sets it up, less its sockets."""

    def __init__(self, feeds: int, folder: Path) -> None:
        self.service = Service(Config(max_feeds=max(feeds, Config().max_feeds)), folder)
        gc.freeze()
        gc.set_threshold(250_000, 100)
        sys.setswitchinterval(0.0005)
        self._feeds, self._folder = feeds, folder
        self._chance = np.random.default_rng(0)
        self._times = count(time.time() - 3600)

    def send(self, feeds: np.ndarray) -> None:
        names = [f"site-{feed // 100:05d}/meter-{feed % 100:02d}" for feed in feeds.tolist()]
        times, values = np.full(len(names), next(self._times)), self._chance.normal(size=len(names))
        batch = Batch.of(names, np.arange(len(names)), times, values)
        self.service.wait(partial(self.service.shards.ingest, batch))

    def change(self, share: float) -> None:
        chosen = self._chance.permutation(self._feeds)[: max(int(share * self._feeds), 1)]
        for first in range(0, len(chosen), BATCH):
            self.send(chosen[first : first + BATCH])

    def checkpoint(self, under_load: bool = False) -> str:
        """The stall is the longest that the engine left a request waiting, or took over a batch."""
        before, start, stall = set(self._folder.rglob("*")), time.perf_counter(), 0.0
        with ThreadPoolExecutor(1) as saver:
            saving = saver.submit(self.service.checkpoints.save)
            while not saving.done():
                asked = time.perf_counter()
                if under_load:
                    self.change(min(BATCH / self._feeds, 1))
                else:
                    time.sleep(0.001)
                    self.service.wait(int)
                stall = max(stall, time.perf_counter() - asked)
        if not saving.result():
            raise SystemExit("A checkpoint failed.")
        took = time.perf_counter() - start
        written = sum(path.stat().st_size for path in set(self._folder.rglob("*")) - before)
        return f"{_ms(took)}, {_ms(stall)}, {written / 1e6:,.2f} MB"

    def timed(self, work: Callable[[], object]) -> str:
        return _ms(median(_seconds(partial(self.service.wait, work)) for _ in range(5)))


def fill_and_save(feeds: int, folder: Path) -> Figures:
    trial = Trial(feeds, folder)
    service = trial.service
    for _ in range(3):
        trial.change(1)
    figures = {"checkpoint, the first": trial.checkpoint()}
    for label, share in (("all changed", 1), ("1% changed", 0.01), ("compacting", 0.55)):
        trial.change(share)
        figures[f"checkpoint, {label}"] = trial.checkpoint()
    trial.change(1)
    figures["checkpoint, all changed, under load"] = trial.checkpoint(under_load=True)
    trial.change(0.01)
    trial.checkpoint()

    scrapes, view = Scrapes(service), Traces(service.engine, service.engine.history)
    figures["scrape"] = _ms(median(_seconds(lambda: asyncio.run(scrapes.page())) for _ in range(5)))
    for label, query in (("fleet page", Query()), ("fleet page, searching", Query("meter-7"))):
        figures[label] = trial.timed(partial(describe_fleet, view, service.now(), query))
    figures["feed page"] = trial.timed(partial(describe_feed, view, service.now(), view.names[0]))
    ticks, end = [], time.monotonic() + 3
    while time.monotonic() < end:
        ticks.append(_seconds(partial(service.wait, service.tick)))
        time.sleep(0.1)
    figures["watch: longest, share of the time"] = f"{_ms(max(ticks))}, {sum(ticks) / 3:.0%}"
    service.close()
    return figures | {"peak memory, running and saving": _peak()}


def restore(feeds: int, folder: Path) -> Figures:
    Service(Config()).close()  # loads the compiled code
    start = time.perf_counter()
    service = Trial(feeds, folder).service
    took = time.perf_counter() - start
    if len(service.view.names) != feeds:
        raise SystemExit("Feeds were lost.")
    service.close()
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    return {
        "on disk": f"{size / 1e6:,.1f} MB",
        "restore": _ms(took),
        "peak memory, restoring": _peak(),
    }


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.0f} ms"


def _peak() -> str:
    unit = 1 if sys.platform == "darwin" else 1024
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, nargs="+", default=[1, 10_000, 1_000_000])
    sizes, columns = parser.parse_args().feeds, []
    for feeds in sizes:
        columns.append({})
        with tempfile.TemporaryDirectory() as folder:
            for step in (fill_and_save, restore):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    columns[-1] |= process.submit(step, feeds, Path(folder)).result()
    caption = "A checkpoint has its time, its longest stall of intake, and the bytes written."
    table = Table("feeds", *(f"{feeds:,}" for feeds in sizes), caption=caption)
    for label in columns[0]:
        table.add_row(label, *(column[label] for column in columns))
    Console(width=140).print(table)


if __name__ == "__main__":
    main()
