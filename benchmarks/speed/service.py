"""The service's state and Spark, by the benchmarks that they have of their own."""

from __future__ import annotations

import re
import subprocess
import sys

from .bench import ROOT, Bench, Target


def pages(bench: Bench) -> list[Target]:
    """What pages and their history cost the engine's thread. Sizes do not follow the scale."""
    _script("page")
    return []


def state(bench: Bench) -> list[Target]:
    """Checkpoints, restoring, scrapes and pages, for fleets of each size."""
    table = _script("state", "--feeds", *sorted({1, bench.large.feeds, bench.crowd.feeds}))
    rows = (re.split(r"\s*[│|]\s*", line)[1:-1] for line in table.splitlines())
    largest = {row[0]: re.findall(r"[\d.]+", row[-1].replace(",", "")) for row in rows if row}

    def worst(label: str, place: int) -> float:
        return max(float(cells[place]) for name, cells in largest.items() if name.startswith(label))

    fleet = bench.crowd.fleet
    return [
        Target(f"the service with {fleet}, at its peak", worst("peak memory", 0), "GB", most=7),
        Target(
            "its longest stall for a checkpoint", worst("checkpoint,", 1) / 1000, "s", most=0.25
        ),
        Target("a scrape of it", worst("scrape", 0) / 1000, "s", most=0.5),
    ]


def spark(bench: Bench) -> list[Target]:
    """Replay on a local Spark cluster, beside plain replay. It needs Java."""
    _script("spark", "--readings", bench.scaled(40_000_000))
    return []


def _script(name: str, *arguments: object) -> str:
    command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]
    said = subprocess.check_output(command, cwd=ROOT, text=True)
    print(f"\n```\n{said}```", flush=True)
    return said
