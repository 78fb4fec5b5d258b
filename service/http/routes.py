"""The HTTP interface."""

from __future__ import annotations

import asyncio
from importlib import import_module

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from ...pipeline.readings import InputError
from ..advice_query import AdviceQuery, read_moments
from ..core import Service
from .access import guard, refusal
from .influx import influx_routes
from .lookup import look_up
from .operations import Operations
from .pages import Pages
from .push import Push
from .scrapes import Scrapes

_SAFETY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def build_app(service: Service, token: str | None) -> web.Application:
    scrapes, push = Scrapes(service), Push(service)

    async def health(_: web.Request) -> web.Response:
        # It needs no token, so it names no host and no cause. The log has those.
        sources = {
            name: {"up": source.up, "messages": source.messages}
            for name, source in service.sources.items()
        }
        writable = service.state_writable
        well = writable and all(source.up for source in service.sources.values())
        answer = {"status": "ok" if well else "degraded", "state_writable": writable}
        return web.json_response(answer | {"sources": sources}, status=200 if well else 503)

    async def metrics(_: web.Request) -> web.Response:
        page = await scrapes.page()
        return web.Response(body=page, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def feed(request: web.Request) -> web.Response:
        try:
            at = read_moments("at", ",".join(request.query.getall("at", ["+0"])))
            name = service.config.stored_name(request.match_info["name"])
            level = request.query.get("level")
            return await service.call(lambda: look_up(service, name, at, level))
        except InputError as error:
            return refusal(400, str(error))

    async def advice(request: web.Request) -> web.Response:
        try:
            query = AdviceQuery.read(request.query)
            if query.deadline:  # its solver is slow to import, and intake need not wait for that
                await asyncio.to_thread(import_module, "scipy.optimize")
            now = await service.call(service.now)
            report = await service.call_in_steps(service.advising.answer(query, now))
        except InputError as error:
            return refusal(400, str(error))
        return web.json_response(body=msgspec.json.encode(report))

    raw = {"auto_decompress": False}  # a push decodes its own body
    app = web.Application(middlewares=[guard(token), _explain_wrong_routes], handler_args=raw)
    app.on_response_prepare.append(_add_safety_headers)
    app.add_routes(Pages(service).routes())
    app.add_routes(Operations(service).routes())
    app.add_routes(influx_routes(push))
    app.router.add_get("/healthz", health)
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/advice", advice)
    app.router.add_get(r"/feeds/{name:[\s\S]+}", feed)
    app.router.add_post("/readings", push.post)
    app.router.add_post("/readings/{name}", push.post)
    return app


@web.middleware
async def _explain_wrong_routes(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        paths = (
            "GET /, /feeds, /alerts, /silences, /advice, /metrics or /healthz, or POST /readings"
        )
        return refusal(404, f"Nothing is at this path. Try {paths}.")
    except web.HTTPMethodNotAllowed as error:
        allowed = error.headers["Allow"]
        return refusal(405, f"This path takes {allowed}.", {"Allow": allowed})


async def _add_safety_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _SAFETY_HEADERS.items():
        response.headers.setdefault(name, value)
