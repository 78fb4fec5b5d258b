"""The commands that read files: their start, their peers, and each format and output."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from statistics import median

from .bench import (
    COST_HEADS,
    PEERS_PYTHON,
    ROOT,
    SMALL,
    STALEWISE,
    Bench,
    Input,
    Target,
    cost_cells,
    print_table,
    rate,
    timed,
)

TO_PARQUET = "replay --forecasts out.parquet"
FORMS = {
    "csv": "CSV in time order",
    "shuffled": "CSV, shuffled",
    "home-assistant": "Home Assistant: ISO times, short rows, by entity",
    "wide": "a table of 1,000 columns, with ISO times",
    "gzip": "gzipped CSV",
    "parquet": "Parquet",
    "json-lines": "JSON Lines",
    "mixed-json-lines": "JSON Lines, with words among the numbers",
    "json": "a JSON document",
    "xlsx": "xlsx",
}
LARGEST = {"json": 2_000_000, "xlsx": 200_000}  # readings, within these formats' limits
COMMANDS = [
    "replay",
    TO_PARQUET,
    "replay --forecasts out.csv",
    "replay --forecasts out.jsonl",
    "replay --beliefs out.parquet --every 1h",
    "replay --alerts out.csv",
    "replay --json",
    "replay --report out.html",
    "replay --state state",
    "audit",
    "audit --json",
    "sweep",
    "sweep --json",
    "sweep --report out.html",
]


def start(bench: Bench) -> list[Target]:
    """Whole processes. The first run has an empty cache, and must say that it is compiling."""
    cache = os.environ | {"STALEWISE_CACHE": str(bench.folder / "empty-cache")}
    first = timed([STALEWISE, "replay", bench.path(SMALL)], env=cache)
    if "Compiling" not in first.said:
        sys.exit(f"The first run did not say that it was compiling:\n{first.said}")
    helping = median(timed([STALEWISE, "--help"]).seconds for _ in range(5))
    targets = [
        Target("`--help`", helping, "s", most=0.3),
        Target(f"replay of {SMALL.readings:,} readings", bench.cost(SMALL).seconds, "s", most=2),
        Target("the first run ever", first.seconds, "s", most=30),
    ]
    print_table(["run", "time"], (target.row()[:2] for target in targets))
    return targets


def peers(bench: Bench) -> list[Target]:
    """Replay's median of three. River runs once, and Bytewax once on a fifth of the readings."""
    targets = []

    def rows() -> Iterator[list[str]]:
        for given in (bench.large, bench.skewed):
            ours = given.readings / bench.cost(given, runs=3).seconds
            yield [given.fleet, "stalewise", rate(ours), ""]
            fifth = given._replace(readings=given.readings // 5)
            for name, python, script, its_input, goal in (
                ("the River loop", sys.executable, "river_loop.py", given, 8),
                ("Bytewax", PEERS_PYTHON, "speed/bytewax_filter.py", fifth, 10),
            ):
                cost = timed([python, ROOT / "benchmarks" / script, bench.path(its_input)])
                if json.loads(cost.said)["readings"] != its_input.readings:
                    sys.exit(f"{name} left some of {its_input} out: {cost.said}")
                theirs = its_input.readings / cost.seconds
                measure = f"CSV replay against {name}, {given.fleet}"
                targets.append(Target(measure, ours / theirs, "times", least=goal))
                yield [given.fleet, name, rate(theirs), f"{ours / theirs:.1f}"]

    print_table([f"{bench.large.readings:,} readings of", "by", "readings/s", "ratio"], rows())
    return targets


def formats(bench: Bench) -> list[Target]:
    """`stalewise replay` on each form of file, as a whole process."""

    def row(form: str) -> list[str]:
        readings = min(bench.large.readings, bench.scaled(LARGEST.get(form, 10**12)))
        given = Input(readings, min(bench.large.feeds, readings), form=form)
        cells = _beside_plain(bench, given, "replay")
        if given != bench.large:
            bench.path(given).unlink()
        return [FORMS[form], f"{readings:,}", *cells]

    print_table(["form", "readings", *_HEADS], map(row, FORMS))
    return []


def outputs(bench: Bench) -> list[Target]:
    """Each command and output, as a whole process."""
    print_table(
        [f"{bench.large.readings:,} readings of {bench.large.fleet}", *_HEADS],
        ([f"`{command}`", *_beside_plain(bench, bench.large, command)] for command in COMMANDS),
    )
    share = bench.cost(bench.large).seconds / bench.cost(bench.large, TO_PARQUET).seconds
    return [Target("with `--forecasts` to Parquet", share, "of the plain rate", least=0.5)]


_HEADS = [*COST_HEADS, "of the plain rate", f"seconds for {SMALL.readings:,}"]


def _beside_plain(bench: Bench, given: Input, command: str) -> list[str]:
    plain = bench.large.readings / bench.cost(bench.large, runs=3).seconds
    cost, small = bench.cost(given, command), bench.cost(SMALL._replace(form=given.form), command)
    share = given.readings / cost.seconds / plain
    return [*cost_cells(cost, given.readings), f"{share:.2f}", f"{small.seconds:.2f}"]
