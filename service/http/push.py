"""`POST /readings`, and `POST /readings/NAME` for messages with a mapping of their own."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from aiohttp import web
from numpy.typing import NDArray

from ...connectors.live.encodings import ENCODINGS, decompressed
from ...connectors.parsing.messages import Decoder, Envelope, MessageMapping, Messages
from ...connectors.parsing.messages.bodies import TooLarge, read_json, read_lines
from ...pipeline.readings import InputError, Outcome
from ..core import Service
from ..sources.intake import NotTaken
from ..sources.transfer_ids import TAKEN_AS_RESENT
from .access import refusal

LARGEST_BODY = 32 * 2**20  # after decompression
MOST_WAITING = 8 * LARGEST_BODY  # bytes in all the bodies that are not yet ingested
SLOWEST_BODY = 60  # seconds

_TOO_LARGE = f"A body may hold {LARGEST_BODY >> 20} MiB. Split it."
_READERS = {
    "application/x-ndjson": read_lines,
    "application/jsonl": read_lines,
    "application/json": read_json,
}
_LABELS = [outcome.label for outcome in Outcome]
_POINTS = "line protocol"  # the key of a second handle for `push`, with no fields declared

Reader = Callable[[bytes, str, float], tuple[Messages, Sequence[int]]]


class TakenBody(NamedTuple):
    """What became of a body."""

    messages: NDArray[np.intp]  # of each reading
    outcomes: NDArray[np.uint8]
    lines: Sequence[int]  # of each message
    taken_as_resent: bool  # of any transfer with no id


class Push:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting = 0
        self._handles = {"": service.register("push", MessageMapping(feed="feed", value="value"))}
        points = Decoder(MessageMapping(), service.shards.units, service.shards.timeline)
        self._handles[_POINTS] = replace(self._handles[""], decoder=points)
        for name, mapping in service.config.push.items():
            self._handles[name] = service.register(f"push.{name}", mapping)
        for handle in self._handles.values():
            handle.health.up = True

    async def post(self, request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "")) not in self._handles:
            return refusal(404, f"The settings have no [push.{name}].")
        # A page can send a form or plain text to any address unasked, but not these types.
        if request.content_type not in _READERS:
            types = "application/x-ndjson or application/json"
            return refusal(415, f"Send Content-Type: {types}. Line protocol goes to /write.")
        return await self.receive(request, name, _READERS[request.content_type], self._report)

    def for_database(self, name: str) -> str:
        """The mapping for line protocol: the one of its database's name, or else a plain one."""
        return name if name and name in self._handles else _POINTS

    async def receive(
        self,
        request: web.Request,
        name: str,
        read: Reader,
        answer: Callable[[TakenBody], web.Response],
    ) -> web.Response:
        encoding = ", ".join(request.headers.getall("Content-Encoding", ()))
        if encoding.lower() not in ENCODINGS:
            return refusal(415, "Send Content-Encoding: gzip, deflate, br or zstd, or none.")
        if (request.content_length or 0) > LARGEST_BODY:
            return refusal(413, _TOO_LARGE)
        body = bytearray()
        try:
            async with asyncio.timeout(SLOWEST_BODY):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._waiting += len(chunk)
                    if len(body) > LARGEST_BODY:
                        return refusal(413, _TOO_LARGE)
                    if self._waiting > MOST_WAITING:
                        return refusal(503, "Too much is waiting. Retry.", {"Retry-After": "1"})
            key = request.headers.get("Idempotency-Key", "")
            ingest = partial(self._ingest, name, read, answer, encoding, body, key)
            return await self._service.call(ingest)
        except NotTaken as error:
            return refusal(503, f"{error} Retry.", {"Retry-After": "5"})
        except TimeoutError:
            return refusal(408, f"A body must arrive within {SLOWEST_BODY} seconds.")
        except (web.RequestPayloadError, ConnectionError):
            return refusal(400, "The body was cut short.")
        finally:
            self._waiting -= len(body)

    def _ingest(
        self,
        name: str,
        read: Reader,
        answer: Callable[[TakenBody], web.Response],
        encoding: str,
        sent: bytearray,
        key: str,
    ) -> web.Response:
        try:
            body = decompressed(bytes(sent), encoding, LARGEST_BODY)
        except InputError as error:
            return refusal(400, str(error))
        if len(body) > LARGEST_BODY:
            return refusal(413, _TOO_LARGE)
        service, handle = self._service, self._handles[name]
        now = service.clock.wall()
        try:
            messages, lines = read(body, name, now)
        except TooLarge as error:
            return refusal(413, str(error))
        except InputError as error:
            # No message may be longer than 0 bytes: it is counted once, as malformed, and kept.
            service.take(handle, Messages([body], lambda _: Envelope(name, now, "body"), longest=0))
            return refusal(400, str(error))
        resent = handle.taken_as_resent
        of_row, outcomes = service.take(handle, replace(messages, key=key))
        return answer(TakenBody(of_row, outcomes, lines, handle.taken_as_resent > resent))

    def _report(self, taken: TakenBody) -> web.Response:
        of_row, outcomes, lines, taken_as_resent = taken
        rows = outcomes.nonzero()[0]
        rows = rows[np.argsort(of_row[rows], kind="stable")]
        refused = [
            _RefusedLine(lines[message], _LABELS[outcome])
            for message, outcome in zip(of_row[rows].tolist(), outcomes[rows].tolist(), strict=True)
        ]
        answer = {
            "accepted": len(outcomes) - len(refused),
            "dropped": Counter(line.reason for line in refused),
            "refused": refused,
        }
        if taken_as_resent:
            answer["note"] = f"{TAKEN_AS_RESENT} Or give each request an Idempotency-Key header."
        if self._service.settings.reorder_allowance:  # whether they are late is not yet known
            answer |= {"accepted": 0, "waiting": answer["accepted"]}
        return web.json_response(body=msgspec.json.encode(answer))


class _RefusedLine(msgspec.Struct, gc=False):
    line: int
    reason: str
