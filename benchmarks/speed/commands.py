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
    "line-protocol": "InfluxDB line protocol",
    "json": "a JSON document",
    "xlsx": "xlsx",
}
LARGEST = {"xlsx": 200_000}  # readings; it is slow to write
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
    "sweep",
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
        Target(
            f"replay of {SMALL.readings:,} readings", bench.cost(SMALL, runs=5).seconds, "s", most=2
        ),
        Target("the first run ever", first.seconds, "s", most=30),
    ]
    if bench.baseline:
        slower = bench.against_baseline(SMALL, runs=5)
        targets.append(
            Target("a small replay against the baseline", slower, "times as long", most=1)
        )
    print_table(["run", "time"], (target.row()[:2] for target in targets))
    return targets


def peers(bench: Bench) -> list[Target]:
    """Replay's median of three. River runs once, and Bytewax once on a tenth of the readings."""
    targets = []

    def rows() -> Iterator[list[str]]:
        for given, times_river in ((bench.large, 11), (bench.skewed, 8)):
            ours = given.readings / bench.cost(given, runs=3).seconds
            yield [given.fleet, "stalewise", rate(ours), ""]
            tenth = given._replace(readings=given.readings // 10)
            for name, python, script, its_input, goal in (
                ("the River loop", sys.executable, "river_loop.py", given, times_river),
                ("Bytewax", PEERS_PYTHON, "speed/bytewax_filter.py", tenth, 10),
            ):
                cost = timed([python, ROOT / "benchmarks" / script, bench.path(its_input)])
                if json.loads(cost.said)["readings"] != its_input.readings:
                    sys.exit(f"{name} left some of {its_input} out: {cost.said}")
                theirs = its_input.readings / cost.seconds
                measure = f"CSV replay against {name}, {given.fleet}"
                targets.append(Target(measure, ours / theirs, "times", least=goal))
                yield [given.fleet, name, rate(theirs), f"{ours / theirs:.1f}"]
            if bench.baseline:
                share = 1 / bench.against_baseline(given, runs=3)
                measure = f"CSV replay against the baseline, {given.fleet}"
                targets.append(Target(measure, share, "of its rate", least=0.75))
                yield [given.fleet, "the baseline", rate(ours / share), f"{share:.2f}"]

    print_table([f"{bench.large.readings:,} readings of", "by", "readings/s", "ratio"], rows())
    return targets


def formats(bench: Bench) -> list[Target]:
    """`stalewise replay` on each form of file, as a whole process."""

    def of_form(form: str) -> Input:
        readings = min(bench.medium.readings, LARGEST.get(form, 10**12))
        return Input(readings, min(bench.medium.feeds, readings), form=form)

    print_table(
        ["form", "readings", *HEADS],
        (
            [FORMS[it.form], f"{it.readings:,}", *beside_plain(bench, it, "replay")]
            for it in map(of_form, FORMS)
        ),
    )
    book = of_form("xlsx")
    seconds = bench.cost(book).seconds - bench.cost(SMALL._replace(form="xlsx")).seconds
    thousands = (book.readings - SMALL.readings) / seconds / 1000
    return [Target("xlsx, without start-up", thousands, "thousand rows a second", least=200)]


def outputs(bench: Bench) -> list[Target]:
    """Each command and output, as a whole process."""
    given = bench.medium
    print_table(
        [f"{given.readings:,} readings of {given.fleet}", *HEADS],
        ([f"`{command}`", *beside_plain(bench, given, command)] for command in COMMANDS),
    )
    share = bench.cost(given).seconds / bench.cost(given, TO_PARQUET).seconds
    return [Target("with `--forecasts` to Parquet", share, "of the plain rate", least=0.5)]


HEADS = [*COST_HEADS, "of the plain rate", f"seconds for {SMALL.readings:,}"]


def beside_plain(bench: Bench, given: Input, command: str) -> list[str]:
    """The plain rate is that of the medium CSV."""
    plain = bench.medium.readings / bench.cost(bench.medium, runs=3).seconds
    cost, small = bench.cost(given, command), bench.cost(SMALL._replace(form=given.form), command)
    share = given.readings / cost.seconds / plain
    return [*cost_cells(cost, given.readings), f"{share:.2f}", f"{small.seconds:.2f}"]
