"""The part of InfluxDB's interface that its writers use, such as Telegraf."""

from __future__ import annotations

from functools import partial

import numpy as np
from aiohttp import web

from ...connectors.parsing.messages.bodies import TICKS_A_SECOND, read_points
from ...pipeline.readings import Outcome
from .access import refusal
from .push import Push, TakenBody

_VERSION = {"X-Influxdb-Version": "stalewise"}


def influx_routes(push: Push) -> list[web.RouteDef]:
    async def write(request: web.Request) -> web.Response:
        precision = request.query.get("precision") or None
        if precision and precision not in TICKS_A_SECOND:
            return refusal(400, "precision is ns, us, ms or s.")
        database = request.query.get("bucket") or request.query.get("db", "")
        reader = partial(read_points, precision=precision)
        return await push.receive(request, push.for_database(database), reader, _answer)

    async def ping(_: web.Request) -> web.Response:
        return web.Response(status=204, headers=_VERSION)

    async def query(request: web.Request) -> web.Response:
        """A writer of version 1 first makes its database, and there is nothing to make."""
        try:
            asked = request.query.get("q") or (await request.post()).get("q", "")
        except (ValueError, LookupError, ConnectionError):  # the second is for a charset
            return refusal(400, "The body is no form. Send the query as q=CREATE DATABASE NAME.")
        if not str(asked).lstrip().upper().startswith("CREATE DATABASE"):
            return refusal(400, "This service takes InfluxDB's writes, and none of its queries.")
        return web.json_response({"results": [{"statement_id": 0}]}, headers=_VERSION)

    return [
        web.post("/write", write),
        web.post("/api/v2/write", write),
        web.get("/ping", ping),
        web.post("/query", query),
    ]


def _answer(taken: TakenBody) -> web.Response:
    """Writers take 204 for success, and do not send a partial write again."""
    broken = np.unique(taken.messages[taken.outcomes == Outcome.MALFORMED])
    if not len(broken):
        return web.Response(status=204, headers=_VERSION)
    problem = (
        f"partial write: unable to parse line {taken.lines[broken[0]]}, the first of "
        f"{len(broken):,} that are not line protocol. The others were taken."
    )
    return web.json_response({"error": problem, "code": "invalid", "message": problem}, status=400)
