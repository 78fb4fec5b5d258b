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
from ..credentials import Secret, Tls, basic_login, credentials_in, redacted, revealed, secrets_in
from ..encodings import ENCODINGS, decompressed
from ..source import Outlet, SourceDown
from .settings import PLACEHOLDER, PollFailed, PollSettings

LARGEST_ANSWER = 16 * 2**20
LONGEST_RETRY_AFTER = 86400.0
REQUESTS_AT_ONCE = 4
LONGEST_EXPLANATION = 300  # characters

_MARKUP = re.compile(r"<(style|script)\b.*?</\1>|<[a-z/!][^<>]*>", re.I | re.S)


class _Busy(PollFailed):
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
        if login := basic_login(self._url):
            if "authorization" in map(str.lower, self._headers):
                other = "token" if endpoint.token else "the Authorization header"
                raise InputError(f"the url holds a login, and so does {other}. Keep one of them.")
            self._headers["Authorization"] = f"Basic {login}"
            self._url = self._url.replace(urlsplit(self._url).netloc, self._host, 1)
        self._secrets, self._credentials = secrets_in(endpoint), credentials_in(endpoint)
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
                raise SourceDown(next(iter(self._failing.values())), heard.failures[0].wait)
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
                    self._failing |= dict.fromkeys(batch, self._cause(error, batch[0]))
                    continue
                now, origins = outlet.clock(), batch if len(batch) > 1 else [*batch] * len(payloads)
                heard.payloads += map(self._without_credentials, payloads)
                heard.envelopes += [Envelope(origin, now, self._host) for origin in origins]
                heard.answered = True
                for target in batch:
                    self._failing.pop(target, None)

        timeout = aiohttp.ClientTimeout(self._endpoint.timeout)
        async with aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session:
            await asyncio.gather(*(work() for _ in range(REQUESTS_AT_ONCE)))
        return heard

    def _cause(self, error: SourceDown, target: str) -> str:
        """A failure that goes on keeps its first explanation, as each new one would be logged."""
        cause = f"{error} for {target}" if self._endpoint.targets else str(error)
        if not isinstance(error, PollFailed):
            return cause
        if (earlier := self._failing.get(target, "")).startswith(cause):
            return earlier
        said = redacted(error.said[: 2**14].decode(errors="replace"), self._secrets)
        said = " ".join(_MARKUP.sub(" ", said).split())
        ending = "..." * (len(said) > LONGEST_EXPLANATION)
        return f"{cause}: {said[:LONGEST_EXPLANATION]}{ending}" if said else cause

    def _without_credentials(self, payload: bytes) -> bytes:
        """One that is echoed could become a feed's name, and be shown and stored everywhere."""
        text = redacted(payload.decode(errors="surrogateescape"), self._credentials)
        return text.encode(errors="surrogateescape")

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
        if 200 <= answer.status < 300:
            return await self._content(answer)
        said = answer.headers.get("Location", "").partition("?")[0].encode(errors="replace")
        with suppress(SourceDown, TimeoutError, aiohttp.ClientError):  # the status still tells
            said = said or await self._content(answer)
        wait = _seconds_asked(answer.headers.get("Retry-After", ""))
        failure = _Busy if wait > 0 or answer.status == 429 else PollFailed
        raise failure(f"{self._host} answered with status {answer.status}", said, wait)

    async def _content(self, answer: aiohttp.ClientResponse) -> bytes:
        sent = bytearray()
        while len(sent) <= LARGEST_ANSWER and (chunk := await answer.content.readany()):
            sent += chunk
        body, encoding = bytes(sent), answer.headers.get("Content-Encoding", "").lower()
        try:
            if len(body) <= LARGEST_ANSWER and encoding in ENCODINGS:  # some name a charset there
                body = decompressed(body, encoding, LARGEST_ANSWER)
        except InputError as error:
            raise SourceDown(f"{self._host} answered with broken {encoding}") from error
        if len(body) > LARGEST_ANSWER:
            raise SourceDown(f"{self._host} answered with over {LARGEST_ANSWER >> 20} MiB")
        return body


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
