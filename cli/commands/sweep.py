"""`stalewise sweep`: the decay sweep of a history, with a plain verdict."""

from __future__ import annotations

import math
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.console import Console

from ...connectors.files import open_history
from ...connectors.sinks.tables import refuse_overwrite, replacing
from ...pipeline.fleet.counts import OutcomeCounts
from ...pipeline.order.strays import without_strays
from ...pipeline.readings import joined
from ...pipeline.recurrence.sorting import sort_by_feed
from ...pipeline.wording import counted, spoken
from ...scoring.sweep import FALSE_POSITIVES, Job, Sweep, sweep
from ..input_options import file_options
from ..summary import print_accounts
from ..terminal import plain_console, print_json, progress_bar, table
from ..wording import figure

FEEDS_SHOWN = 10


def run(args: Namespace) -> None:
    with progress_bar() as progress, open_history(args.files, file_options(args), progress) as read:
        refuse_overwrite([args.report], read.paths)
        history = joined(without_strays(read))
    groups, counts = sort_by_feed(history, history.outcomes), OutcomeCounts()
    counts.record(history, history.outcomes)
    rows = slice(groups.starts[-1])
    times, values = groups.times[rows], groups.values[rows]
    names, notes = [history.names[feed] for feed in map(int, groups.feeds)], list(read.notes)
    if args.range and (outside := int(((values < args.range[0]) | (values > args.range[1])).sum())):
        notes.insert(0, f"{counted(outside, 'value')} outside --range, scaled to beyond ±1.")
    feeds, pooled = sweep(groups.starts, times, values, args.range)
    if args.report:
        from ...dashboards.page.report import MOST_LISTED, sweep_report  # it imports the engine

        listed = [_json(feeds, row) | {"name": names[row]} for row in _busiest(feeds, MOST_LISTED)]
        with replacing(args.report) as report:
            report.write(sweep_report(_json(pooled, 0), listed, len(names), read.inputs, notes))
    if args.json:
        head = {
            "readings": {"accepted": counts.accepted, "dropped": counts.dropped},
            "notes": notes,
            "pooled": _json(pooled, 0),
        }
        print_json(head, ((name, _json(feeds, row)) for row, name in enumerate(names)))
        return
    console = plain_console()
    print_accounts(console, counts, notes)
    _print_pooled(console, pooled)
    if len(names) > 1:
        _print_feeds(console, names, feeds)


def _busiest(feeds: Sweep, count: int) -> list[int]:
    return np.argsort(-feeds.pairs, kind="stable")[:count].tolist()


def _finding(swept: Sweep, row: int) -> str:
    value, uncertainty = swept.value.helps[row], swept.uncertainty.helps[row]
    if not swept.pairs[row]:
        return "unidentifiable: a single reading has no gap"
    if math.isnan(swept.uncertainty.best_rate[row]):
        helps = "helps" if value else "does not help"
        return f"decay {helps} the value; for the uncertainty it is unidentifiable"
    if value and uncertainty:
        return "decay helps both the value and the uncertainty"
    if value:
        return "decay helps the value, not the uncertainty"
    if uncertainty:
        return "decay helps the uncertainty, not the value"
    return "decay helps neither the value nor the uncertainty"


def _findings(feeds: Sweep) -> Counter[str]:
    """How many feeds have each finding. It is worded once for all that are alike."""
    unknown = np.isnan(feeds.uncertainty.best_rate)
    facts = [feeds.pairs > 0, unknown, feeds.value.helps, feeds.uncertainty.helps]
    _, rows, counts = np.unique(np.packbits(facts, axis=0), return_index=True, return_counts=True)
    findings: Counter[str] = Counter()
    for row, count in sorted(zip(rows.tolist(), counts.tolist(), strict=True)):
        findings[_finding(feeds, row)] += count
    return findings


def _verdict(swept: Sweep, row: int) -> str:
    half_lives = [
        f"{name} half-life {_half_life(job.best_rate[row])}{_bound(swept, job, row)}"
        for name, job in (("value", swept.value), ("confidence", swept.uncertainty))
        if job.helps[row]
    ]
    return "; ".join([_finding(swept, row), *half_lives])


def _bound(swept: Sweep, job: Job, row: int) -> str:
    """The best rate may lie beyond the slowest that was tried, or the fastest that gaps show."""
    tried = swept.rates.per_second[swept.rates.candidates[row]]
    return {tried[1]: " or more", tried[-1]: " or less"}.get(job.best_rate[row], "")


def _half_life(rate: float) -> str:
    return spoken(math.log(2) / rate) if rate else "never"


def _json(swept: Sweep, row: int) -> dict[str, Any]:
    value, uncertainty = swept.value, swept.uncertainty
    columns = swept.rates.per_second, value.scores[row], uncertainty.scores[row]
    scores = (each[swept.rates.listed[row]].tolist() for each in columns)
    return {
        "pairs": int(swept.pairs[row]),
        "rates": [
            {"gamma": rate, "value_rmse": rmse, "uncertainty_corr": correlation}
            for rate, rmse, correlation in zip(*scores, strict=True)
        ],
        "best_value_gamma": float(value.best_rate[row]),
        "best_uncertainty_gamma": float(uncertainty.best_rate[row]),
        "value_evidence": float(value.evidence[row]),
        "uncertainty_evidence": float(uncertainty.evidence[row]),
        "needed_evidence": float(swept.needed_evidence[row]),
        "helps_value": bool(value.helps[row]),
        "helps_uncertainty": bool(uncertainty.helps[row]),
        "verdict": _verdict(swept, row),
    }


def _print_pooled(console: Console, pooled: Sweep) -> None:
    if not pooled.pairs[0]:
        console.print("Nothing to sweep: no feed has two readings.")
        return

    tried, needed = pooled.rates.per_second, pooled.needed_evidence[0]

    def column(job: Job) -> list[str]:
        return [
            ("best " if rate == job.best_rate[0] else "") + figure(score, ".3f")
            for rate, score in zip(tried, job.scores[0], strict=True)
        ]

    rates = [f"{rate:g}" for rate in tried], map(_half_life, tried)
    rows = zip(*rates, column(pooled.value), column(pooled.uncertainty), strict=True)
    console.print()
    console.print(table(["rate per second", "half-life", "value RMSE", "uncertainty corr."], rows))
    console.print(f"\nVerdict: {_verdict(pooled, 0)}.", style="bold")
    for name, job in (("value", pooled.value), ("uncertainty", pooled.uncertainty)):
        if math.isnan(job.best_rate[0]):
            console.print(f"The {name} needs gaps and changes that vary, to tell rates apart.")
        elif job.best_rate[0]:
            strong = job.evidence[0] >= needed
            standing = "real" if job.helps[0] else "too small to matter" if strong else "hindsight"
            console.print(
                f"The gain in the {name} is {standing}: {figure(job.evidence[0], '.1f')} "
                f"standard errors, where luck gives up to {needed:.1f}."
            )


def _print_feeds(console: Console, names: Sequence[str], feeds: Sweep) -> None:
    console.print()
    if len(names) > FEEDS_SHOWN:
        findings = _findings(feeds).most_common()
        console.print(table(["Verdict", "feeds"], ([text, f"{n:,}"] for text, n in findings)))
        luck = f"Luck alone passes up to {FALSE_POSITIVES:.0%} of feeds. --json lists them all.\n"
        console.print(luck, style="dim")
    head = "Feed" if len(names) <= FEEDS_SHOWN else "Busiest feeds"
    console.print(
        table(
            [head, ""],
            ([names[row], _verdict(feeds, row)] for row in _busiest(feeds, FEEDS_SHOWN)),
            words=2,
        )
    )
