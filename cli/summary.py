"""The scoreboard: ten seconds of reading, for one feed or ten thousand."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

from ..connectors.files import History
from ..pipeline.alerts.findings import Finding
from ..pipeline.engine.backtest import HorizonScore
from ..pipeline.engine.core import Engine
from ..pipeline.fleet.counts import OutcomeCounts
from ..pipeline.settings import matches
from ..pipeline.views.view import View
from ..pipeline.wording import counted, moment, printable, spoken
from ..scoring.by_age import AGE_NAMES
from ..scoring.scores import ENOUGH_TO_RANK, GAP_LABELS, PROMISED_COVERAGE, Scores, ratio
from .audit_report import shared_causes
from .terminal import table
from .wording import figure

MOST_FEEDS_IN_FULL = 15
FEEDS_AT_EACH_END = 4
A_DAY = AGE_NAMES.index("1d")
_ROLE_SCORES = ("brier", "persistence_brier", "auc", "persistence_auc")
_MOST_NOTES = 8
_MOST_OUTAGES = 3
_FEEDS_PER_REASON = 3
_BARS = " ▁▂▃▄▅▆▇█"


def print_summary(console: Console, view: View, notes: Sequence[str] = ()) -> None:
    print_accounts(console, view.counts, notes)
    heard = view.readings > 0
    if not heard.any():
        return
    console.print(f"{counted(int(heard.sum()), 'feed')}, last heard {moment(view.latest_time)}.")
    print_evictions(console, view)
    overall = view.overall()
    if not overall.scored[0]:
        console.print("Nothing to score yet: a feed's first reading has no forecast.")
        return
    challengers = [_challengers(view)] if view.challengers else []
    ahead = [_by_age(overall)] if overall.scored_by_age.any() else []
    feeds = _feeds(view, overall.scored_by_age[0])
    for part in (_jobs(overall), _calibration(overall), *ahead, *challengers, *feeds):
        console.print()
        console.print(part)


def input_notes(engine: Engine, history: History) -> list[str]:
    """How the input was read. A mistyped pattern is valid, and would otherwise go unnoticed."""
    names = engine.fleet.names
    unmatched = (
        f'No feed matches the pattern "{pattern}".'
        for pattern in engine.fleet.settings.feeds
        if pattern not in engine.fleet.slots and not any(matches(pattern, name) for name in names)
    )
    return [*unmatched, *history.notes]


def print_accounts(console: Console, counts: OutcomeCounts, notes: Sequence[str]) -> None:
    """How the input was read, and what became of every row."""
    for note in notes[:_MOST_NOTES]:
        console.print(printable(note), style="dim")
    if len(notes) > _MOST_NOTES:
        more = counted(len(notes) - _MOST_NOTES, "more note")
        console.print(f"... and {more} in `stalewise replay --json`.", style="dim")
    dropped = sum(counts.dropped.values())
    rows = counted(counts.accepted + dropped, "reading")
    console.print(f"{rows}: {counts.accepted:,} accepted, {dropped:,} dropped.", style="bold")
    for reason, count in sorted(counts.dropped.items(), key=lambda drop: -drop[1]):
        feeds = {name: drops[reason] for name, drops in counts.drops.items() if drops[reason]}
        worst = heapq.nlargest(_FEEDS_PER_REASON, feeds, key=feeds.__getitem__)
        named = [f"{printable(name)} ({feeds[name]:,})" for name in worst]
        if len(feeds) > len(worst):
            named.append(counted(len(feeds) - len(worst), "more feed"))
        console.print(f"  {count:,} {reason}{': ' if named else ''}{', '.join(named)}")


def print_evictions(console: Console, view: View) -> None:
    if evicted := view.evictions.evicted:
        console.print(
            f"The budget of {counted(view.budget, 'feed')} was reached: "
            f"{counted(evicted, 'eviction')} and {counted(view.evictions.returns, 'return')}. "
            "--max-feeds raises it.",
            style="bold",
        )


def print_roles(console: Console, view: View, at: float) -> None:
    def row(name: str, role: dict[str, Any]) -> list[str]:
        scores = role["scores"] or {}
        figures = (figure(scores.get(score), ".3f") for score in _ROLE_SCORES)
        return [name, role["kind"], f"{role['z']:+.2f}", *figures]

    if roles := view.roles(at):
        heads = ["Role", "kind", "z", "Brier", "persistence", "AUC", "persistence"]
        console.print()
        console.print(
            table(heads, starmap(row, islice(roles.items(), MOST_FEEDS_IN_FULL)), words=2)
        )


def print_alert_counts(console: Console, raised: Sequence[Finding]) -> None:
    """The feeds of a device or a gateway that fell silent together count as one outage."""
    outages = shared_causes(raised, [])
    counts = sorted(Counter(each.alert for each in raised if not each.cause_message).items())
    kinds = [counted(sum(case.times for case in outages), "outage")] if outages else []
    if listed := ", ".join([*kinds, *(f"{count:,} {alert.label}" for alert, count in counts)]):
        console.print(f"\nAlerts raised: {listed}. `stalewise audit` explains them.", style="bold")
    for case in outages[:_MOST_OUTAGES]:
        console.print(printable(case.latest.cause_message))


def print_backtest(console: Console, scores: Sequence[HorizonScore]) -> None:
    if scores:
        rows = [(spoken(it.horizon), it.scored, it.loss_ratio, it.coverage) for it in scores]
        console.print()
        console.print(_outlooks("Backtest", rows))


def _by_age(overall: Scores) -> Table:
    columns = overall.scored_by_age[0], overall.loss_ratio_by_age[0], overall.coverage_by_age[0]
    return _outlooks("Outlook", [row for row in zip(AGE_NAMES, *columns, strict=True) if row[1]])


def _outlooks(title: str, rows: Sequence[tuple[str, int, float | None, float | None]]) -> Table:
    cells = [
        [f"{ahead} ahead", f"{scored:,}", figure(covers, ".0%"), _loss_ratio(loss), _standing(loss)]
        for ahead, scored, loss, covers in rows
    ]
    made = table([title, "scored", "covers", "loss ratio", ""], cells)
    made.columns[-1].justify = "left"
    return made


def _loss_ratio(share: float | None) -> str:
    """Persistence can be all but perfect on a few outlooks, and the ratio is then huge."""
    return ">99" if share and 99 < share < math.inf else figure(share)


def _standing(share: float | None) -> str:
    if share is None or not np.isfinite(share):
        return "nothing to compare"
    if abs(share - 1) < 0.01:
        return "level with persistence"
    if share > 10:
        return "far worse than persistence"
    return f"{abs(share - 1):.0%} {'better' if share < 1 else 'worse'} than persistence"


def _jobs(overall: Scores) -> Table:
    def against(job: str, score: str, share: float) -> list[str]:
        return [job, f"{score} ratio", figure(share), _standing(share)]

    promised, theirs = PROMISED_COVERAGE, figure(overall.persistence_coverage[0], ".0%")
    width = figure(overall.width_ratio[0])
    their_correlation = figure(overall.persistence_staleness_correlation[0], "+z.2f")
    rows = [
        against("Value", "MAE", overall.mae_ratio[0]),
        against("", "RMSE", overall.rmse_ratio[0]),
        against("Uncertainty", "pinball", overall.pinball_ratio[0]),
        [
            "",
            f"{promised:.0%} interval covers",
            figure(overall.coverage[0], ".0%"),
            f"persistence {theirs}; width ratio {width}",
        ],
        [
            "",
            "staleness vs error",
            figure(overall.staleness_correlation[0], "+z.2f"),
            f"correlation; persistence {their_correlation}",
        ],
    ]
    made = table([""] * 4, rows, words=4)
    made.show_header, made.columns[0].style, made.columns[2].justify = False, "bold", "right"
    return made


def _calibration(overall: Scores) -> Table:
    shares = overall.pit[0]
    heights = np.ceil(shares / max(shares.max(), 0.2) * (len(_BARS) - 1) - 1e-9).astype(int)
    bars = "".join(_BARS[height] * 2 for height in heights.clip(0))
    labels = [*(f"≤{label}" for label in GAP_LABELS[:-1]), f">{GAP_LABELS[-2]}"]
    seen = overall.scored_by_gap[0].nonzero()[0]
    by_gap = [
        ["covers", *(figure(overall.coverage_by_gap[0, gap], ".0%") for gap in seen)],
        ["of", *(f"{overall.scored_by_gap[0, gap]:,}" for gap in seen)],
    ]
    gaps = table(["gap", *(labels[gap] for gap in seen)], by_gap)
    gaps.header_style, gaps.collapse_padding = "", True
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", min_width=len("Uncertainty"))
    grid.add_row("PIT", f"{bars}  {shares.min():.0%} to {shares.max():.0%} a bin; flat is right")
    grid.add_row("Coverage", gaps)
    return grid


def _challengers(view: View) -> Table:
    ratios = ("mae_ratio", "model_mae_ratio", "rmse_ratio", "model_rmse_ratio")
    rows = [
        [
            name,
            f"{them['feeds']:,}",
            *(figure(them[key]) for key in ratios),
            f"{them['failures']:,}",
        ]
        for name, them in view.standings().items()
    ]
    return table(["Challenger", "feeds", "MAE", "ours", "RMSE", "ours", "failures"], rows)


def _beliefs(view: View, slots: NDArray[np.intp]) -> Table:
    explained = view.explanations(slots)
    columns = slots, explained.feed_classes(), explained.half_life, explained.hypotheses()
    rows = [
        [
            view.names[slot],
            feed_class or "-",
            spoken(half_life) if math.isfinite(half_life) else "-",
            "; ".join(hypothesis.split("; ")[:2]),
        ]
        for slot, feed_class, half_life, hypothesis in zip(*columns, strict=True)
    ]
    return table(["Belief", "class", "half-life", "leading hypothesis"], rows, words=4)


def _ranking(view: View, age: int) -> tuple[NDArray[np.float64], NDArray[Any], str]:
    """Each feed's loss ratio, its count of forecasts, and the name of that score.

    Only this one is worked out, as a large fleet's other scores take seconds.
    """
    tallies, alternating = view.tallies(), view.alternating()
    if 2 * alternating.sum() > len(view.feed_slots):  # their next reading is certain
        ours, theirs, scored = (
            tallies["by_age"][field][:, age] for field in ("model", "persistence", "scored")
        )
        return ratio(ours, theirs), scored, f"+{AGE_NAMES[age]}"
    pinball = ratio(tallies["model"]["pinball"], tallies["persistence"]["pinball"])
    return np.where(alternating, math.nan, pinball), tallies["scored"], "pinball"


def _feeds(view: View, outlooks: NDArray[np.int64]) -> tuple[Table, Table]:
    """`outlooks` counts those that were scored at each age."""
    age = A_DAY if outlooks[A_DAY] >= ENOUGH_TO_RANK else int(outlooks.argmax())
    latest, feeds, aged = view.latest_time, view.feed_slots, outlooks.any()
    loss, forecasts, score = _ranking(view, age)
    shown = order = feeds[np.argsort(loss[feeds], kind="stable")]
    caption = "Ratios below 1 beat persistence."
    if len(order) > MOST_FEEDS_IN_FULL:
        known = order[np.isfinite(loss[order])]
        ranked = known[(forecasts >= ENOUGH_TO_RANK)[known]]
        if len(ranked) < 2 * FEEDS_AT_EACH_END:
            ranked = known if len(known) else order
        shown = np.r_[ranked[:FEEDS_AT_EACH_END], ranked[FEEDS_AT_EACH_END:][-FEEDS_AT_EACH_END:]]
        scored = counted(len(known), "feed" if len(known) == len(order) else "scored feed")
        caption = f"{(loss[known] < 1).sum():,} of {scored} beat persistence on {score}."
    scores = view.scores(shown)
    rows = [
        [
            view.names[slot],
            f"{view.readings[slot]:,}",
            figure(view.last_values[slot], ".6g"),
            spoken(latest - view.last_times[slot]),
            figure(scores.mae_ratio[row]),
            figure(scores.pinball_ratio[row]),
            figure(scores.coverage[row], ".0%"),
            *([_loss_ratio(scores.loss_ratio_by_age[row, age])] if aged else []),
        ]
        for row, slot in enumerate(map(int, shown))
        if view.readings[slot]
    ]
    feed = "Feed"
    if len(shown) < len(order):
        feed = "Best and worst"
        both_ends = len(shown) == 2 * FEEDS_AT_EACH_END
        rows.insert(FEEDS_AT_EACH_END if both_ends else len(rows), ["..."])
    heads = [feed, "readings", "last", "age", "MAE", "pinball", "covers"]
    if aged:
        heads.append(f"+{AGE_NAMES[age]}")
        caption += f"\n{heads[-1]} is the outlook's loss ratio."
    made = table(heads, rows)
    made.caption, made.caption_justify, made.caption_style = caption, "left", "dim"
    explained = shown if len(shown) == len(order) else shown[-FEEDS_AT_EACH_END:]
    return made, _beliefs(view, explained[view.readings[explained] > 0])
