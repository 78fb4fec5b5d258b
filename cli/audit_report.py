"""What an audit found, by cause."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.padding import Padding

from ..pipeline.alerts.alert import Alert, Severity
from ..pipeline.alerts.findings import Finding
from ..pipeline.alerts.table import ALERTS
from ..pipeline.groups.suggestion import Suggestion
from ..pipeline.readings import picked
from ..pipeline.views.view import View
from ..pipeline.wording import counted, listing, moment, printable, spoken

MOST_SHOWN = 20

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_URGENCY = {alert: place for place, alert in enumerate(ALERTS)}


class Case(NamedTuple):
    """All the times that one feed raised one alert, or that the same feeds fell silent together."""

    latest: Finding
    times: int
    active: bool
    feeds: tuple[str, ...] = ()

    @property
    def is_fault(self) -> bool:
        return self.latest.alert.severity != Severity.NOTICE

    @property
    def rank(self) -> tuple[bool, bool, int, int, Finding]:
        urgency = _URGENCY[self.latest.alert]
        return not self.is_fault, not self.active, -len(self.feeds), urgency, self.latest


def by_feed(raised: Sequence[Finding], active: Sequence[Finding]) -> list[Case]:
    """Those still active are in words as of the history's end."""
    now = {(each.feed, each.alert): each.evidence for each in active}
    cases: dict[tuple[str, Alert], Case] = {}
    for each in raised:
        key = each.feed, each.alert
        times = cases[key].times + 1 if key in cases else 1
        cases[key] = Case(each._replace(evidence=now.get(key, each.evidence)), times, key in now)
    return sorted(cases.values(), key=lambda case: case.rank)


def shared_causes(raised: Sequence[Finding], active: Sequence[Finding]) -> list[Case]:
    members: defaultdict[str, list[Finding]] = defaultdict(list)
    for each in raised:
        if each.cause_message:
            members[each.cause].append(each)
    lasting, cases = {each.cause for each in active}, dict[tuple[str, ...], Case]()
    for cause, found in members.items():
        feeds = tuple(sorted({each.feed for each in found}))
        times = cases[feeds].times + 1 if feeds in cases else 1
        cases[feeds] = Case(found[0], times, cause in lasting, feeds)
    return sorted(cases.values(), key=lambda case: case.rank)


def case_json(case: Case) -> dict[str, Any]:
    last = case.latest
    about = {"feeds": case.feeds} if case.feeds else {"feed": last.feed}
    return about | {
        "alert": last.alert.label,
        "time": last.time,
        "times": case.times,
        "active": case.active,
        "message": last.cause_message if case.feeds else last.message,
        "cause": last.cause or None,
    }


def suggestions(view: View, groups: Sequence[Suggestion], most: int | None = None) -> list[str]:
    return [*_rearm(view, most), *(_group(*each) for each in enumerate(groups[:most], 1))]


def _group(number: int, group: Suggestion) -> str:
    patterns = group.patterns if len(group.patterns) > 1 else group.patterns[0]
    return (
        f"{len(group.feeds):,} feeds move together. In a group, their errors {spoken(group.age)} "
        f"into a silence would be about {group.gain:.0%} smaller. Declare it with "
        f"groups.group{number}.feeds = {json.dumps(patterns, ensure_ascii=False)}"
    )


def _rearm(view: View, most: int | None) -> list[str]:
    delays = view.rearm_delays()
    slots = np.flatnonzero(np.isfinite(delays)).tolist()
    if not slots:
        return []
    advice = "If that is only a timeout, declare rearm = true for"
    if len(slots) == 1:
        name, delay = view.names[slots[0]], spoken(delays[slots[0]])
        return [f"{name} nearly always sends OFF {delay} after its last ON. {advice} it."]
    named = ", ".join(f"{view.names[slot]} ({spoken(delays[slot])})" for slot in slots[:most])
    named += f" and {len(slots) - most:,} more" if most and len(slots) > most else ""
    seen = f"{len(slots):,} feeds nearly always send OFF a fixed time after their last ON"
    return [f"{seen}: {named}. {advice} them."]


def print_findings(
    console: Console, view: View, raised: Sequence[Finding], active: Sequence[Finding]
) -> None:
    """One entry for each outage, and one for each feed that has alerts of its own."""
    own: defaultdict[str, list[Case]] = defaultdict(list)
    alone = ([each for each in found if not each.cause_message] for found in (raised, active))
    for case in by_feed(*alone):
        own[case.latest.feed].append(case)
    entries = [*([case] for case in shared_causes(raised, active)), *own.values()]
    entries.sort(key=lambda cases: cases[0].rank)
    console.print(f"\n{_verdict([cases[0] for cases in entries], view)}", style="bold")
    if young := picked(view.names, view.too_young):
        were = "was" if len(young) == 1 else "were"
        few = f"{counted(len(young), 'feed')} {were} too young to judge: {listing(young, 4)}."
        console.print(printable(few))
    given: set[str] = set()
    for cases in entries[:MOST_SHOWN]:
        console.print()
        for case in cases:
            when = "Active since" if case.active else "Cleared. Raised"
            often = f" ({case.times:,} times in all)" if case.times > 1 else ""
            style = "red" if case.active and case.is_fault else "dim"
            console.print(f"{when} {moment(case.latest.time)}{often}", style=style)
            console.print(Padding.indent(printable(" ".join(_sentences(case, given))), 2))
    if len(entries) > MOST_SHOWN:
        console.print(f"\n... and {len(entries) - MOST_SHOWN:,} more in --json.")


def _verdict(entries: Sequence[Case], view: View) -> str:
    faults = [case for case in entries if case.is_fault]
    found = f"{counted(len(faults), 'finding')}, {sum(it.active for it in faults):,} still active"
    notices = len(entries) - len(faults)
    also = f" {counted(notices, 'notice')}, which can wait." if notices else ""
    feeds = counted(len(view.feed_slots), "feed")
    return f"{found if faults else 'No findings'}, in {feeds}.{also}"


def _sentences(case: Case, given: set[str]) -> Iterator[str]:
    """A sentence after the first is a tip, unless it has figures. `given` gains the new ones."""
    last = case.latest
    first, *others = _SENTENCE_END.split(last.cause_message or last.evidence.describe())
    yield first if case.feeds else f"{last.feed} {first}"
    for sentence in others:
        if sentence not in given or any(map(str.isdigit, sentence)):
            given.add(sentence)
            yield sentence
    if case.feeds:
        yield f"Feeds: {listing(case.feeds, 4)}."
