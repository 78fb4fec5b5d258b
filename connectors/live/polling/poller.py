"""HTTP endpoints that are asked again and again."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from urllib.parse import quote, urlsplit

import aiohttp

from ....pipeline.readings import InputError
from ...parsing.messages import Envelope, Messages, receipt
from ..credentials import Secret, Tls, basic_login, credentials_in, redacted, revealed, secrets_in
from ..encodings import ENCODINGS, decompressed
from ..source import PollContext, SourceDown
from .failures import Failures
from .pacing import Pacer
from .rounds import PollFailed, RateLimited, Round, Unreachable
from .settings import PLACEHOLDER, PollSettings

LARGEST_ANSWER = 16 * 2**20
LONGEST_RETRY_AFTER = 86400.0
FIRST_RETRY = 0.5  # seconds


class Poller:
    keeps_backlog = False

    def __init__(self, name: str, endpoint: PollSettings) -> None:
        self.mapping = self._endpoint = endpoint
        self._named = bool(endpoint.named_targets)
        self._targets = endpoint.named_targets or [name]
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
        self._credentials = credentials_in(endpoint)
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
        self._failures = Failures(secrets_in(endpoint), self._named)
        self._pacer = Pacer(endpoint.rate_limit)
        self._round_runner = endpoint.round_runner(self._pacer)
        self._asked_at: dict[str, float] = {}
        self._retry = FIRST_RETRY

    def run(self, context: PollContext) -> None:
        endpoint, failures = self._endpoint, self._failures
        while not context.stopping.is_set():
            began, results = time.monotonic(), Round(context.clock)
            if chosen := context.choose(self._targets) if endpoint.budget else self._targets:
                asyncio.run(self._round(chosen, results, context))
                self._pacer.round_ended(began, endpoint.every)
            failures.update(results)
            causes = failures.sentences()
            context.report_failures(len(failures), [] if failures.down else causes)
            if results.answers:
                context.deliver(self._messages(chosen, results))
            pause = self._pause(results, began + endpoint.every - time.monotonic())
            if not failures.down:
                self._retry = FIRST_RETRY
                context.report_up()
            elif results.failures:
                raise SourceDown("; ".join(causes), pause)
            context.stopping.wait(pause)

    def _pause(self, results: Round, until_due: float) -> float:
        """A round comes early only after an outage in which a retry costs the server little."""
        failures = results.failures.values()
        cheap = all(
            isinstance(each, Unreachable)
            or not (self._named or (isinstance(each, RateLimited) and not each.wait))
            for each in failures
        )
        if failures and cheap and self._failures.down and not self._endpoint.budget:
            until_due = min(until_due, self._retry)
            self._retry = min(2 * self._retry, self._endpoint.every)
        return max([until_due, *(each.wait for each in failures)])

    def _messages(self, targets: Sequence[str], results: Round) -> Messages:
        payloads, envelopes = [], []
        for target in filter(results.answers.__contains__, targets):
            moment, answers = results.answers[target]
            payloads += map(self._without_credentials, answers)
            envelopes += [Envelope(target, moment, self._host)] * len(answers)
        receipts = [receipt(b"\n".join(payloads))]
        if self._named:  # two targets may well give the same answer
            pairs = zip(envelopes, payloads, strict=True)
            receipts = [receipt(f"{its.origin}\n".encode() + payload) for its, payload in pairs]
        return Messages(
            payloads,
            envelopes.__getitem__,
            receipts=receipts,
            together=True,
            listing=True,
            longest=LARGEST_ANSWER,
        )

    async def _round(self, targets: Sequence[str], results: Round, context: PollContext) -> None:
        """Those that have waited longest go first, so rounds that are cut short starve none."""
        targets = sorted(targets, key=lambda target: self._asked_at.get(target, 0.0))
        timeout, cut_short = aiohttp.ClientTimeout(self._endpoint.timeout), None
        async with aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session:
            fetch = partial(self._fetch, session)
            polling = asyncio.create_task(self._round_runner.poll(fetch, targets, results))
            while not polling.done():
                if context.stopping.is_set():
                    polling.cancel()
                await asyncio.wait([polling], timeout=0.1)
            try:
                if not polling.cancelled():
                    polling.result()
            except PollFailed as failure:
                cut_short = failure
        # A target that met the rate limit has had its turn only if it was the first to be asked.
        limited = {name for name, its in results.failures.items() if isinstance(its, RateLimited)}
        asked = {*results.answers, *results.failures} - (limited - {targets[0]})
        self._asked_at |= dict.fromkeys(asked, time.monotonic())
        if cut_short:
            results.fail(set(targets).difference(results.answers, results.failures), cut_short)

    def _without_credentials(self, payload: bytes) -> bytes:
        """One that is echoed could become a feed's name, and be shown and stored everywhere."""
        text = redacted(payload.decode(errors="surrogateescape"), self._credentials)
        return text.encode(errors="surrogateescape")

    async def _fetch(
        self,
        session: aiohttp.ClientSession,
        path: str = "",
        query: Mapping[str, str] | None = None,
        body: bytes | None = None,
        target: str | None = None,
    ) -> bytes:
        """Errors name the host alone, since keys are often part of the path."""
        url, timeout = self._url, self._endpoint.timeout
        if target and self._endpoint.targets:
            url = url.replace(PLACEHOLDER, quote(target))
        try:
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
        except TimeoutError as error:
            raise PollFailed(f"{self._host} did not answer within {timeout:g} s") from error
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"cannot reach {self._host}: {error.os_error}") from error
        except aiohttp.ClientError as error:
            raise PollFailed(f"{self._host} failed with {type(error).__name__}") from error

    async def _body(self, answer: aiohttp.ClientResponse) -> bytes:
        if 200 <= answer.status < 300:
            return await self._content(answer)
        said = answer.headers.get("Location", "").partition("?")[0].encode(errors="replace")
        with suppress(PollFailed, TimeoutError, aiohttp.ClientError):  # the status still tells
            said = said or await self._content(answer)
        wait = _seconds_asked(answer.headers.get("Retry-After", ""))
        failure = RateLimited if wait > 0 or answer.status == 429 else PollFailed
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
            raise PollFailed(f"{self._host} answered with broken {encoding}") from error
        if len(body) > LARGEST_ANSWER:
            raise PollFailed(f"{self._host} answered with over {LARGEST_ANSWER >> 20} MiB")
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
