"""The peer: a Bytewax flow with one scalar Kalman filter a feed, scored beside persistence."""

# pyright: reportMissingImports=false
# Bytewax is in the peers' own environment.

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import bytewax.operators as op
from bytewax.connectors.files import CSVSource
from bytewax.dataflow import Dataflow
from bytewax.outputs import DynamicSink, StatelessSinkPartition
from bytewax.testing import run_main

State = tuple[float, float, float, float, float, float]


def step(state: State | None, row: dict[str, str]) -> tuple[State, float]:
    time, value = float(row["time"]), float(row["value"])
    then, last, mean, variance, ours, theirs = state or (time, value, value, 1.0, 0.0, 0.0)
    variance += 0.01 * (time - then)
    gain = variance / (variance + 0.1)
    scores = ours + (value - mean) ** 2, theirs + (value - last) ** 2
    return (time, value, mean + gain * (value - mean), variance * (1 - gain), *scores), mean


class Count(StatelessSinkPartition):
    readings = 0

    def write_batch(self, items: list[Any]) -> None:
        self.readings += len(items)


def main(path: Path) -> None:
    count = Count()

    class Counted(DynamicSink):
        def build(self, step_id: str, worker_index: int, worker_count: int) -> Count:
            return count

    flow = Dataflow("kalman")
    rows = op.key_on("feed", op.input("file", flow, CSVSource(path)), lambda row: row["feed"])
    op.output("count", op.stateful_map("filter", rows, step), Counted())
    run_main(flow)
    print(json.dumps({"readings": count.readings}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
