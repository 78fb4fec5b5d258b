"""`stalewise replay`: play history through the engine, and report how the forecasts did."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

import pyarrow as pa
from msgspec.structs import asdict

from ...connectors.files import open_history
from ...connectors.overlap import behind
from ...connectors.tables import TableWriter, refuse_overwrite, replacing
from ...dashboards.page.report import replay_report
from ...pipeline.engine import Engine
from ...pipeline.playback import ALERTS, BELIEFS, FORECASTS, Sink, alert_table, play, warm_up
from ...pipeline.readings import InputError
from ...pipeline.recording import RecordingEngine
from ...pipeline.retention.table import EVICTIONS, evictions_table
from ...pipeline.settings import matches
from ...pipeline.traces import Traces
from ...pipeline.view import View
from ..config import load_config
from ..input_options import file_options
from ..state.warming import warming
from ..summary import print_alert_counts, print_roles, print_summary
from ..terminal import plain_console, print_json, progress_bar


def run(args: Namespace) -> None:
    if (args.every is None) != (args.beliefs is None):
        raise InputError("--every and --beliefs go together, as in --every 60s --beliefs grid.csv.")
    outputs = [args.forecasts, args.beliefs, args.alerts, args.evictions, args.report]
    if args.json and "-" in outputs:
        raise InputError("--json takes standard output. Name a file for the table.")
    settings = load_config(args.config).with_budget(args.max_feeds).engine_settings(args.counter)
    engine = RecordingEngine(settings) if args.report else Engine(settings)
    view = View(engine)
    with ExitStack() as stack:

        def sink(path: str | None, schema: pa.Schema) -> Sink | None:
            return None if path is None else stack.enter_context(TableWriter(path, schema)).write

        if args.state:
            stack.enter_context(warming(Path(args.state), engine, args.relearn))
        progress = stack.enter_context(progress_bar())
        history = stack.enter_context(open_history(args.files, file_options(args), progress))
        refuse_overwrite(outputs, filter(None, [*history.paths, args.config]))
        forecasts, beliefs = sink(args.forecasts, FORECASTS), sink(args.beliefs, BELIEFS)
        alerts = sink(args.alerts, ALERTS)
        if evictions := sink(args.evictions, EVICTIONS):
            engine.retention.listeners.append(lambda lot: evictions(evictions_table(lot)))
        report = stack.enter_context(replacing(args.report)) if args.report else None
        history.read_during(lambda: warm_up(engine))
        with (
            _overlapped(forecasts, args.forecasts) as forecasts,
            _overlapped(beliefs, args.beliefs) as beliefs,
        ):
            played = play(engine, history, forecasts=forecasts, beliefs=beliefs, every=args.every)
        if alerts:
            alerts(alert_table(played.alerts))
        notes = [*_idle_patterns(settings.feeds, view.names), *history.notes]
        if report and isinstance(engine, RecordingEngine):
            report.write(replay_report(Traces(engine, engine.history), played.end, notes))

    if args.json:
        head = {
            "readings": {"accepted": view.ledger.accepted, "dropped": view.ledger.dropped},
            "retention": {"max_feeds": view.budget, **asdict(view.evictions)},
            "notes": notes,
            "scores": view.overall().json(),
            "challengers": view.standings(),
            "roles": view.roles(played.end),
        }
        print_json(head, view.describe(played.end))
    else:
        console = plain_console(stderr="-" in outputs)
        print_summary(console, view, notes)
        print_roles(console, view, played.end)
        print_alert_counts(console, played.alerts)


def _overlapped(sink: Sink | None, path: str | None) -> AbstractContextManager[Sink | None]:
    """Standard output may stall for good, and only the main thread can be interrupted."""
    return nullcontext(sink) if sink is None or path == "-" else behind(sink)


def _idle_patterns(patterns: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """A mistyped pattern is valid, and would otherwise do nothing in silence."""
    for pattern in patterns:
        if pattern not in names and not any(matches(pattern, name) for name in names):
            yield f'No feed matches the pattern "{pattern}".'
