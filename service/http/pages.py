"""`GET /`, and what that page asks for."""

from __future__ import annotations

import asyncio
import gzip
from collections.abc import Callable
from functools import cache
from importlib.metadata import version

import msgspec
from aiohttp import web

from ...dashboards.page.absence import similar_names, why_absent
from ...dashboards.page.document import Document, live_document, plot_library
from ...dashboards.page.feed import describe_feed
from ...dashboards.page.fleet import Query, describe_fleet
from ...pipeline.alerts.table import ALERTS
from ...pipeline.views.traces import Traces
from ..core import Service
from .access import refusal

_ALERTS = {"": None} | {alert.label: alert for alert in ALERTS}


def page_routes(service: Service) -> list[web.RouteDef]:
    view = Traces(service.engine, service.engine.history)

    async def answer(describe: Callable[[float], object]) -> web.Response:
        described = await service.call(lambda: describe(service.now()))
        return web.json_response(body=msgspec.json.encode(described))

    async def fleet(request: web.Request) -> web.Response:
        search, alert, first = (request.query.get(key, "") for key in ("search", "alert", "first"))
        if alert not in _ALERTS:
            return refusal(400, f"alert is one of {', '.join(filter(None, _ALERTS))}.")
        if first and not (first.isdecimal() and len(first) < 10):
            return refusal(400, "first is the number of rows to skip.")
        query = Query(search, _ALERTS[alert], int(first or 0))
        return await answer(lambda now: describe_fleet(view, now, query) | failing())

    async def feed(request: web.Request) -> web.Response:
        name = request.query.get("name", "")
        past = service.alert_log.json
        return await answer(lambda now: describe_feed(view, now, name, past) or absent(name))

    def failing() -> dict[str, object]:
        down = [name for name, source in service.sources.items() if not source.up]
        return {"down": down, "state_failing": not service.state_writable}

    def absent(name: str) -> dict[str, object]:
        return {"absent": why_absent(view), "similar": similar_names(view, name)}

    return [
        web.get("/", _index),
        web.get("/plotly.js", _library),
        web.get("/page/fleet", fleet),
        web.get("/page/feed", feed),
    ]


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
