"""stalewise from Python: whole frames, and one reading at a time."""

from __future__ import annotations

import json

from .bench import SMALL, Bench, Input, Target, print_table, rate


def frames(bench: Bench) -> list[Target]:
    """`replay(frame)`, with the frame in memory and the compiled code loaded."""

    def row(given: Input) -> list[str]:
        seconds = float(bench.module("frame_call", bench.path(given)))
        return [
            f"{given.readings:,}",
            given.fleet,
            f"{seconds:.3g}",
            rate(given.readings / seconds),
        ]

    print_table(["readings", "of", "seconds", "readings/s"], map(row, [SMALL, bench.medium]))
    return []


def single(bench: Bench) -> list[Target]:
    """Readings a second, each forecast, scored and learned. skaters takes a twentieth of them."""
    readings = max(bench.scaled(50_000), 1000)
    fleets = [Input(2 * readings, 1), bench.medium]
    rates: list[dict[str, float]] = [
        json.loads(bench.module("one_by_one", bench.path(given), readings)) for given in fleets
    ]
    alone = rates[0]
    print_table(
        ["through", *(given.fleet for given in fleets)],
        ([way, *(rate(each[way]) if way in each else "" for each in rates)] for way in alone),
    )
    answers = json.loads(bench.module("questions", bench.path(Input(readings, 50))))
    print_table(["`Tracker`", "answers/s"], ([name, rate(it)] for name, it in answers.items()))
    return [
        Target(f"single readings against {peer}", alone["Tracker"] / alone[peer], "times", goal)
        for peer, goal in (("SNARIMAX", 1), ("skaters", 30))
    ]
