"""Inputs, timed processes and tables.

A child's peak memory starts from its parent's. So this process imports nothing large, and leaves
even the writing of inputs to a child.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
STALEWISE = Path(sys.executable).with_name("stalewise")
PEERS_PYTHON = ROOT / ".venv-peers/bin/python"
FOUND_ALERTS = 3  # the exit status of an audit that ran well


class Input(NamedTuple):
    readings: int
    feeds: int
    busiest_share: float = 0.0
    form: str = "csv"

    @property
    def fleet(self) -> str:
        skew = ", skewed" * bool(self.busiest_share)
        return f"{self.feeds:,} feed{'s' * (self.feeds > 1)}{skew}"


SMALL = Input(1000, 5)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # at the peak
    said: str  # the beginning of standard error and of standard output


class Target(NamedTuple):
    measure: str
    measured: float
    unit: str
    least: float | None = None
    most: float | None = None

    def row(self) -> list[str]:
        if self.least is not None:
            goal, met = f"at least {self.least:g}", self.measured >= self.least
        else:
            goal, met = f"at most {self.most:g}", self.measured <= (self.most or 0)
        figure = f"{self.measured:.3g} {self.unit}"
        return [self.measure, figure, f"{goal} {self.unit}", "met" if met else "MISSED"]


class Bench:
    def __init__(self, folder: Path, scale: float, baseline: Path | None) -> None:
        self.folder, self.scale, self.baseline = folder, scale, baseline
        self.large = Input(self.scaled(10_000_000), min(10_000, self.scaled(1_000_000)))
        self.medium = Input(self.large.readings // 5, self.large.feeds // 5)
        self.skewed = self.large._replace(busiest_share=0.5)
        self.crowd = self.large._replace(feeds=self.scaled(1_000_000))
        self.young = Input(3 * self.crowd.feeds, self.crowd.feeds)
        self._costs: dict[tuple[Input, str], Cost] = {}

    def scaled(self, count: int) -> int:
        """Rounded to one digit, since large fleets are made of whole lots."""
        return max(int(float(f"{count * self.scale:.0e}")), 1)

    def path(self, wanted: Input) -> Path:
        """The file, written at its first use."""
        path = self.folder / "-".join(map(str, wanted))
        if not path.exists():
            self.module("writing", path, *wanted)
        return path

    def module(self, name: str, *arguments: object) -> str:
        """What a module of this package prints."""
        command = [sys.executable, "-m", f"{__package__}.{name}", *map(str, arguments)]
        return subprocess.check_output(command, cwd=ROOT, text=True)

    def cost(self, given: Input, command: str = "replay", runs: int = 1) -> Cost:
        """The median run of a command, measured once for all sections. Its outputs are removed."""
        if (given, command) not in self._costs:
            if given.readings > SMALL.readings:  # compiling is timed apart
                self.cost(SMALL._replace(form=given.form.replace("flood", "csv")), command)
            else:
                self._run(given, command)
            costs = [self._run(given, command) for _ in range(runs)]
            self._costs[given, command] = sorted(costs)[len(costs) // 2]
        return self._costs[given, command]

    def against_baseline(self, given: Input, runs: int) -> float:
        """How many times as long a replay takes as the baseline's. The two take turns."""
        assert self.baseline
        programs = STALEWISE, self.baseline
        for program in programs:
            self._run(SMALL, "replay", program)  # compiling is timed apart
        rounds = [[self._run(given, "replay", it).seconds for it in programs] for _ in range(runs)]
        return median(ours / theirs for ours, theirs in rounds)

    def _run(self, given: Input, command: str, program: Path = STALEWISE) -> Cost:
        verb, *flags = command.split()
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            cost = timed([program, verb, self.path(given), *flags], folder=folder)
        counted = re.search(r'([\d,]+) accepted|"accepted":(\d+)', cost.said)
        accepted = int((counted[1] or counted[2]).replace(",", "")) if counted else 0
        if accepted < 0.98 * given.readings:
            sys.exit(f"`{command}` took only {accepted:,} readings of {given}:\n{cost.said}")
        return cost


def timed(
    command: Sequence[str | Path], folder: str | None = None, env: Mapping[str, str] | None = None
) -> Cost:
    """A whole process."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, cwd=folder, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        said = b"".join(os.pread(file.fileno(), 10_000, 0) for file in (errors, output))
    if process.returncode not in (0, FOUND_ALERTS):
        sys.exit(f"{' '.join(map(str, command))} failed:\n{said.decode(errors='replace')}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, said.decode(errors="replace"))


COST_HEADS = ["seconds", "readings/s", "CPU µs each", "peak MB"]


def cost_cells(cost: Cost, readings: int) -> list[str]:
    each = f"{cost.cpu_seconds / readings * 1e6:.2f}"
    return [f"{cost.seconds:.1f}", rate(readings / cost.seconds), each, f"{cost.megabytes:,.0f}"]


def rate(each_second: float) -> str:
    return f"{float(f'{each_second:.3g}'):,.0f}"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, with each row as soon as it is known."""
    print(f"\n| {' | '.join(heads)} |\n|{' --- |' * len(heads)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
