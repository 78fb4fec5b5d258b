"""What a sink of the live service does. The service queues its rows, and retries it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

Stream = Literal["forecasts", "alerts"]
Patterns = str | tuple[str, ...]  # of the names of feeds and roles
Publish = Callable[[Stream, Callable[[], pa.Table]], None]
Write = Callable[[Sequence[tuple[Stream, pa.Table]]], None]


@runtime_checkable
class SinkSettings(Protocol):
    """A table of the settings file. Naming its class in `service.settings.Config` adds the kind."""

    def open_sink(self) -> Sink: ...


class Sink(Protocol):
    @property
    def streams(self) -> Collection[Stream]: ...

    def connect(self) -> AbstractContextManager[Write]:
        """Gives a function that returns once its rows are safely delivered.

        Either raises SourceDown or OSError to be connected again and offered the same rows.
        """
        ...


class FeedState(NamedTuple):
    name: str
    kind: Literal["number", "on_off", "role", "unheard"]
    alerts: dict[str, str]  # messages, by the alert's name
    value: float | None = None  # the median, the probability of ON, or a role's z
    low: float | None = None  # the ends of the 90% interval
    high: float | None = None
    last_value: float | None = None
    last_time: float | None = None


class FleetState(NamedTuple):
    feeds: list[FeedState]
    alert_counts: dict[str, int]  # over the whole fleet


@runtime_checkable
class StateSinkSettings(Protocol):
    """A sink that mirrors the present. It has no queue, since only the latest state matters."""

    @property
    def feeds(self) -> Patterns: ...
    @property
    def max_feeds(self) -> int: ...
    @property
    def every(self) -> float: ...

    def open_state_sink(self, name: str) -> StateSink: ...


class StateSink(Protocol):
    def connect(self) -> AbstractContextManager[Callable[[FleetState | None], None]]:
        """As `Sink.connect`. Between snapshots the function is given None, to check the link."""
        ...
