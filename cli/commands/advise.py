"""`stalewise advise`: which feeds to poll and whether to act, from files or a running service."""

from __future__ import annotations

import math
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from ...connectors.files import open_history
from ...connectors.sinks.terminals import terminal_safe
from ...pipeline.decisions.advice import Advisor
from ...pipeline.engine.core import Engine
from ...pipeline.engine.playback import play
from ...pipeline.readings import Batch, InputError
from ...pipeline.steps import finished
from ...service.advice_query import KEYS, AdviceQuery, Report
from ...service.settings import Config, load_config
from ..advice_tables import print_advice
from ..input_options import file_options
from ..summary import input_notes, print_accounts
from ..terminal import plain_console, progress_bar


def run(args: Namespace) -> None:
    words = {key: text for key in KEYS if (text := getattr(args, key)) is not None}
    question = AdviceQuery.read(words)
    if any(name.startswith(("http://", "https://")) for name in args.files):
        if len(args.files) > 1 or args.config or args.counter or args.max_feeds:
            raise InputError("a service has its own feeds and settings. Give its URL alone.")
        from ..service_client import ask_service  # slow to import, and files do without it

        url = args.files[0].rstrip("/").removesuffix("/advice")
        report = ask_service(url, "GET", "/advice", Report, words)
    elif re.fullmatch(r"[\w.-]+:\d+", name := args.files[0]) and not Path(name).exists():
        raise InputError(f"{name} is no file. For a service, write http://{name}.")
    else:
        report = _from_files(args, question)
    if args.json:
        terminal_safe(sys.stdout.buffer).write(msgspec.json.encode(report) + b"\n")
    else:
        print_advice(plain_console(), report)


def _from_files(args: Namespace, question: AdviceQuery) -> Report:
    config = load_config(args.config).with_budget(args.max_feeds)
    engine = Engine(config.engine_settings(args.counter))
    with (
        progress_bar() as progress,
        open_history(args.files, file_options(args, config.feeds), progress) as history,
    ):
        batches = history if question.at.relative else _until(history, question.at.seconds)
        end = play(engine, batches, watch_to_end=False).end
    if not args.json:
        print_accounts(plain_console(), engine.counts, input_notes(engine, history))
    if end == -math.inf or not engine.counts.accepted:
        by_then = "" if question.at.relative else " by that time"
        raise InputError(f"there is no usable reading{by_then}, and so nothing to advise on.")
    return finished(question.answer(Advisor(engine, _polled(config, engine.fleet.names)), end, {}))


def _until(batches: Iterable[Batch], time: float) -> Iterator[Batch]:
    """Advice on the past must not know what came next."""
    for batch in batches:
        if len(known := batch[np.logical_not(batch.times > time)]):
            yield known


def _polled(config: Config, names: Sequence[str]) -> set[str] | None:
    """Files do not say where a reading came from, so this goes by what pollers would call it."""
    if not config.pollers:
        return None
    endpoints = config.pollers.values()
    stems = {each.prefix + target for each in endpoints for target in each.named_targets}
    prefixes = tuple(each.prefix for each in endpoints if each.feed or not each.named_targets)
    return {
        name
        for name in names
        if name.startswith(prefixes) or name in stems or name.rpartition("/")[0] in stems
    }
