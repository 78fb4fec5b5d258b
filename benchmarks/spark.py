"""Replay on Spark beside plain replay, on the same cores and the same shuffled Parquet.

python -m benchmarks.spark --readings 40000000
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray
from pyspark.sql import SparkSession
from pyspark.sql.functions import sum as total

from stalewise.api import spark

from .synthetic import history

CORES = 2
ROWS_IN_FILE = 2_500_000


@contextmanager
def local_cluster(folder: Path) -> Generator[SparkSession]:
    """An executor of 1 GB for each core, in processes of their own, all bound to loopback."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": f"local-cluster[{CORES},1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.log.level": "ERROR",
    }
    with SparkSession.Builder().config(map={**settings}).getOrCreate() as session:
        yield session


def write_shuffled(folder: Path, readings: int, feeds: int) -> None:
    table = history(readings, feeds)
    order = np.random.default_rng(0).permutation(table.num_rows)
    folder.mkdir()
    for number, rows in enumerate(np.array_split(order, max(readings // ROWS_IN_FILE, CORES))):
        pyarrow.parquet.write_table(table.take(rows), folder / f"part-{number}.parquet")


def family(process: Path = Path("/proc/self")) -> Iterator[Path]:
    """This process and all below it, on Linux."""
    yield process
    for listed in process.glob("task/*/children"):
        with suppress(OSError):  # it has just ended
            for child in listed.read_text().split():
                yield from family(Path("/proc", child))


def clocks() -> NDArray[np.float64]:
    """Seconds on the wall clock, and of the family's processor time."""
    ticks = 0
    for process in family():
        with suppress(OSError):
            ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    return np.array([time.perf_counter(), ticks / os.sysconf("SC_CLK_TCK")])


def largest_worker() -> float:
    """The peak memory of Spark's Python processes, in MB."""
    workers = [it for it in family() if b"pyspark.daemon" in (it / "cmdline").read_bytes()]
    peaks = (re.findall(r"VmHWM:\s*(\d+)", (it / "status").read_text()) for it in workers)
    return max(int(peak) for found in peaks for peak in found) / 1024


class Run(NamedTuple):
    scored: int
    alone: NDArray[np.float64]  # by `clocks`, for the scores and alerts
    with_forecasts: NDArray[np.float64]


def plain(source: Path, out: Path) -> Run:
    command = [Path(sys.executable).with_name("stalewise"), "replay", source, "--json"]
    command += ["--alerts", out.with_suffix(".csv")]
    began = clocks()
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    between = clocks()
    subprocess.run([*command, "--forecasts", f"{out}.parquet"], capture_output=True, check=True)
    return Run(json.loads(printed)["scores"]["scored"], between - began, clocks() - between)


def on_spark(session: SparkSession, source: Path, out: Path) -> Run:
    began = clocks()
    result = spark.replay(session.read.parquet(str(source)))
    result.alerts.toArrow()
    [(scored,)] = result.scores.select(total("scored")).collect()
    between = clocks()
    result.forecasts.write.parquet(str(out), "overwrite")
    result.unpersist()
    return Run(scored, between - began, clocks() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=40_000_000)
    parser.add_argument("--feeds", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=1, help="of which the median counts")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as name:
        big, small, out = (Path(name, each) for each in ("big", "small", "out"))
        write_shuffled(big, args.readings, args.feeds)
        write_shuffled(small, 200_000, 100)
        plain(small, out)  # so that compiling is not timed
        alone = [plain(big, out) for _ in range(args.repeats)]
        began = clocks()
        with local_cluster(Path(name, "spark")) as session:
            on_spark(session, small, out)
            start = clocks() - began
            spread = [on_spark(session, big, out) for _ in range(args.repeats)]
            memory = largest_worker()
    assert len({run.scored for run in alone + spread}) == 1, "they scored different readings"
    print("| results | readings a second | plain | Spark | share |")
    print("| --- | --- | --- | --- | --- |")
    for field, label in (("alone", "scores and alerts"), ("with_forecasts", "and forecasts")):
        ours, theirs = (
            args.readings / np.median([getattr(run, field) for run in runs], axis=0)
            for runs in (alone, spread)
        )
        for clock, one, other in zip(("wall clock", "processor time"), ours, theirs, strict=True):
            print(f"| {label} | {clock} | {one:,.0f} | {other:,.0f} | {other / one:.2f} |")
    print(f"\nThe start and a first small replay: {start[0]:.0f} s, {start[1]:.0f} s of processor.")
    print(f"The largest Python worker: {memory:.0f} MB.")


if __name__ == "__main__":
    main()
