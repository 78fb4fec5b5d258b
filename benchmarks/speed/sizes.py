"""How time and memory grow with the readings, the feeds, and names that never stop coming."""

from __future__ import annotations

from .bench import COST_HEADS, Bench, Input, Target, cost_cells, print_table

FLAT = 1.25  # the most that memory may grow by, with five times the names


def fleets(bench: Bench) -> list[Target]:
    """Fleets of each size."""
    alone, crowd, young = bench.medium._replace(feeds=1), bench.crowd, bench.young
    cases = [(given, "replay") for given in (alone, bench.large, crowd, young)]
    cases += [(crowd, "replay --json"), (young, "replay --json"), (young, "audit")]
    print_table(
        ["command", "readings", "of", *COST_HEADS],
        (
            [
                f"`{command}`",
                f"{it.readings:,}",
                it.fleet,
                *cost_cells(bench.cost(it, command), it.readings),
            ]
            for it, command in cases
        ),
    )
    targets = []
    for given, most in ((crowd, 7), (young, 3.9)):
        fleet = f"{given.fleet} with {given.readings // given.feeds} readings each"
        targets += [
            Target(f"{fleet}, at the peak", bench.cost(given).megabytes / 1000, "GB", most=most),
            Target("`--json` for them", bench.cost(given, "replay --json").seconds, "s", most=20),
        ]
    return targets


def growth(bench: Bench) -> list[Target]:
    """Replay of ten times the readings, the feeds, or both."""
    large, crowd = bench.large, bench.crowd
    steps = {
        "the readings": (large._replace(readings=large.readings // 10), large),
        "the feeds": (crowd._replace(feeds=crowd.feeds // 10), crowd),
        "both": (Input(crowd.readings // 10, crowd.feeds // 10), crowd),
    }

    def cell(given: Input) -> str:
        return f"{given.readings:,} readings of {given.fleet}: {bench.cost(given).seconds:.1f} s"

    print_table(["ten times", "from", "to"], ([name, *map(cell, steps[name])] for name in steps))
    ratios = {
        name: bench.cost(larger).seconds / bench.cost(smaller).seconds
        for name, (smaller, larger) in steps.items()
    }
    return [Target(f"ten times {name}", ratios[name], "times as long", most=12) for name in steps]


def flood(bench: Bench) -> list[Target]:
    """Wallet addresses that come once each, through a budget of feeds."""
    command = f"replay --max-feeds {bench.scaled(100_000)}"
    counts = bench.scaled(1_000_000), bench.scaled(5_000_000)
    floods = [Input(names, names, form="flood") for names in counts]
    print_table(
        [f"names through `{command}`", *COST_HEADS],
        ([f"{it.feeds:,}", *cost_cells(bench.cost(it, command), it.readings)] for it in floods),
    )
    few, many = (bench.cost(given, command) for given in floods)
    usual = bench.large.readings / bench.cost(bench.large, runs=3).seconds
    share, grown = counts[1] / many.seconds / usual, many.megabytes / few.megabytes
    return [
        Target(f"a flood of {counts[1]:,} names", share, "of the plain rate", least=0.5),
        Target(f"its memory, against {counts[0]:,} names", grown, "times", most=FLAT),
    ]
