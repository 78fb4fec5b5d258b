"""JSON-RPC calls in batches, as large and as fast as the endpoint turns out to allow."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from .pacing import Pacer
from .rounds import Fetch, PollFailed, RateLimited, Unreachable
from .settings import decoded

LARGEST_BATCH = 50
LARGER_BATCH_AFTER = 600.0  # seconds; what looked like a cap may have been a passing fault
MOST_UNANSWERED = 3  # single calls in a row, after which the endpoint is taken to be down

_LIMIT_CODES = (429, -32005)  # HTTP's status as a code, and "limit exceeded" of EIP-1474
_LIMIT_WORDS = re.compile(
    rb"rate.?limit|too many (req|call)|throttl|limit (reached|exceeded)|per second"
    rb"|exceeded.{0,60}(capacity|limit|quota|rate)",
    re.I,
)
_OF_THE_CONTRACT = re.compile(rb"revert|\bgas\b", re.I)


class Call(NamedTuple):
    method: str
    params: Sequence[Any] = ()


class CallFailed(PollFailed):
    """The node understood the call, and answered it with an error."""


class RpcClient:
    def __init__(self, pacer: Pacer, retries: bool) -> None:
        """Without `retries`, a call that meets the rate limit is not sent again."""
        self._pacer, self._retries = pacer, retries
        self._size, self._resized = LARGEST_BATCH, time.monotonic()

    async def call(self, fetch: Fetch, call: Call) -> Any:
        """The result, or a PollFailed."""
        [result] = [result async for _, result in self.calls(fetch, {"": call})]
        return result

    async def calls(
        self, fetch: Fetch, calls: Mapping[str, Call]
    ) -> AsyncIterator[tuple[str, Any]]:
        """Each call's key with its result or its PollFailed. Raises one to give up on the rest."""
        if time.monotonic() > self._resized + LARGER_BATCH_AFTER:
            self._resize(min(2 * self._size, LARGEST_BATCH))
        waiting, first_size, unanswered = deque(calls), self._size, 0
        while waiting:
            size = int(min(self._size, self._pacer.burst, len(waiting)))
            keys = [waiting.popleft() for _ in range(size)]
            sent = await self._pacer.turn(size)
            results = await _exchange(fetch, [calls[key] for key in keys])
            limit, unread = None, []
            for key, result in zip(keys, results, strict=True):
                if size > 1 and _blames_the_batch(result):
                    unread.append(key)
                elif isinstance(result, RateLimited):
                    limit = result
                    if self._retries or len(calls) == 1:
                        waiting.append(key)
                    else:
                        yield key, result
                elif isinstance(result, PollFailed) and not isinstance(result, CallFailed):
                    yield key, result
                    self._resize(first_size)  # it fails alone too, so the size was not at fault
                    if (unanswered := unanswered + 1) >= MOST_UNANSWERED:
                        raise result
                else:
                    unanswered = 0
                    self._pacer.answered()
                    yield key, result
            if unread:
                self._resize(max(size // 2, size - len(unread)))
                waiting.extendleft(reversed(unread))
            if limit and not self._pacer.refused(sent, size, limit.wait):
                raise limit

    def _resize(self, size: int) -> None:
        self._size, self._resized = size, time.monotonic()


def _blames_the_batch(result: object) -> bool:
    """Endpoints refuse a batch with any status or error, by hanging up, or by leaving calls out."""
    if isinstance(result, CallFailed | RateLimited):
        return b"batch" in result.said.lower() and not result.wait
    return isinstance(result, PollFailed)


async def _exchange(fetch: Fetch, calls: Sequence[Call]) -> list[Any]:
    """One request. A single call goes bare, since some endpoints take no batch of any size."""
    requests = [
        {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        for number, (method, params) in enumerate(calls, 1)
    ]
    try:
        body = await fetch(body=msgspec.json.encode(requests if calls[1:] else requests[0]))
        answer = decoded(body, object)
    except Unreachable:
        raise
    except PollFailed as failure:
        limited = _names_a_limit(failure.said)
        whole = RateLimited(str(failure), failure.said, failure.wait) if limited else failure
        return [whole] * len(calls)
    answers = answer if isinstance(answer, list) else [answer]
    if len(calls) == len(answers) == 1:
        return [_result(calls[0], answers[0])]
    by_id = {str(each.get("id")): each for each in answers if isinstance(each, dict)}
    # An error that names no call holds for all that have no answer of their own.
    rest = _result(calls[0], by_id.get("None"))
    if not isinstance(rest, RateLimited):
        rest = PollFailed("the answer leaves the call out", body)
    return [
        _result(call, by_id[str(number)]) if str(number) in by_id else rest
        for number, call in enumerate(calls, 1)
    ]


def _result(call: Call, answer: object) -> Any:
    error = answer
    if isinstance(answer, dict):
        if not answer.get("error") and answer.get("result") is not None:
            return answer["result"]
        error = answer.get("error") or answer.get("message") or "no result"
    code = error.get("code") if isinstance(error, dict) else None
    said = str(error.get("message", error) if isinstance(error, dict) else error).encode()
    if code in _LIMIT_CODES or _names_a_limit(said):
        return RateLimited("the endpoint's rate limit was reached", said)
    return CallFailed(f"{call.method} failed", said)


def _names_a_limit(said: bytes) -> bool:
    start = said[:1000]
    return bool(_LIMIT_WORDS.search(start)) and not _OF_THE_CONTRACT.search(start)
