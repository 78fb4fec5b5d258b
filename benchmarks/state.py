"""Checkpoints, restoring, memory, scrapes and pages, for fleets of several sizes.

    python benchmarks/state.py [--feeds 1 10000 1000000]

Each size is filled and saved in one process, and restored in another. A million feeds need 8 GB of
memory and 10 GB of disk.
"""

from __future__ import annotations

import argparse
import asyncio
import gc
import logging
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import count, repeat
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
from rich.console import Console
from rich.table import Table

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.connectors.parsing.messages.bodies import read_lines
from stalewise.dashboards.page.context import PageContext
from stalewise.dashboards.page.feed import describe_feed
from stalewise.dashboards.page.fleet import describe_fleet
from stalewise.dashboards.page.listing import Query
from stalewise.pipeline.steps import finished
from stalewise.pipeline.views.traces import Traces
from stalewise.service.core import Service
from stalewise.service.http.routes import build_app
from stalewise.service.http.scrapes import Scrapes
from stalewise.service.settings import Config

Figures = dict[str, str]

BATCH = 10_000  # readings


class Trial:
    """The service as `stalewise run` sets it up, less its sockets."""

    def __init__(self, feeds: int, folder: Path) -> None:
        self.service = Service(Config(max_feeds=feeds), folder)
        self._app = build_app(self.service, None)
        logging.disable()
        gc.freeze()
        gc.set_threshold(250_000, 100)
        sys.setswitchinterval(0.0005)
        self._feeds, self._folder = feeds, folder
        self._chance = np.random.default_rng(0)
        self._times = count(int(time.time()) - 86400)
        self._handle = self.service.register("push", MessageMapping(feed="feed", value="value"))

    def send(self, feeds: np.ndarray) -> float:
        """The seconds until a push of one reading for each is synced and applied."""
        line, now = '{"time":%d,"feed":"site-%05d/meter-%02d","value":%.2f}', next(self._times)
        values = self._chance.normal(size=len(feeds)).tolist()
        readings = zip(repeat(now), (feeds // 100).tolist(), (feeds % 100).tolist(), values)
        messages, _ = read_lines("\n".join(map(line.__mod__, readings)).encode(), "", now)
        return _seconds(
            partial(self.service.wait, partial(self.service.take, self._handle, messages))
        )

    def change(self, share: float) -> float:
        """The seconds that the slowest push took."""
        chosen = self._chance.choice(self._feeds, max(int(share * self._feeds), 1), replace=False)
        return max(self.send(chosen[at : at + BATCH]) for at in range(0, len(chosen), BATCH))

    def checkpoint(self, under_load: bool = False) -> str:
        """The stall is the longest that the engine left a request waiting, or took over a batch."""
        before, start, stall = set(self._folder.glob("*.pieces/*")), time.perf_counter(), 0.0
        with ThreadPoolExecutor(1) as saver:
            saving = saver.submit(self.service.checkpoints.save)
            while not saving.done():
                if under_load:
                    stall = max(stall, self.change(min(BATCH / self._feeds, 1)))
                else:
                    stall = max(stall, _seconds(partial(self.service.wait, int)))
                    time.sleep(0.001)
        if not saving.result():
            raise SystemExit("A checkpoint failed.")
        took = time.perf_counter() - start
        written = sum(path.stat().st_size for path in set(self._folder.glob("*.pieces/*")) - before)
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
    context = PageContext(service.alert_log)
    for label, query in (("fleet page", Query()), ("fleet page, searching", Query("meter-7"))):
        figures[label] = trial.timed(
            lambda it=query: finished(describe_fleet(view, service.now(), it, context))
        )
    figures["feed page"] = trial.timed(
        partial(describe_feed, view, service.now(), view.names[0], context)
    )
    ticks, end = [], time.monotonic() + 3
    while time.monotonic() < end:
        ticks.append(_seconds(partial(service.wait, service.tick)))
        time.sleep(0.1)
    figures["watch: longest, share of the time"] = f"{_ms(max(ticks))}, {sum(ticks) / 3:.0%}"
    figures["peak memory, running and saving"] = _peak()

    for first in range(feeds, 3 * feeds, BATCH):
        trial.send(np.arange(first, min(first + BATCH, 3 * feeds)))
    figures["checkpoint, after a flood of twice as many"] = trial.checkpoint()
    figures["peak memory, with the flood"] = _peak()
    service.close()
    return figures


def restore(feeds: int, folder: Path) -> Figures:
    Service(Config()).close()  # loads the compiled code
    start = time.perf_counter()
    service = Trial(feeds, folder).service
    took = time.perf_counter() - start
    if len(service.view.names) + service.view.evictions.evicted != 3 * feeds:
        raise SystemExit("Feeds were lost.")
    service.close()
    size = sum(path.stat().st_size for path in folder.glob("*.pieces/*"))
    return {
        "checkpoint on disk": f"{size / 1e6:,.1f} MB",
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
