"""Advice on a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Sized

from rich.console import Console
from rich.table import Table

from ..pipeline.decisions.advice import DeadlinePlan, Decision, Ranked, RunningOut
from ..pipeline.decisions.schedule import Spending
from ..pipeline.wording import counted, moment, printable, rounded, spoken
from ..service.advice_query import Report
from .terminal import table
from .wording import figure

_BASES = {"decision": "its decision", "error": "a fresher value"}
_SILENT = "Unless it is a ledger, a silent feed is taken to have gone on spending."
_KEY = (
    "Loss is what not knowing costs now: a decision's expected regret, or else the expected error "
    "in the feed's own spreads. Value is the loss that a reading would save, summed over hours. "
    "Score is value x confidence / cost."
)


def print_advice(console: Console, report: Report) -> None:
    def section(title: str, *parts: Table | str) -> None:
        console.print(f"\n{printable(title)}", style="bold")
        for part in parts:
            console.print(part)

    def rest(rows: Sized, total: int) -> list[str]:
        told = f"These are the first {len(rows):,} of {total:,}. --top shows more."
        return [told] if len(rows) < total else []

    feeds = counted(report.feeds, "feed")
    console.print(f"As of {moment(report.time)}: {feeds}, {report.pollable:,} that can be polled.")
    if report.decisions:
        counts = ", ".join(f"{count:,} {choice}" for choice, count in report.choices.items())
        others = rest(report.decisions, sum(report.choices.values()))
        section(f"Decisions: {counts}", _decisions(report.decisions), *others)
    if report.running_out:
        section("Running out, if nobody tops up", _running_out(report.running_out))
        console.print(_SILENT, style="dim")
    if report.ranked:
        others = rest(report.ranked, report.pollable)
        section("Poll next", _ranked(report.ranked, scored=True), *others)
    if report.unpollable:
        section("Valuable, but cannot be polled", _ranked(report.unpollable, scored=False))
    if report.ranked or report.unpollable:
        console.print(f"\n{_KEY}", style="dim")
    if report.deadline:
        section(f"Polls before {moment(report.deadline.time)}", *_deadline(report.deadline))
    for source, spending in report.pollers.items():
        section(source, *_spending(spending, report.time))


def _ranked(rows: Sequence[Ranked], *, scored: bool) -> Table:
    heads = ["Feed", "for", "age", "loss", "value", "confidence", "cost", "score"]
    shown = slice(None if scored else -2)

    def cells(row: Ranked) -> list[str]:
        figures = (rounded(each, 3) for each in (row.loss, row.value))
        ends = f"{row.confidence:.2f}", f"{row.cost:g}", rounded(row.score, 3)
        return [row.feed, _BASES[row.basis], spoken(row.age), *figures, *ends][shown]

    return table(heads[shown], map(cells, rows), words=2)


def _decisions(rows: Sequence[Decision]) -> Table:
    def cells(row: Decision) -> list[str]:
        sides = {"below": row.below, "above": row.above}
        limits = " or ".join(f"{side} {at:,.12g}" for side, at in sides.items() if at is not None)
        costs = row.act_cost, row.wait_cost, row.consult_cost
        shown = ("-" if cost is None else rounded(cost, 3) for cost in costs)
        last, chance = rounded(row.last_value, 6), f"{row.probability:.1%}"
        return [row.feed, row.choice, limits, last, chance, *shown]

    heads = ["Feed", "choice", "act if", "last", "chance", "cost to act", "to wait", "to consult"]
    return table(heads, map(cells, rows), words=3)


def _running_out(rows: Sequence[RunningOut]) -> Table:
    def cells(row: RunningOut) -> list[str]:
        times = ("never" if each is None else spoken(each) for each in (row.q50, row.q05, row.q95))
        last = rounded(row.last_value, 6), spoken(row.age)
        return [row.feed, *last, rounded(row.limit, 12), rounded(86400 * row.burn_rate, 3), *times]

    heads = ["Feed", "last", "age", "limit", "a day", "reached in", "soonest", "latest"]
    return table(heads, map(cells, rows))


def _deadline(plan: DeadlinePlan) -> Iterator[Table | str]:
    if not plan.polls:
        yield "No feed can be polled."
        return
    rows = (
        [
            poll.feed,
            spoken(plan.time - poll.time),
            f"{poll.error:.3g}",
            f"{poll.error_unpolled:.3g}",
        ]
        for poll in plan.polls
    )
    yield table(["Feed", "before the deadline", "error then", "if not polled"], rows)
    left = f" {counted(plan.unpolled, 'feed')} did not fit." if plan.unpolled else ""
    yield (
        f"This order leaves {plan.premium:.1%} less error than stalest first: "
        f"{rounded(plan.error, 3)} against {rounded(plan.naive_error, 3)}, "
        f"in each feed's mean moves.{left}"
    )


def _spending(spending: Spending, now: float) -> Iterator[str]:
    yield (
        f"{rounded(spending.budget, 6)} polls an hour for {counted(spending.targets, 'target')}, "
        f"none waiting over {spoken(spending.longest_wait)}."
    )
    if spending.expected_error is None:
        yield "The beliefs are too young to say what that buys."
    else:
        yield (
            f"The expected error is {spending.expected_error:.3g}, and one more poll an hour would "
            f"take {figure(spending.shadow_price, '.3g')} off it."
        )
        if spending.target_error:
            least = spending.smallest_budget
            needs = f"{rounded(least, 3)} polls an hour" if least else "more than a poll each round"
            yield f"An error of {spending.target_error:g} needs {needs}."
    if (holdout := spending.holdout) and (result := holdout.result):
        yield (
            f"Against {counted(result.holdout.targets, 'target')} on round robin, advice avoids an "
            f"error of {result.gain:.3g} (95% interval {result.low:.3g} to {result.high:.3g}), and "
            f"leaves {result.advised.after:.3g}."
        )
    elif holdout and holdout.advised_from and holdout.advised_from > now:
        yield f"All are on round robin for the baseline, until {moment(holdout.advised_from)}."
    elif holdout:
        yield "The holdout has too few probes for a result."
