"""Replay on Spark beside plain replay, on the same cores and the same shuffled Parquet.

python -m benchmarks.spark --readings 40000000
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow.parquet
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


def processor_seconds() -> float:
    """Of this process and all below it, on Linux."""

    def below(process: Path) -> float:
        try:
            ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
            listed = " ".join(each.read_text() for each in process.glob("task/*/children"))
        except OSError:  # it has just ended
            return 0.0
        return ticks + sum(below(Path("/proc", child)) for child in listed.split())

    return below(Path("/proc/self")) / os.sysconf("SC_CLK_TCK")


def timed(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The median seconds on the clock, and of processor time."""
    runs = []
    for _ in range(repeats):
        began, used = time.perf_counter(), processor_seconds()
        work()
        runs.append((time.perf_counter() - began, processor_seconds() - used))
    return median(wall for wall, _ in runs), median(used for _, used in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=40_000_000)
    parser.add_argument("--feeds", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        big, small, out = folder / "big", folder / "small", folder / "out"
        write_shuffled(big, args.readings, args.feeds)
        write_shuffled(small, 200_000, 100)

        def plain(source: Path, *flags: str) -> int:
            command = [Path(sys.executable).with_name("stalewise"), "replay", source, *flags]
            done = subprocess.run([*command, "--json"], capture_output=True, check=True)
            return sum(
                feed["scores"]["scored"] for feed in json.loads(done.stdout)["feeds"].values()
            )

        plain(small)  # so that compiling is not timed
        scored: set[int] = set()
        flags = "--forecasts", f"{out}.parquet", "--alerts", f"{out}.csv"
        results = {"plain": timed(lambda: scored.add(plain(big, *flags)), args.repeats)}
        began = time.perf_counter()
        with local_cluster(folder / "spark") as session:

            def on_spark(source: Path) -> int:
                result = spark.replay(session.read.parquet(str(source)))
                result.forecasts.write.parquet(str(out), "overwrite")
                result.alerts.toArrow()
                [(count,)] = result.scores.select(total("scored")).collect()
                result.unpersist()
                return count

            on_spark(small)
            start = time.perf_counter() - began
            results["Spark"] = timed(lambda: scored.add(on_spark(big)), args.repeats)
    assert len(scored) == 1, "the two scored different readings"
    print("| replay | seconds | readings/s | processor seconds | readings for each |")
    print("| --- | --- | --- | --- | --- |")
    for label, (wall, used) in results.items():
        rates = f"{args.readings / wall:,.0f}", f"{args.readings / used:,.0f}"
        print(f"| {label} | {wall:.1f} | {rates[0]} | {used:.1f} | {rates[1]} |")
    wall, used = np.divide(results["plain"], results["Spark"])
    print(f"\nSpark has {wall:.2f} of the plain rate, and {used:.2f} by processor time.")
    print(f"Starting the cluster and a first small replay took {start:.0f} s more.")


if __name__ == "__main__":
    main()
