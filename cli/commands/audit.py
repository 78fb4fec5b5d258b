"""`stalewise audit`: the alerts that a history raises, with an exit status for scripts."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from rich.console import Console
from rich.padding import Padding

from ...connectors.files import open_history
from ...connectors.sinks.terminals import terminal_safe
from ...pipeline.alerts.alert import Alert, Severity
from ...pipeline.alerts.findings import Finding
from ...pipeline.engine.core import Engine
from ...pipeline.engine.playback import play
from ...pipeline.views.view import View
from ...pipeline.wording import counted, moment, printable, spoken
from ...service.settings import load_config
from ..input_options import file_options
from ..summary import print_accounts, print_roles
from ..terminal import plain_console, progress_bar

FOUND = 3  # 1 is for input that cannot be used, and 2 for a wrong flag
_MOST_SHOWN = 20


class Case(NamedTuple):
    """All the times that one feed raised one alert."""

    latest: Finding
    times: int
    active: bool


def run(args: Namespace) -> int:
    engine = Engine(
        load_config(args.config).with_budget(args.max_feeds).engine_settings(args.counter)
    )
    with (
        progress_bar() as progress,
        open_history(args.files, file_options(args), progress) as history,
    ):
        played = play(engine, history)
    view = View(engine)
    cases = _cases(played.alerts, view.alerts(played.end))
    suggestions = list(_suggestions(view))
    if args.json:
        report = {
            "readings": {"accepted": view.counts.accepted, "dropped": view.counts.dropped},
            "findings": [
                {"feed": last.feed, "alert": last.alert.label, "time": last.time}
                | {"times": times, "active": active, "message": last.message}
                for last, times, active in cases
            ],
            "suggestions": suggestions,
            "roles": view.roles(played.end),
        }
        terminal_safe(sys.stdout.buffer).write(msgspec.json.encode(report) + b"\n")
    else:
        console = plain_console()
        print_accounts(console, view.counts, history.notes)
        print_roles(console, view, played.end)
        _print_cases(console, cases, len(view.feed_slots))
        for suggestion in suggestions[:_MOST_SHOWN]:
            console.print(f"\n{printable(suggestion)}")
    faults = (case for case in cases if case.latest.alert.severity != Severity.NOTICE)
    return FOUND if any(case.active or not args.active for case in faults) else 0


def _cases(raised: Sequence[Finding], active: Sequence[Finding]) -> list[Case]:
    """Those still active first, in words as of the history's end, and then by alert."""
    now = {(each.feed, each.alert): each.evidence for each in active}
    cases: dict[tuple[str, Alert], Case] = {}
    for each in raised:
        key = each.feed, each.alert
        times = cases[key].times + 1 if key in cases else 1
        cases[key] = Case(each._replace(evidence=now.get(key, each.evidence)), times, key in now)
    return sorted(
        cases.values(), key=lambda case: (not case.active, case.latest.alert, case.latest)
    )


def _suggestions(view: View) -> Iterator[str]:
    delays = view.rearm_delays()
    for slot in map(int, np.flatnonzero(np.isfinite(delays))):
        yield (
            f"{view.names[slot]} nearly always sends OFF {spoken(delays[slot])} after its last ON. "
            "If that is only a timeout, declare rearm = true for it."
        )


def _print_cases(console: Console, cases: Sequence[Case], feeds: int) -> None:
    active = sum(case.active for case in cases)
    verdict = (
        f"{counted(len(cases), 'finding')}, {active:,} still active" if cases else "No findings"
    )
    console.print(f"\n{verdict}, in {counted(feeds, 'feed')}.", style="bold")
    for latest, times, is_active in cases[:_MOST_SHOWN]:
        when = "Active since" if is_active else "Cleared. Raised"
        often = f" ({times:,} times in all)" if times > 1 else ""
        console.print(f"\n{when} {moment(latest.time)}{often}", style="red" if is_active else "dim")
        console.print(Padding.indent(printable(latest.message), 2))
    if len(cases) > _MOST_SHOWN:
        console.print(f"\n... and {len(cases) - _MOST_SHOWN:,} more in --json.")
