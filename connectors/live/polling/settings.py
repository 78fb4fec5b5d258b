"""What a user declares about an endpoint, and the requests that are sent to it."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from ...parsing.messages import MessageMapping
from ..credentials import Secret, Tls
from ..source import PollContext, Source
from .pacing import Pacer
from .rounds import Fetch, PollFailed, RateLimited, Round, RoundRunner

Result = TypeVar("Result")
Period = Annotated[float, Meta(ge=0.1, le=366 * 86400)]  # seconds

PLACEHOLDER = "{target}"
MOST_TARGETS = 100_000
REQUESTS_AT_ONCE = 4


class PollSettings(MessageMapping, frozen=True, kw_only=True):
    """Any JSON endpoint. Prometheus and Ethereum override `ask` or `round_runner`."""

    url: str | Secret
    body: str | None = None
    every: Annotated[float, Meta(ge=0.1, le=30 * 86400)] = 60.0  # seconds
    timeout: Annotated[float, Meta(gt=0, le=600)] = 10.0
    rate_limit: Annotated[float, Meta(ge=0.01, le=1e6)] | None = None  # calls a second
    token: Secret | None = None
    headers: dict[str, str | Secret] = msgspec.field(default_factory=dict)
    tls: Tls | None = None
    targets: tuple[Annotated[str, Meta(min_length=1, max_length=256)], ...] = ()

    budget: Annotated[float, Meta(ge=1e-3, le=1e8)] | None = None  # polls an hour
    longest_wait: Period | None = None
    carry_over: Period | None = None
    target_error: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    holdout: Annotated[float, Meta(gt=0, le=0.5)] | None = None
    baseline: Period | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.targets and type(self) is not PollSettings:
            raise ValueError("targets are for [poll.NAME] alone")
        if len(set(self.targets)) < len(self.targets) or len(self.targets) > MOST_TARGETS:
            raise ValueError(f"targets takes up to {MOST_TARGETS:,} names, each once")
        for key in ("longest_wait", "carry_over", "target_error", "holdout"):
            if self.budget is None and getattr(self, key):
                raise ValueError(f"{key} needs a budget, in polls an hour")
        if self.budget and self.has_transfers:
            raise ValueError("a budget is for values, since a skipped poll could lose transfers")
        if self.baseline and not self.holdout:
            raise ValueError("baseline needs a holdout")

    @property
    def named_targets(self) -> Sequence[str]:
        """What can be polled apart. With none, the source is one target under its own name."""
        return self.targets

    def open_source(self, name: str) -> Source[PollContext]:
        from .poller import Poller

        return Poller(name, self)

    def round_runner(self, pacer: Pacer) -> RoundRunner:
        return _RequestForEach(self, pacer)

    async def ask(self, fetch: Fetch, target: str) -> list[bytes]:
        """The messages of one target."""
        body = self.body
        if body is not None and self.targets:
            body = body.replace(PLACEHOLDER, msgspec.json.encode(target).decode()[1:-1])
        return [await fetch(body=None if body is None else body.encode(), target=target)]


class _RequestForEach:
    def __init__(self, endpoint: PollSettings, pacer: Pacer) -> None:
        self._endpoint, self._pacer = endpoint, pacer

    async def poll(self, fetch: Fetch, targets: Sequence[str], results: Round) -> None:
        endpoint, pacer, waiting = self._endpoint, self._pacer, deque(targets)
        retried: set[str] = set()
        given_up: list[RateLimited] = []

        async def work() -> None:
            while waiting and not given_up:
                target, sent = waiting.popleft(), await pacer.turn()
                if given_up:
                    return
                try:
                    results.answer(target, await endpoint.ask(fetch, target))
                    pacer.answered()
                except RateLimited as limit:
                    results.fail([target], limit)
                    if not (endpoint.targets and pacer.refused(sent, 1, limit.wait)):
                        given_up.append(limit)
                    elif not endpoint.budget and target not in retried:
                        retried.add(target)
                        waiting.append(target)
                except PollFailed as failure:
                    results.fail([target], failure)

        await asyncio.gather(*(work() for _ in range(REQUESTS_AT_ONCE)))
        if given_up:
            raise given_up[0]


def decoded(body: bytes, kind: type[Result]) -> Result:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PollFailed(f"the answer is not of the expected form ({error})", body) from error
