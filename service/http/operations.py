"""Listing and editing feeds, the history of alerts, acknowledgements and silences."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ...connectors.parsing.cells.arrays import compute, from_texts
from ...dashboards.alert_index import AlertIndex, alerts_in
from ...pipeline.fleet.declarations import named_in
from ...pipeline.names import any_of, as_seen, plain_name
from ...pipeline.readings import LONGEST_FEED_NAME, InputError
from ...pipeline.wording import quote
from ...storage.alert_log import Episode, Filters
from ...storage.journal.segments import Edit
from ..advice_query import read_moment
from ..core import Service
from ..operations.feeds import Conflict, UnknownFeed
from ..operations.silencing import Comment, SilenceRequest, check_label, describe_silence
from .access import refusal

USUAL_ROWS, MOST_ROWS = 1000, 10_000
LARGEST_BODY = 2**16
SLOWEST_BODY = 10  # seconds

Body = TypeVar("Body")

_NAME = r"{name:[\s\S]+}"
STATES = {"active": True, "cleared": False}


class _Nothing(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Acknowledgement(_Nothing):
    comment: Comment = ""


class _NewName(_Nothing):
    to: str
    merge: bool = False


class _Refused(Exception):
    """Its arguments are a status and a message."""


class Operations:
    """Whatever waits for a disk or a store runs on a thread, so the event loop stays free."""

    def __init__(self, service: Service) -> None:
        self._service, self._wall = service, service.clock.wall

    def routes(self) -> list[web.RouteDef]:
        acknowledge = "/alerts/{id:[0-9]{1,18}}/acknowledge"
        return [
            web.get("/feeds", answering(self.feeds)),
            *self._edits(f"/feeds/{_NAME}"),
            *self._edits("/page/feed"),
            web.get("/alerts", answering(self.alerts)),
            web.post(acknowledge, answering(self.acknowledge)),
            web.delete(acknowledge, answering(self.acknowledge)),
            web.get("/silences", answering(self.silences)),
            web.post("/silences", answering(self.silence, status=201)),
            web.delete("/silences/{id}", answering(self.lift)),
        ]

    def _edits(self, path: str) -> list[web.RouteDef]:
        return [
            web.delete(path, answering(self.forget)),
            web.post(f"{path}/reset", answering(self.reset)),
            web.post(f"{path}/rename", answering(self.rename)),
        ]

    async def feeds(self, request: web.Request) -> object:
        query = _query(request, "feeds")
        limit, offset = _page(query)
        wanted = any_of([query.get("feeds", "*")])
        names = await self._service.call(self._names)
        names = await asyncio.to_thread(lambda: list(filter(wanted, names)))
        # Arrow lets other threads run while it sorts, which Python's own sort does not.
        order = await asyncio.to_thread(lambda: compute.sort_indices(from_texts(names)))
        shown = [names[place] for place in order[offset : offset + limit].to_pylist()]
        rows = await self._service.call(lambda: self._feed_rows(shown))
        return {"total": len(names), "feeds": rows}

    async def forget(self, request: web.Request) -> object:
        name = self._feed_name(request)
        return {"forgotten": name, "notes": await self._edit(Edit("forget", [name]))}

    async def reset(self, request: web.Request) -> object:
        name, _ = self._feed_name(request), await _body(request, _Nothing)
        return {"reset": name, "notes": await self._edit(Edit("reset", [name]))}

    async def rename(self, request: web.Request) -> object:
        name, asked = self._feed_name(request), await _body(request, _NewName)
        edit = Edit("rename", [name], as_seen(asked.to.strip().strip("\0")))
        return {"renamed": name, "to": edit.to, "notes": await self._edit(edit, asked.merge)}

    async def alerts(self, request: web.Request) -> object:
        query = _query(request, "state", "feeds", "feed", "alert", "cause", "since")
        if query.get("state", "active") not in STATES:
            raise InputError("state is active or cleared.")
        if "alert" in query:
            check_label("alert", query["alert"])
        filters: Any = {key: query[key] for key in query.keys() & Filters.__optional_keys__}
        if "feed" in query:
            filters["feed"] = self._service.config.stored_name(query["feed"])
        if "state" in query:
            filters["active"] = STATES[query["state"]]
        if "since" in query:
            seconds, relative = read_moment("since", query["since"].strip().removeprefix("-"))
            filters["since"] = self._wall() - seconds if relative else seconds
        alerts = self._service.alert_log
        total, found = await asyncio.to_thread(alerts.find, *_page(query), **filters)
        causes = await asyncio.to_thread(alerts.causes, **filters)
        return {"total": total, "alerts": self._described(found), "causes": causes}

    async def acknowledge(self, request: web.Request) -> object:
        alerts, number = self._service.alert_log, int(request.match_info["id"])
        time, comment = None, ""
        if request.method == "POST":
            time, comment = self._wall(), (await _body(request, _Acknowledgement)).comment
        await asyncio.to_thread(alerts.acknowledge, number, time, comment)
        if (episode := await asyncio.to_thread(alerts.get, number)) is None:
            raise _Refused(404, f"There is no alert {number}. GET /alerts lists them.")
        if episode.ended is not None:
            raise Conflict(f"Alert {number} has ended.")
        return self._described([episode])[0]

    async def silences(self, request: web.Request) -> object:
        await self._refresh()
        now = self._wall()
        found = self._service.silences.current(now)
        return {"silences": [describe_silence(each, now) for each in found]}

    async def silence(self, request: web.Request) -> object:
        asked = await _body(request, SilenceRequest)
        silence = asked.silence(now := self._wall())
        await asyncio.to_thread(self._service.silences.add, silence, now)
        names = await self._service.call(self._names)
        matched = await asyncio.to_thread(lambda: list(filter(any_of([silence.feeds]), names)))
        return describe_silence(silence, now) | {"matches": len(matched)}

    async def lift(self, request: web.Request) -> object:
        await self._refresh()
        key = request.match_info["id"]
        if (silence := await asyncio.to_thread(self._service.silences.remove, key)) is None:
            raise _Refused(404, f"There is no silence {quote(key)}. GET /silences lists them.")
        return describe_silence(silence, self._wall()) | {"active": False}

    async def _refresh(self) -> None:
        with suppress(OSError):  # those that are known still hold
            await asyncio.to_thread(self._service.silences.refresh)

    async def _edit(self, edit: Edit, merge: bool = False) -> list[str]:
        return await asyncio.to_thread(self._service.feeds.edit, edit, merge)

    def _feed_name(self, request: web.Request) -> str:
        """The page gives it in the query, as browsers and proxies alter "//" and ".." in paths."""
        name = request.match_info.get("name") or request.query.get("name", "")
        return self._service.config.stored_name(name)

    def _names(self) -> list[str]:
        fleet = self._service.engine.fleet
        return [*fleet.names, *named_in(fleet.settings).difference(fleet.slots)]

    def _described(self, episodes: list[Episode]) -> list[dict[str, Any]]:
        covers = self._service.silences.at(self._wall())
        return [
            each.json(bool(covers and each.ended is None and covers(each.feed, each.alert)))
            for each in episodes
        ]

    def _feed_rows(self, names: list[str]) -> list[dict[str, Any]]:
        view, now = self._service.view, self._service.now()
        index, roles = AlertIndex(view, now), view.roles(now)
        rowless = {name: index.slotted + place for place, name in enumerate(index.unslotted)}
        readings, times, values = view.readings, view.last_times, view.last_values
        covers, rows = self._service.silences.at(self._wall()), []
        for name in names:
            slot = view.slots.get(name)
            row = {"name": name, "kind": "feed", "readings": 0, "last_time": None}
            row["last_value"] = None
            if role := roles.get(name):
                row |= {"kind": "role", "readings": role["readings"]}
                row |= {"last_time": role["last_time"], "last_value": role["z"]}
            elif slot is not None and readings[slot]:
                row |= {"readings": int(readings[slot]), "last_time": float(times[slot])}
                row["last_value"] = float(values[slot])
            place = rowless.get(name, slot)
            labels = [] if place is None else [it.label for it in alerts_in(int(index.bits[place]))]
            silenced = bool(covers and all(covers(name, label) for label in labels or [""]))
            rows.append(row | {"alerts": labels, "silenced": silenced})
        return rows


def answering(handler: Callable[[web.Request], Awaitable[object]], status: int = 200) -> Handler:
    async def answer(request: web.Request) -> web.Response:
        try:
            body = msgspec.json.encode(await handler(request))
        except _Refused as error:
            return refusal(*error.args)
        except InputError as error:
            return refusal({UnknownFeed: 404, Conflict: 409}.get(type(error), 400), str(error))
        except OSError as error:
            cause = f"The state cannot be written: {error.strerror or error}."
            return refusal(503, cause, {"Retry-After": "5"})
        return web.json_response(body=body, status=status)

    return answer


async def _body(request: web.Request, kind: type[Body]) -> Body:
    # A page can send a form or plain text to any address unasked, but not this type.
    if request.content_type != "application/json":
        raise _Refused(415, "Send Content-Type: application/json.")
    content = bytearray()
    try:
        async with asyncio.timeout(SLOWEST_BODY):
            async for chunk in request.content.iter_any():
                content += chunk
                if len(content) > LARGEST_BODY:
                    raise _Refused(413, f"A body may hold {LARGEST_BODY >> 10} KiB.")
        return msgspec.json.decode(content or b"{}", type=kind)
    except TimeoutError as error:
        raise _Refused(408, f"A body must arrive within {SLOWEST_BODY} seconds.") from error
    except (web.RequestPayloadError, ConnectionError) as error:
        raise InputError("The body was cut short.") from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        keys = ", ".join(getattr(kind, "__struct_encode_fields__")) or "nothing"  # noqa: B009
        raise InputError(f"{str(error)[:200]}. The body is a JSON object with {keys}.") from error


def _query(request: web.Request, *keys: str) -> Mapping[str, str]:
    keys += ("limit", "offset")
    for key, text in request.query.items():
        if key not in keys:
            raise InputError(f"{quote(key)} is not one of {', '.join(keys)}.")
        if len(text) > LONGEST_FEED_NAME:
            raise InputError(f"{key} takes {LONGEST_FEED_NAME} characters at most.")
    return {
        key: plain_name(text) if key == "feeds" else text for key, text in request.query.items()
    }


def _page(query: Mapping[str, str]) -> tuple[int, int]:
    limit, offset = query.get("limit", str(USUAL_ROWS)), query.get("offset", "0")
    if not (limit.isdecimal() and int(limit) <= MOST_ROWS):
        raise InputError(f"limit is a number of rows up to {MOST_ROWS:,}.")
    if not (offset.isdecimal() and len(offset) < 10):
        raise InputError("offset is the number of rows to skip.")
    return int(limit), int(offset)
