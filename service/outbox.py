"""The queue of rows between the engine and one sink."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from threading import Condition, Event

import pyarrow as pa

from ..connectors.sinks.sink import Sink, Stream

MOST_WAITING = 500_000  # rows; past this the service takes no readings

_ROWS_AT_ONCE = 10_000
_STALLED = 10  # seconds without progress


class Outbox:
    """At least once: a table waits here until the sink has written all of its rows."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self._waiting: deque[tuple[Stream, pa.Table]] = deque()
        self._changed = Condition()
        self._queued = self._written = 0  # rows so far

    @property
    def backlog(self) -> int:
        return self._queued - self._written

    def put(self, stream: Stream, table: pa.Table) -> None:
        """This never waits."""
        with self._changed:
            for first in range(0, len(table), _ROWS_AT_ONCE):
                self._waiting.append((stream, table.slice(first, _ROWS_AT_ONCE)))
            self._queued += len(table)
            self._changed.notify_all()

    def flush(self) -> None:
        """Return once all that is queued now is written, or raise TimeoutError if that stalls."""
        with self._changed:
            queued = self._queued
            while (before := self._written) < queued:
                if not self._changed.wait_for(lambda: self._written > before, _STALLED):
                    raise TimeoutError(f"{queued - before:,} rows are not yet published")

    def run(self, stopping: Event, connected: Callable[[], None]) -> None:
        with self.sink.connect() as write:
            connected()
            while not stopping.is_set():
                write(tables := self._next_tables())
                with self._changed:
                    self._written += sum(len(self._waiting.popleft()[1]) for _ in tables)
                    self._changed.notify_all()

    def _next_tables(self) -> list[tuple[Stream, pa.Table]]:
        tables, rows = [], 0
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, 0.25)
            for stream, table in self._waiting:
                if (rows := rows + len(table)) > _ROWS_AT_ONCE:
                    break
                tables.append((stream, table))
        return tables
