"""`stalewise replay`: play history through the engine, and report how the forecasts did."""

from __future__ import annotations

from argparse import Namespace

from ...connectors.files import open_history
from ...connectors.parsing.messages import MessageMapping
from ...connectors.sinks.tables import refuse_overwrite
from ...pipeline.readings import InputError
from ...service.settings import load_config
from ..input_options import file_options
from ..terminal import progress_bar


def run(args: Namespace) -> None:
    if (args.every is None) != (args.beliefs is None) and not (args.horizon and args.every):
        raise InputError("--every and --beliefs go together, as in --every 60s --beliefs grid.csv.")
    if args.outlook and not args.beliefs:
        raise InputError("--outlook is for the grid. Add --every 1h --beliefs grid.csv.")
    outputs = [args.forecasts, args.beliefs, args.alerts, args.evictions, args.report]
    if args.json and "-" in outputs:
        raise InputError("--json takes standard output. Name a file for the table.")
    config = load_config(args.config).with_budget(args.max_feeds)
    options = file_options(args, config.feeds)
    wallets = any(source.has_transfers for source in config.tables(MessageMapping).values())
    with (
        progress_bar() as progress,
        open_history(args.files, options, progress) as history,
    ):
        refuse_overwrite(outputs, filter(None, [*history.paths, args.config]))
        history.begin_reading()
        from ..replaying import replay  # the engine takes as long to import as 100 MB to read

        replayed = replay(history, config.engine_settings(args.counter), args, wallets)
    if args.json:
        replayed.print_json()
    else:
        replayed.print_summary(stderr="-" in outputs)
