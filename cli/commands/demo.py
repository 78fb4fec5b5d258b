"""`stalewise demo`: the live service on a simulated fleet, or that fleet sent to Kafka."""

from __future__ import annotations

import math
import socket
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...connectors.simulator import SETTINGS, TURNS_AFTER, Simulator
from ...dashboards.health import SourceHealth
from ...pipeline.readings import InputError
from ...pipeline.settings import FeedSettings
from ...pipeline.views.view import View
from ...pipeline.wording import counted, spoken
from ...service.core import Service
from ...service.http.access import CannotListen, listen, token_from_environment, url_of
from ...service.lifecycle import serve
from ...service.settings import Config, ServiceSettings
from ..logs import start_logging
from ..summary import print_roles, print_summary
from ..targets import load_target
from ..terminal import plain_console, table

_SILENT = ("garden/temperature", "upstairs/nursery")
_COSTS = {"wallet/*": FeedSettings(pollable=True, miss_cost=200, false_alarm_cost=20)}


def run(args: Namespace) -> None:
    live = _send(args) if args.to else _serve(args)
    print(f"Stopped after {counted(live, 'live reading')}.")


def _serve(args: Namespace) -> int:
    token = token_from_environment()
    listener = listen(args.listen, token) if args.listen else _usual_or_free(token)
    # With state and a source, it has every metric that the shipped dashboards show.
    with listener, TemporaryDirectory(prefix="stalewise-demo-") as state:
        config = Config(feeds=SETTINGS.feeds | _COSTS, roles=SETTINGS.roles, groups=SETTINGS.groups)
        service = Service(config, Path(state))
        simulator = Simulator(service.now(), args.seed)
        source = service.sources["simulator"] = SourceHealth(up=True)

        def catch_up() -> None:
            if due := simulator.until(service.now()):
                service.shards.ingest(due)
                source.messages += len(due)

        # Straight to the engine, so that the log tells only of what happens from now on.
        history = service.engine.ingest(simulator.until(service.now()))
        raised = service.engine.causes.explain(
            [*history.alerts, *service.engine.watch(service.now())]
        )
        if recorder := service.alerting.recorder:
            recorder.note(raised, history.cleared)
        _print_opening(service)
        start_logging([])
        greeting = _where_to_look(url_of(listener), args.seconds)
        serve(service, listener, token, on_tick=catch_up, seconds=args.seconds, greeting=greeting)
    return source.messages


def _print_opening(service: Service) -> None:
    console, now = plain_console(), service.now()
    print_summary(console, service.view, ["A simulated home and its wallets, two weeks in."])
    print_roles(console, service.view, now)
    alerts = service.view.alerts(now)
    listed = table(["Alert", ""], ([each.alert.label, each.message] for each in alerts), words=2)
    listed.columns[0].style = "bold red"
    console.print("", listed, "\n".join(["", *_highlights(service.view, now), ""]))


def _highlights(view: View, now: float) -> Iterator[str]:
    for name, feed in view.describe(now, [view.slots[name] for name in _SILENT]):
        belief = feed["belief"]
        guess, low, high = (f"{belief[key]:.1f}" for key in ("q50", "q05", "q95"))
        yield (
            f"{name} said {feed['last_value']:g}, {spoken(belief['age'])} ago. "
            f"The belief is now {guess}, with a 90% interval of {low} to {high}."
        )
    yield f"Within {spoken(TURNS_AFTER)}, greenhouse/temperature turns to Fahrenheit. Watch for it."


def _send(args: Namespace) -> int:
    from ...connectors.live.kafka.simulated import send_simulation  # the client is slow to import

    kafka = load_target(args.to).kafka.get("main") if "://" in args.to else None
    if kafka is None or len(kafka.topics) != 1:
        raise InputError("--to takes one Kafka topic, as in kafka://127.0.0.1:9092/readings.")
    steps, live = send_simulation(kafka, args.seed), 0
    sent = counted(next(steps), "reading")
    print(f"Sent {sent}, and more follow. {_ending(args.seconds)}", flush=True)
    end = time.monotonic() + (math.inf if args.seconds is None else args.seconds)
    while time.monotonic() < end:
        time.sleep(0.25)
        live += next(steps)
    return live


def _usual_or_free(token: str | None) -> socket.socket:
    try:
        return listen(ServiceSettings().listen, token)
    except CannotListen:
        return listen("127.0.0.1:0", token)


def _where_to_look(url: str, seconds: float | None) -> str:
    return f"""
  See it live        {url}
  Through a silence  {url}/#feed=garden/temperature
  Time to empty      {url}/#feed=wallet/relayer
  What to poll next  {url}/#advice
  A belief, as JSON  {url}/feeds/garden/temperature
  Prometheus metrics {url}/metrics
  Send a reading     curl {url}/readings -H 'Content-Type: application/json' \\
                       -d '{{"feed": "mine", "value": 21.5}}'
{_ending(seconds)}"""


def _ending(seconds: float | None) -> str:
    return "Ctrl-C stops it." if seconds is None else f"It stops in {spoken(seconds)}."
