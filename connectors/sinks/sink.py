"""What a sink of the live service does. The service queues its rows, and retries it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Literal, Protocol, runtime_checkable

import pyarrow as pa

Stream = Literal["forecasts", "alerts"]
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
