"""Tables published to Kafka, a JSON message for each row."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Condition, Event
from typing import Any

import msgspec
import pyarrow as pa

from ..live.kafka.settings import PublishSettings
from ..live.source import SourceDown

MOST_WAITING = 500_000  # rows; past this the service takes no readings

_ROWS_AT_ONCE = 10_000
_PATIENCE = 10  # seconds


class Publisher:
    """At least once: a table waits here until the brokers have acknowledged all of its rows."""

    def __init__(self, settings: PublishSettings) -> None:
        self.settings = settings
        self._options = settings.client_options()
        self._waiting: deque[tuple[str, pa.Table]] = deque()
        self._changed = Condition()
        self.queued = self.published = 0  # rows so far

    @property
    def full(self) -> bool:
        return self.queued - self.published >= MOST_WAITING

    def send(self, topic: str, table: pa.Table) -> None:
        """Queue the rows, keyed by their `feed` if they have one. This never waits."""
        with self._changed:
            for first in range(0, len(table), _ROWS_AT_ONCE):
                self._waiting.append((topic, table.slice(first, _ROWS_AT_ONCE)))
            self.queued += len(table)
            self._changed.notify_all()

    def wait_for(self, queued: int) -> None:
        """Return once the first `queued` rows are published, or raise TimeoutError if it stalls."""
        with self._changed:
            while (before := self.published) < queued:
                if not self._changed.wait_for(lambda: self.published > before, _PATIENCE):
                    raise TimeoutError(f"{queued - before:,} rows are not yet published")

    def run(self, stopping: Event, report: Callable[[], None]) -> None:
        from kafka import KafkaProducer  # slow to import, and most services publish nothing
        from kafka.errors import KafkaError

        producer = None
        try:
            producer = KafkaProducer(
                **self._options,
                client_id="stalewise",
                acks="all",
                linger_ms=5,
                max_block_ms=1000 * _PATIENCE,
            )
            if self.settings.forecasts:
                producer.partitions_for(self.settings.forecasts)  # waits for the brokers
            report()
            while not stopping.is_set():
                self._publish(producer, self._next_tables())
        except KafkaError as error:
            raise SourceDown(f"{self.settings.url}: {error}") from error
        finally:
            if producer is not None:
                with suppress(KafkaError):
                    producer.close(timeout=0)

    def _next_tables(self) -> list[tuple[str, pa.Table]]:
        tables, rows = [], 0
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, 0.25)
            for topic, table in self._waiting:
                if (rows := rows + len(table)) > _ROWS_AT_ONCE:
                    break
                tables.append((topic, table))
        return tables

    def _publish(self, producer: Any, tables: list[tuple[str, pa.Table]]) -> None:
        sent = [
            producer.send(topic, msgspec.json.encode(row), row.get("feed", "").encode() or None)
            for topic, table in tables
            for row in table.to_pylist()
        ]
        deadline = time.monotonic() + _PATIENCE
        for future in sent:
            future.get(max(deadline - time.monotonic(), 0.001))
        with self._changed:
            for _ in tables:
                self._waiting.popleft()
            self.published += len(sent)
            self._changed.notify_all()
