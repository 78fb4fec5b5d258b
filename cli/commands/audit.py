"""`stalewise audit`: the alerts that a history raises, with an exit status for scripts."""

from __future__ import annotations

import sys
from argparse import Namespace

import msgspec

from ...connectors.files import open_history
from ...connectors.sinks.terminals import terminal_safe
from ...pipeline.engine.core import Engine
from ...pipeline.engine.playback import play
from ...pipeline.views.view import View
from ...pipeline.wording import printable
from ...service.settings import load_config
from ..audit_report import (
    MOST_SHOWN,
    by_feed,
    case_json,
    print_findings,
    shared_causes,
    suggestions,
)
from ..input_options import file_options
from ..summary import input_notes, print_accounts, print_roles
from ..terminal import plain_console, progress_bar

FOUND = 3  # 1 is for input that cannot be used, and 2 for a wrong flag


def run(args: Namespace) -> int:
    engine = Engine(
        load_config(args.config).with_budget(args.max_feeds).engine_settings(args.counter)
    )
    with (
        progress_bar() as progress,
        open_history(
            args.files, file_options(args, engine.fleet.settings.feeds), progress
        ) as history,
    ):
        played = play(engine, history)
    view, notes = View(engine), input_notes(engine, history)
    active = view.alerts(played.end)
    cases, groups = by_feed(played.alerts, active), view.suggested_groups()
    if args.json:
        report = {
            "readings": {"accepted": view.counts.accepted, "dropped": view.counts.dropped},
            "notes": notes,
            "findings": list(map(case_json, cases)),
            "causes": list(map(case_json, shared_causes(played.alerts, active))),
            "too_young": len(view.too_young),
            "suggestions": suggestions(view, groups),
            "suggested_groups": [each._asdict() for each in groups],
            "roles": view.roles(played.end),
        }
        terminal_safe(sys.stdout.buffer).write(msgspec.json.encode(report) + b"\n")
    else:
        console = plain_console()
        print_accounts(console, view.counts, notes)
        print_roles(console, view, played.end)
        print_findings(console, view, played.alerts, active)
        for suggestion in suggestions(view, groups, MOST_SHOWN):
            console.print(f"\n{printable(suggestion)}", soft_wrap=True)  # it is to be copied
    faults = (case for case in cases if case.is_fault)
    return FOUND if any(case.active or not args.active for case in faults) else 0
