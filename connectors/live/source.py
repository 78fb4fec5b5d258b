"""What a live source does, and what it may ask of the service."""

from __future__ import annotations

import math
from collections.abc import Sequence
from threading import Event
from typing import Any, Protocol, TypeVar, runtime_checkable

from ..parsing.messages import MessageMapping, Messages

Context = TypeVar("Context", bound="SourceContext", contravariant=True)


class SourceDown(Exception):
    """The source cannot be read for now. It is run again after a pause of at least `wait`."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


@runtime_checkable
class SourceSettings(Protocol):
    """A table of the settings file. Naming its class in `service.settings.Config` adds the kind."""

    def open_source(self, name: str) -> Source[Any]:
        """Raises InputError. Import a slow client library here, and connect only in `run`."""
        ...


class Source(Protocol[Context]):
    @property
    def mapping(self) -> MessageMapping: ...

    @property
    def keeps_backlog(self) -> bool:
        """Whether what is sent during an outage still arrives afterwards."""
        ...

    def run(self, context: Context) -> None:
        """Connect and deliver, on a thread of its own, until the context is stopping.

        Raises SourceDown or OSError to be run again, and InputError to stop the service.
        """
        ...


class SourceContext(Protocol):
    stopping: Event
    identity: str | None  # the same after a restart; None if no state is kept

    def clock(self) -> float:
        """The wall clock, which steps back only with the host's."""
        ...

    def position(self) -> str | None:
        """The position of the last delivery, also from before a restart."""
        ...

    def deliver(self, messages: Messages) -> None:
        """Returns once a crash would not lose them. A slow service thus slows its sources."""
        ...

    def report_up(self, watermark: float | None = math.inf, lag: int = 0) -> None:
        """The source is up, and has delivered all up to `watermark`. None leaves that as it was."""
        ...

    def report_down(self, cause: str) -> None:
        """The source is down, and is trying again by itself."""
        ...

    def report_outage(self, since: float) -> None:
        """Nothing could be heard from then until now, though the source never went down."""
        ...

    def report_gap(self, cause: str) -> None:
        """Messages may have been lost before they got here."""
        ...


class PollContext(SourceContext, Protocol):
    def choose(self, targets: Sequence[str]) -> Sequence[str]:
        """Which of a poller's targets to ask now. Its messages then have those as their origins."""
        ...

    def report_failures(self, targets: int, causes: Sequence[str]) -> None:
        """So many of a poller's targets fail. The causes are given while others answer."""
        ...


class PartitionContext(SourceContext, Protocol):
    def claim(self, partitions: Sequence[str]) -> list[str | None]:
        """Hold the state of these partitions and of no others, and give their positions."""
        ...

    def save(self) -> None:
        """Write a checkpoint now."""
        ...

    def saved(self, partition: str) -> str | None:
        """The position in the partition's last checkpoint."""
        ...
