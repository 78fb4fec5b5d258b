"""What a user declares about an endpoint, and the question that is put to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Protocol, TypeVar

import msgspec
from msgspec import Meta

from ...messages import MessageMapping
from ..credentials import Secret, Tls
from ..source import SourceDown

Result = TypeVar("Result")
Period = Annotated[float, Meta(ge=0.1, le=366 * 86400)]  # seconds

PLACEHOLDER = "{target}"
MOST_TARGETS = 100_000


class PollFailed(SourceDown):
    """With what the server said of it, which the poller shortens and clears of secrets."""

    def __init__(self, cause: str, said: bytes, wait: float = 0.0) -> None:
        super().__init__(cause, wait)
        self.said = said


class Fetch(Protocol):
    async def __call__(
        self, path: str = "", query: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> bytes:
        """The body of a good answer to a GET or, with a body, to a POST of JSON."""
        ...


class PollSettings(MessageMapping, frozen=True, kw_only=True):
    """Any JSON endpoint. A ready form overrides `ask`."""

    url: str | Secret
    body: str | None = None
    every: Annotated[float, Meta(ge=0.1, le=30 * 86400)] = 60.0  # seconds
    timeout: Annotated[float, Meta(gt=0, le=600)] = 10.0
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

    def batches(self, targets: Sequence[str]) -> list[Sequence[str]]:
        """The targets that are asked for together, and so fail together."""
        return [[target] for target in targets]

    async def ask(self, fetch: Fetch, targets: Sequence[str]) -> list[bytes]:
        """The messages of one batch: any number for a single target, or else one for each."""
        if self.body is None:
            return [await fetch()]
        spelled = msgspec.json.encode(targets[0]).decode()[1:-1] if self.targets else PLACEHOLDER
        return [await fetch(body=self.body.replace(PLACEHOLDER, spelled).encode())]


def decoded(body: bytes, kind: type[Result]) -> Result:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PollFailed(f"the answer is not of the expected form ({error})", body) from error
