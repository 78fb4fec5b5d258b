"""HTTP endpoints that are asked again and again."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urlsplit

import aiohttp

from ....pipeline.readings import InputError
from ...messages import Envelope, Messages, receipt
from ..credentials import Secret, Tls, revealed
from ..source import Outlet, SourceDown
from .settings import PLACEHOLDER, PollSettings

LARGEST_ANSWER = 16 * 2**20
LONGEST_RETRY_AFTER = 86400.0
REQUESTS_AT_ONCE = 4


class _Busy(SourceDown):
    """The server wants fewer requests."""


@dataclass(slots=True)
class _Round:
    payloads: list[bytes] = field(default_factory=list)
    envelopes: list[Envelope] = field(default_factory=list)
    failures: list[SourceDown] = field(default_factory=list)
    answered: bool = False


class Poller:
    keeps_backlog = False

    def __init__(self, name: str, endpoint: PollSettings) -> None:
        self.mapping = self._endpoint = endpoint
        self._name = name
        self._url = revealed(endpoint.url)
        self._host = _host_of(self._url, isinstance(endpoint.url, Secret))
        self._headers = {header: revealed(text) for header, text in endpoint.headers.items()}
        if endpoint.token:
            self._headers["Authorization"] = f"Bearer {endpoint.token.reveal()}"
        for header, text in self._headers.items():
            if not re.fullmatch(r"[\w-]+", header, re.ASCII) or not text.isprintable():
                raise InputError(f'the header "{header}" has characters that HTTP does not allow.')
        self._tls = (endpoint.tls or Tls()).context()
        if endpoint.targets and PLACEHOLDER not in self._url + (endpoint.body or ""):
            raise InputError(
                f"write {PLACEHOLDER} in the url or the body, for each of the targets."
            )
        if endpoint.targets and PLACEHOLDER in urlsplit(self._url).netloc:
            raise InputError(f"{PLACEHOLDER} cannot be part of the host, which gets the secrets.")
        self._failing: dict[str, str] = {}  # the cause, by target, until it answers again

    def run(self, outlet: Outlet) -> None:
        endpoint = self._endpoint
        targets = endpoint.named_targets or [self._name]
        while not outlet.stopping.is_set():
            began = time.monotonic()
            chosen = outlet.choose(targets) if endpoint.budget else targets
            heard = asyncio.run(self._round(chosen, outlet)) if chosen else _Round()
            if heard.failures and not (endpoint.budget or endpoint.targets):
                raise heard.failures[0]
            if self._failing:  # the others keep their pace, and no retry is paid for
                outlet.trouble(next(iter(self._failing.values())))
            if heard.answered:
                outlet.deliver(self._messages(heard))
            if not self._failing:
                outlet.report()
            asked = max((failure.wait for failure in heard.failures), default=0.0)
            outlet.stopping.wait(max(began + endpoint.every - time.monotonic(), asked))

    def _messages(self, heard: _Round) -> Messages:
        receipts = [receipt(b"\n".join(heard.payloads))]
        if self._endpoint.targets:  # two targets may well give the same answer
            pairs = zip(heard.envelopes, heard.payloads, strict=True)
            receipts = [receipt(f"{its.origin}\n".encode() + payload) for its, payload in pairs]
        return Messages(
            heard.payloads,
            heard.envelopes.__getitem__,
            receipts=receipts,
            together=True,
            listing=True,
            longest=LARGEST_ANSWER,
        )

    async def _round(self, targets: Sequence[str], outlet: Outlet) -> _Round:
        """One target's failure spares the rest, unless the server asks for a pause."""
        heard, batches = _Round(), iter(self._endpoint.batches(targets))

        async def work() -> None:
            for batch in batches:
                if outlet.stopping.is_set() or any(isinstance(e, _Busy) for e in heard.failures):
                    return
                try:
                    payloads = await self._ask(session, batch)
                except SourceDown as error:
                    heard.failures.append(error)
                    about = f" for {batch[0]}" if self._endpoint.targets else ""
                    self._failing |= dict.fromkeys(batch, f"{error}{about}")
                    continue
                now, origins = outlet.clock(), batch if len(batch) > 1 else [*batch] * len(payloads)
                heard.payloads += payloads
                heard.envelopes += [Envelope(origin, now, self._host) for origin in origins]
                heard.answered = True
                for target in batch:
                    self._failing.pop(target, None)

        timeout = aiohttp.ClientTimeout(self._endpoint.timeout)
        async with aiohttp.ClientSession(timeout=timeout) as session:
            await asyncio.gather(*(work() for _ in range(REQUESTS_AT_ONCE)))
        return heard

    async def _ask(self, session: aiohttp.ClientSession, batch: Sequence[str]) -> list[bytes]:
        """Errors name the host alone, since keys are often part of the path."""
        url, timeout = self._url, self._endpoint.timeout
        if self._endpoint.targets:
            url = url.replace(PLACEHOLDER, quote(batch[0]))

        async def fetch(
            path: str = "", query: Mapping[str, str] | None = None, body: bytes | None = None
        ) -> bytes:
            async with session.request(
                "GET" if body is None else "POST",
                url.rstrip("/") + path if path else url,
                params=query,
                data=body,
                headers=({"Content-Type": "application/json"} if body else {}) | self._headers,
                ssl=self._tls,
                allow_redirects=False,  # they would take the headers' secrets elsewhere
            ) as answer:
                return await self._body(answer)

        try:
            return await self._endpoint.ask(fetch, batch)
        except TimeoutError as error:
            raise SourceDown(f"{self._host} did not answer within {timeout:g} s") from error
        except aiohttp.ClientConnectorError as error:
            raise SourceDown(f"cannot reach {self._host}: {error.os_error}") from error
        except aiohttp.ClientError as error:
            raise SourceDown(f"{self._host} failed with {type(error).__name__}") from error

    async def _body(self, answer: aiohttp.ClientResponse) -> bytes:
        if not 200 <= answer.status < 300:
            wait = _seconds_asked(answer.headers.get("Retry-After", ""))
            failure = _Busy if wait > 0 or answer.status == 429 else SourceDown
            raise failure(f"{self._host} answered with status {answer.status}", wait)
        body = bytearray()
        async for chunk in answer.content.iter_any():
            body += chunk
            if len(body) > LARGEST_ANSWER:
                raise SourceDown(f"{self._host} answered with over {LARGEST_ANSWER >> 20} MiB")
        return bytes(body)


def _host_of(url: str, secret: bool) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if usable and (secret or not parts.password):
            return parts.netloc.rpartition("@")[2]
    raise InputError(
        'url should be like https://host/path. Write one with a password as { env = "NAME" }.'
    )


def _seconds_asked(retry_after: str) -> float:
    """The header gives seconds or a date."""
    seconds = 0.0
    with suppress(ValueError):
        if retry_after.strip().isdecimal():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    return min(seconds, LONGEST_RETRY_AFTER)
