"""`stalewise feeds`, `alerts`, `silence`, `forget` and the others that call a running service."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote as percent_encoded

import msgspec

from ...connectors.sinks.terminals import terminal_safe
from ...pipeline.readings import InputError
from ...pipeline.wording import counted, moment, printable, quote, spoken
from ..service_client import ask_service
from ..terminal import plain_console, table

Json = Mapping[str, Any]


class _Call(NamedTuple):
    method: str
    path: str
    show: Callable[[Json], None]
    query: dict[str, str] | None = None
    body: dict[str, Any] | None = None


def run(args: Namespace) -> None:
    url = args.url if "://" in args.url else f"http://{args.url}"
    for call in _calls(args):
        answer = ask_service(url, call.method, call.path, dict[str, Any], call.query, call.body)
        if args.json:
            terminal_safe(sys.stdout.buffer).write(msgspec.json.encode(answer) + b"\n")
            continue
        try:
            call.show(answer)
        except KeyError as error:
            raise InputError("that URL gave no usable answer. Is it stalewise's?") from error


def _calls(args: Namespace) -> Iterator[_Call]:
    def given(*keys: str) -> dict[str, Any]:
        return {key: value for key in keys if (value := getattr(args, key)) is not None}

    match args.operation:
        case "feeds":
            yield _Call("GET", "/feeds", _show_feeds, given("feeds", "limit", "offset"))
        case "alerts":
            query = given("feeds", "state", "alert", "since", "limit", "offset")
            yield _Call("GET", "/alerts", _show_alerts, query)
        case "acknowledge":
            method, body = ("DELETE", None) if args.withdraw else ("POST", given("comment"))
            for number in args.ids:
                yield _Call(method, f"/alerts/{number}/acknowledge", _show_acknowledged, body=body)
        case "silence":
            body = given("feeds", "for", "until", "from", "every", "zone", "alerts", "comment")
            yield _Call("POST", "/silences", _show_silenced, body=body)
        case "silences":
            yield _Call("GET", "/silences", _show_silences)
        case "unsilence":
            for key in args.ids:
                yield _Call("DELETE", _path("silences", key), _show_lifted)
        case "forget":
            for name in args.names:
                yield _Call("DELETE", _path("feeds", name), _show_edited)
        case "reset":
            for name in args.names:
                yield _Call("POST", f"{_path('feeds', name)}/reset", _show_edited, body={})
        case _:
            path = f"{_path('feeds', args.old)}/rename"
            yield _Call("POST", path, _show_edited, body=given("to", "merge"))


def _path(kind: str, name: str) -> str:
    if not name:
        raise InputError("a name cannot be empty.")
    return f"/{kind}/{percent_encoded(os.fsencode(name), safe='').replace('.', '%2E')}"


def _show_feeds(answer: Json) -> None:
    rows = [
        [
            feed["name"],
            ", ".join(feed["alerts"]) + " (silenced)" * feed["silenced"],
            "never" if feed["last_time"] is None else moment(feed["last_time"]),
            "" if feed["last_value"] is None else f"{feed['last_value']:.12g}",
            f"{feed['readings']:,}",
        ]
        for feed in answer["feeds"]
    ]
    _list("feed", ["feed", "alerts", "last heard", "value", "readings"], rows, answer["total"], 3)


def _show_alerts(answer: Json) -> None:
    def state(alert: Json) -> str:
        if not alert["active"]:
            return f"{alert['reason']} after {spoken(alert['ended'] - alert['began'])}"
        muted = "silenced" if alert["silenced"] else "active"
        return "acknowledged" if alert["acknowledged"] else muted

    rows = [
        [str(each["id"]), each["feed"], each["alert"], moment(each["began"]), state(each)]
        for each in answer["alerts"]
    ]
    _list("alert", ["id", "feed", "alert", "began", "state"], rows, answer["total"], 5)


def _show_silences(answer: Json) -> None:
    rows = [
        [
            each["id"],
            each["feeds"],
            ", ".join(each["alerts"]) or "all",
            _when(each),
            each["comment"],
        ]
        for each in answer["silences"]
    ]
    _list("silence", ["id", "feeds", "alerts", "when", "comment"], rows, len(rows), 5)


def _show_silenced(silence: Json) -> None:
    matches = counted(silence["matches"], "feed") if silence["matches"] else "no feed so far"
    _say(f"Silence {silence['id']} covers {quote(silence['feeds'])} ({matches}) {_when(silence)}.")


def _show_lifted(silence: Json) -> None:
    _say(f"Lifted the silence of {quote(silence['feeds'])}.")


def _show_acknowledged(alert: Json) -> None:
    state = "is acknowledged" if alert["acknowledged"] else "is no longer acknowledged"
    _say(f"{alert['alert']} on {quote(alert['feed'])} {state}.")


def _show_edited(answer: Json) -> None:
    if "renamed" in answer:
        done = f"Renamed {quote(answer['renamed'])} to {quote(answer['to'])}."
    elif "reset" in answer:
        done = f"Reset {quote(answer['reset'])}."
    else:
        done = f"Forgot {quote(answer['forgotten'])}."
    _say(" ".join([done, *answer["notes"]]))


def _when(silence: Json) -> str:
    repeats = f", and again every {spoken(silence['every'])}" if silence["every"] else ""
    return f"from {moment(silence['from'])} until {moment(silence['until'])}{repeats}"


def _list(noun: str, heads: list[str], rows: Sequence[list[str]], total: int, words: int) -> None:
    if rows:
        plain_console().print(table(heads, rows, words=words))
    if len(rows) < total:
        _say(f"{len(rows):,} of {counted(total, noun)}. --limit and --offset show others.")
    elif not rows:
        _say(f"No {noun}s.")


def _say(text: str) -> None:
    plain_console().print(printable(text), soft_wrap=True)
