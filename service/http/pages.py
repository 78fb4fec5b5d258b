"""`GET /`, and what that page asks for."""

from __future__ import annotations

import asyncio
import gzip
from collections.abc import Collection
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

from aiohttp import web

from ...dashboards.page.absence import similar_names, why_absent
from ...dashboards.page.alerts import describe_alerts
from ...dashboards.page.context import PageContext
from ...dashboards.page.document import Document, live_document, plot_library
from ...dashboards.page.feed import describe_feed
from ...dashboards.page.fleet import describe_fleet
from ...dashboards.page.listing import SORTS, UNHEARD, Query, search_text
from ...pipeline.alerts.table import ALERTS
from ...pipeline.engine.outages import source_number
from ...pipeline.fleet.downtime import LOSSLESS
from ...pipeline.readings import LONGEST_FEED_NAME, InputError
from ...pipeline.views.traces import Traces
from ...storage.alert_log import Filters
from ..core import Service
from .operations import STATES, answering

_LABELS = (*(alert.label for alert in ALERTS), UNHEARD)
_ENDED_SHOWN = 3


class Pages:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._view = Traces(service.engine, service.engine.history)
        self._ended = lru_cache(maxsize=1)(self._lately_ended)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", _index),
            web.get("/plotly.js", _library),
            web.get("/page/status", answering(self.status)),
            web.get("/page/fleet", answering(self.fleet)),
            web.get("/page/feed", answering(self.feed)),
            web.get("/page/alerts", answering(self.alerts)),
        ]

    async def status(self, _: web.Request) -> object:
        """It does not wait for the engine, so the page can ask often however large the fleet."""
        return {"down": self._down(), "state_failing": not self._service.state_writable}

    async def fleet(self, request: web.Request) -> object:
        alert, sort = _choice(request, "alert", _LABELS), _choice(request, "sort", SORTS)
        query = Query(_search(request), alert, sort, _first(request))
        service, log = self._service, self._service.alert_log
        steps = describe_fleet(self._view, await service.call(service.now), query, self._context())
        fleet = await service.call_in_steps(steps)
        return fleet | {"ended": await asyncio.to_thread(lambda: self._ended(log.changes))}

    async def feed(self, request: web.Request) -> object:
        name, view = request.query.get("name", ""), self._view

        def describe(now: float) -> dict[str, Any]:
            found = describe_feed(view, now, name, self._context())
            return found or {"absent": why_absent(view), "similar": similar_names(view, name)}

        return await self._service.call(lambda: describe(self._service.now()))

    async def alerts(self, request: web.Request) -> object:
        filters: Filters = {}
        if state := _choice(request, "state", STATES):
            filters["active"] = STATES[state]
        if text := search_text(_search(request)):
            filters["text"] = text
        if cause := request.query.get("cause"):
            filters["cause"] = cause
        context, first = self._context(), _first(request)
        found = await asyncio.to_thread(describe_alerts, context, first, **filters)
        return found | {"time": self._service.clock.wall()}

    def _lately_ended(self, _changes: int) -> dict[str, Any]:
        return describe_alerts(self._context(), size=_ENDED_SHOWN, active=False)

    def _context(self) -> PageContext:
        service = self._service
        silenced = service.silences.at(service.clock.wall())
        return PageContext(service.alert_log, silenced, self._failing_source, service.intake.seeds)

    def _down(self) -> list[str]:
        return [name for name, source in list(self._service.sources.items()) if not source.up]

    def _failing_source(self, feed: str) -> str | None:
        down, slot = self._down(), self._view.slots.get(feed)
        if not down or slot is None:
            return None
        if (number := self._view.source_of(slot)) != LOSSLESS:
            return next((name for name in down if source_number(name) == number), None)
        if partition := self._service.shards.owner(feed):
            return next((name for name in down if partition.startswith(f"{name}/")), None)
        # A row does not say which followed file its readings came from.
        files = {name for name in self._service.downtime.lossless if name.startswith("follow.")}
        return ", ".join(sorted(files)) or None if files <= set(down) else None


def _choice(request: web.Request, key: str, choices: Collection[str]) -> str:
    if (chosen := request.query.get(key, "")) and chosen not in choices:
        raise InputError(f"{key} is one of {', '.join(filter(None, choices))}.")
    return chosen


def _search(request: web.Request) -> str:
    return request.query.get("search", "")[: 2 * LONGEST_FEED_NAME]


def _first(request: web.Request) -> int:
    first = request.query.get("first") or "0"
    if not (first.isdecimal() and len(first) < 10):
        raise InputError("first is the number of rows to skip.")
    return int(first)


async def _index(_: web.Request) -> web.Response:
    html, policy = await asyncio.to_thread(_document)
    headers = {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
    return web.Response(text=html, content_type="text/html", headers=headers)


async def _library(_: web.Request) -> web.Response:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=31536000, immutable"}
    packed = await asyncio.to_thread(_packed_library)
    return web.Response(body=packed, content_type="text/javascript", headers=headers)


@cache
def _document() -> Document:
    return live_document(f"plotly.js?{version('plotly')}")


@cache
def _packed_library() -> bytes:
    return gzip.compress(plot_library(), 1)
