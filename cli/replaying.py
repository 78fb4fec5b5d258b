"""An opened history, played through an engine into the outputs that `replay` was asked for."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from msgspec.structs import asdict

from ..connectors.files import History
from ..connectors.overlap import ahead, behind, brief_turns
from ..connectors.sinks.tables import TableWriter, replacing
from ..pipeline.engine.backtest import OUTLOOKS, Backtest, HorizonScore
from ..pipeline.engine.core import Engine
from ..pipeline.engine.playback import ALERTS, BELIEFS, FORECASTS, Played, Sink, alert_table, play
from ..pipeline.engine.recording import RecordingEngine
from ..pipeline.readings import Batch
from ..pipeline.retention.table import EVICTIONS, evictions_table
from ..pipeline.settings import Settings
from ..pipeline.views.view import View
from .audit_report import case_json, shared_causes
from .summary import input_notes, print_alert_counts, print_backtest, print_roles, print_summary
from .terminal import plain_console, print_json


class Replayed(NamedTuple):
    view: View
    played: Played
    notes: list[str]
    backtest: list[HorizonScore]

    def print_json(self) -> None:
        view, end = self.view, self.played.end
        head = {
            "readings": {"accepted": view.counts.accepted, "dropped": view.counts.dropped},
            "retention": {"max_feeds": view.budget, **asdict(view.evictions)},
            "notes": self.notes,
            "scores": view.overall().json(),
            "challengers": view.standings(),
            "roles": view.roles(end),
            "causes": list(map(case_json, shared_causes(self.played.alerts, view.alerts(end)))),
        }
        if self.backtest:
            head["backtest"] = [horizon._asdict() for horizon in self.backtest]
        with brief_turns(), closing(ahead(view.descriptions(end))) as parts:
            print_json(head, chain.from_iterable(parts))

    def print_summary(self, *, stderr: bool) -> None:
        console = plain_console(stderr=stderr)
        print_summary(console, self.view, self.notes)
        print_backtest(console, self.backtest)
        print_roles(console, self.view, self.played.end)
        print_alert_counts(console, self.played.alerts)


def replay(history: History, settings: Settings, args: Namespace, wallets: bool) -> Replayed:
    """Outputs and state are replaced only if all goes well.

    `wallets` says that the service takes transfers, so the state must keep evicted balances.
    """
    engine = RecordingEngine(settings) if args.report or args.state else Engine(settings)
    # The outputs are written to their end, then the state is saved, and then they take their place.
    with ExitStack() as outputs, ExitStack() as stack:

        def sink(path: str | None, schema: pa.Schema) -> Sink | None:
            if path is None:
                return None
            return stack.enter_context(TableWriter(path, schema, outputs)).write

        batches: Iterable[Batch] = history
        if args.state:
            from ..service.warming import warming  # a plain replay starts sooner without it

            state = warming(Path(args.state), engine, args.relearn, wallets)
            batches = stack.enter_context(state)(history)
        forecasts = sink(args.forecasts, OUTLOOKS if args.horizon else FORECASTS)
        beliefs = sink(args.beliefs, BELIEFS)
        alerts = sink(args.alerts, ALERTS)
        if evictions := sink(args.evictions, EVICTIONS):
            engine.retention.listeners.append(lambda lot: evictions(evictions_table(lot)))
        report = outputs.enter_context(replacing(args.report)) if args.report else None
        with (
            _overlapped(forecasts, args.forecasts) as forecasts,
            _overlapped(beliefs, args.beliefs) as beliefs,
        ):
            backtest = args.horizon and Backtest(engine, args.horizon, args.every, forecasts)
            played = play(
                engine,
                batches,
                forecasts=None if backtest else forecasts,
                beliefs=beliefs,
                every=args.every if beliefs else None,
                outlook=args.outlook,
                backtest=backtest,
            )
        if alerts:
            alerts(alert_table(played.alerts))
        notes = input_notes(engine, history)
        if report and isinstance(engine, RecordingEngine):
            report.write(_report(engine, played, history, notes))
            report.flush()
    if args.json:
        engine.threads = max(engine.threads - 1, 1)  # printing keeps one core busy
    return Replayed(View(engine), played, notes, backtest.scores() if backtest else [])


def _report(engine: RecordingEngine, played: Played, history: History, notes: list[str]) -> bytes:
    # A plain replay starts sooner without these.
    from ..dashboards.page.report import MOST_LISTED, replay_report
    from ..pipeline.decisions.advice import Advisor
    from ..pipeline.views.traces import Traces
    from ..storage.alert_recorder import replayed_alerts

    advice, view = Advisor(engine).advise(played.end, MOST_LISTED), Traces(engine, engine.history)
    with replayed_alerts(engine, played) as past:
        return replay_report(view, played.end, advice, past, history.inputs, notes)


def _overlapped(sink: Sink | None, path: str | None) -> AbstractContextManager[Sink | None]:
    """Standard output may stall for good, and only the main thread can be interrupted."""
    return nullcontext(sink) if sink is None or path == "-" else behind(sink)
