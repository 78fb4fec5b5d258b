"""`GET /feeds/NAME`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from ...dashboards.page.absence import similar_names, why_absent
from ...pipeline.readings import InputError
from ...pipeline.recurrence.arguments import FORECAST_COLUMNS
from ...pipeline.wording import quote
from ...scoring.scores import finite
from ..advice_query import Moment
from ..core import Service
from .access import refusal


def look_up(
    service: Service, name: str, times: Sequence[Moment], level: str | None
) -> web.Response:
    """Several times give a list. Use within `Service.call`."""
    now = service.now()
    answers = [_describe(service, name, at, now, level) for at in times]
    if answers[0] is None:
        similar = " or ".join(f'"{each}"' for each in similar_names(service.view, name))
        guess = f" Did you mean {similar}?" if similar else ""
        return refusal(404, f'No feed is named "{name}".{guess} {why_absent(service.view)}')
    return web.json_response(body=msgspec.json.encode(answers if answers[1:] else answers[0]))


def _describe(
    service: Service, name: str, at: Moment, now: float, level: str | None
) -> dict[str, Any] | None:
    view, seeds = service.view, service.intake.seeds
    if name in service.config.roles:
        time = at.since(_last_heard(service, service.config.roles[name].listened_to), now)
        described = _without_later_alerts(service, name, view.roles(time)[name], time, now)
    elif name in view.slots:
        time = at.since(_last_heard(service, [name]), now)
        [(_, described)] = view.describe(time, [view.slots[name]])
        described = _without_later_alerts(service, name, described, time, now)
        if level is not None:
            times = view.time_to_reach(view.slots[name], _read_level(level), time)
            described["time_to_reach"] = dict(
                zip(FORECAST_COLUMNS[1:], map(finite, times), strict=True)
            )
    elif name in seeds:
        described = {"readings": 0, "last_time": None, "last_value": seeds[name], "retained": True}
    else:
        return None
    return described


def _read_level(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(level := float(text)):
            return level
    raise InputError(f"level: {quote(text)} is no finite number. Write it like 2 or 0.5.")


def _last_heard(service: Service, names: Iterable[str]) -> float:
    view = service.view
    slots = [slot for slot in map(view.slots.get, names) if slot is not None]
    return max((view.last_times[slot] for slot in slots if view.readings[slot]), default=-math.inf)


def _without_later_alerts(
    service: Service, name: str, described: dict[str, Any], time: float, now: float
) -> dict[str, Any]:
    """An alert that a silence raised after an earlier time was not active then."""
    if time >= now or not described["alerts"]:
        return described
    _, active = service.alert_log.find(feed=name, active=True)
    later = {each.alert for each in active if each.began > time}
    return described | {"alerts": [it for it in described["alerts"] if it["alert"] not in later]}
