"""What a live source does, and what it may ask of the service."""

from __future__ import annotations

import math
from collections.abc import Sequence
from threading import Event
from typing import Protocol

from ..parsing.messages import MessageMapping, Messages


class SourceDown(Exception):
    """The source cannot be read for now. It is run again after a pause of at least `wait`."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


class Source(Protocol):
    @property
    def mapping(self) -> MessageMapping: ...

    @property
    def keeps_backlog(self) -> bool:
        """Whether what is sent during an outage still arrives afterwards."""
        ...

    def run(self, outlet: SourceContext) -> None:
        """Connect and deliver, on a thread of its own, until the outlet is stopping.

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

    def choose(self, targets: Sequence[str]) -> Sequence[str]:
        """Which of a poller's targets to ask now. Its messages then have those as their origins."""
        ...

    def deliver(self, messages: Messages) -> None:
        """Returns once a crash would not lose them. A slow service thus slows its sources."""
        ...

    def report(self, heard: float | None = math.inf, lag: int = 0) -> None:
        """The source is up, and has delivered all up to `heard`. None leaves that as it was."""
        ...

    def trouble(self, cause: str) -> None:
        """The source is down, and is trying again by itself."""
        ...

    def missed(self, since: float) -> None:
        """Nothing could be heard from then until now, though the source never went down."""
        ...

    def failing(self, targets: int, causes: Sequence[str]) -> None:
        """So many of a poller's targets fail. The causes are given while others answer."""
        ...

    def gap(self, cause: str) -> None:
        """Messages may have been lost before they got here."""
        ...

    def claim(self, partitions: Sequence[str]) -> list[str | None]:
        """Hold the state of these partitions and of no others, and give their positions."""
        ...

    def save(self) -> None:
        """Write a checkpoint now."""
        ...

    def saved(self, partition: str) -> str | None:
        """The position in the partition's last checkpoint."""
        ...
