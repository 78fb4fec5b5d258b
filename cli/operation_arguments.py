"""The commands that look at or change a running service, and their flags."""

from __future__ import annotations

import os
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

URL_VARIABLE = "STALEWISE_URL"
USUAL_URL = "http://127.0.0.1:8471"

_PATTERN = "feeds, with * for any text and ? for one character"


def add_operations(command: Callable[[str, str], ArgumentParser]) -> None:
    def operation(name: str, purpose: str) -> Callable[..., Any]:
        parser = command(name, purpose)
        parser.set_defaults(command="operate", operation=name)
        url, words = os.environ.get(URL_VARIABLE) or USUAL_URL, f"${URL_VARIABLE}, or {USUAL_URL}"
        parser.add_argument("--url", default=url, help=f"of the service (default: {words})")
        parser.add_argument("--json", action="store_true", help="print the service's answer")
        return parser.add_argument

    def listing(name: str, purpose: str) -> Callable[..., Any]:
        add = operation(name, purpose)
        add("feeds", nargs="?", metavar="PATTERN", help=_PATTERN)
        add("--limit", default="50", metavar="N", help="rows (default: 50)")
        add("--offset", metavar="N", help="rows to skip")
        return add

    listing("feeds", "list a service's feeds")

    add = listing("alerts", "list a service's alerts, with those that cleared")
    add("--state", choices=["active", "cleared"], help="only these")
    add("--alert", metavar="NAME", help="only this alert, such as stale")
    add("--since", metavar="TIME", help="only those that lasted until then, or that long ago (7d)")

    add = operation("acknowledge", "mute alerts until they clear")
    add("ids", nargs="+", type=int, metavar="ID", help="as `stalewise alerts` lists them")
    add("--comment", metavar="TEXT")
    add("--withdraw", action="store_true", help="take the acknowledgement back")

    add = operation("silence", "mute some feeds' alerts for a time, or in a recurring window")
    add("feeds", metavar="PATTERN", help=_PATTERN)
    add("--for", metavar="DURATION", help="such as 2h")
    add("--until", metavar="TIME", help="in place of --for: ISO 8601, or Unix seconds")
    add("--from", metavar="TIME", help="ISO 8601, Unix seconds, or +2h (default: now)")
    add("--every", metavar="DURATION", help="repeat it, as in 1d or 7d")
    add("--zone", metavar="ZONE", help="of those times, such as Europe/Berlin (default: UTC)")
    add("--alert", dest="alerts", action="append", metavar="NAME", help="only this alert")
    add("--comment", metavar="TEXT")

    operation("silences", "list the silences and maintenance windows")
    add = operation("unsilence", "lift silences")
    add("ids", nargs="+", metavar="ID", help="as `stalewise silences` lists them")

    add = operation("forget", "remove feeds, with their balances, plots and past alerts")
    add("names", nargs="+", metavar="FEED")
    add = operation("reset", "let feeds learn afresh; a balance stays")
    add("names", nargs="+", metavar="FEED")
    add = operation("rename", "give a feed a new name, with all that is kept of it")
    add("old", metavar="FEED")
    add("to", metavar="NEW")
    add("--merge", action="store_true", help="if the new name has already had readings")
