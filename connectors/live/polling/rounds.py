"""One round of polls: how a request is made, how it fails, and what has been heard so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ..source import SourceDown


class PollFailed(SourceDown):
    """With what the server said of it, which is shortened and cleared of secrets when shown."""

    def __init__(self, cause: str, said: bytes = b"", wait: float = 0.0) -> None:
        super().__init__(cause, wait)
        self.said = said


class RateLimited(PollFailed):
    """The server wants fewer requests."""


class Unreachable(PollFailed):
    """No connection was made, so the attempt cost none of the server's quota."""


class Fetch(Protocol):
    async def __call__(
        self,
        path: str = "",
        query: Mapping[str, str] | None = None,
        body: bytes | None = None,
        target: str | None = None,
    ) -> bytes:
        """The body of a good answer to a GET or, with a body, a POST of JSON. Raises PollFailed."""
        ...


@dataclass(slots=True)
class Round:
    """Filled in as answers come, so that a round that is cut short keeps them."""

    clock: Callable[[], float]
    answers: dict[str, tuple[float, list[bytes]]] = field(default_factory=dict)
    failures: dict[str, PollFailed] = field(default_factory=dict)

    def answer(self, target: str, payloads: list[bytes]) -> None:
        self.answers[target] = self.clock(), payloads
        self.failures.pop(target, None)

    def fail(self, targets: Iterable[str], failure: PollFailed) -> None:
        self.failures |= dict.fromkeys(targets, failure)


class RoundRunner(Protocol):
    async def poll(self, fetch: Fetch, targets: Sequence[str], results: Round) -> None:
        """Raises PollFailed if the targets that are left are not worth asking for in this round."""
        ...
