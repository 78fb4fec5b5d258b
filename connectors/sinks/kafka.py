"""Tables published to Kafka, a JSON message for each row, keyed by its feed."""

from __future__ import annotations

import re
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa

from ..live.kafka.settings import KafkaConnection, KafkaSettings, Name
from ..live.source import SourceDown
from .sink import Stream, Write

_TIMEOUT = 10  # seconds


class PublishSettings(KafkaConnection, frozen=True, kw_only=True):
    forecasts: Name | None = None  # a topic
    alerts: Name | None = None

    def open_sink(self) -> KafkaSink:
        return KafkaSink(self)

    def read_by(self, source: KafkaSettings) -> str | None:
        """A topic of these that the source would take for readings."""
        topics = filter(None, (self.forecasts, self.alerts) if source.url == self.url else ())
        read = (t for t in topics if t in source.topics or re.fullmatch(source.pattern or "", t))
        return next(read, None)


class KafkaSink:
    def __init__(self, settings: PublishSettings) -> None:
        self._settings, self._options = settings, settings.client_options()
        self.streams: list[Stream] = [s for s in ("forecasts", "alerts") if getattr(settings, s)]

    @contextmanager
    def connect(self) -> Generator[Write]:
        from kafka import KafkaProducer  # slow to import, and most services publish nothing
        from kafka.errors import KafkaError

        producer = None
        try:
            producer = KafkaProducer(
                **self._options,
                client_id="stalewise",
                acks="all",
                linger_ms=5,
                max_block_ms=1000 * _TIMEOUT,
            )
            if self._settings.forecasts:
                producer.partitions_for(self._settings.forecasts)  # waits for the brokers
            yield partial(self._write, producer)
        except KafkaError as error:
            raise SourceDown(f"{self._settings.url}: {error}") from error
        finally:
            if producer is not None:
                with suppress(KafkaError):
                    producer.close(timeout=0)

    def _write(self, producer: Any, tables: Sequence[tuple[Stream, pa.Table]]) -> None:
        sent = [
            producer.send(
                getattr(self._settings, stream), msgspec.json.encode(row), row["feed"].encode()
            )
            for stream, table in tables
            for row in table.to_pylist()
        ]
        deadline = time.monotonic() + _TIMEOUT
        for future in sent:
            future.get(max(deadline - time.monotonic(), 0.001))
