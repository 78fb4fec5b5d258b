"""A consumer with what kafka-python's public interface lacks. Only this file uses its insides."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

from kafka import KafkaConsumer
from kafka.consumer.fetcher import Fetcher


class _PartitionRecords(Fetcher.PartitionRecords):
    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction empties a transaction's marker, and kafka-python raises on an empty one."""
        return batch.is_control_batch and any(record.abort for record in batch)


class Consumer(KafkaConsumer):
    _cluster: Any
    _fetcher: Any
    _net: Any

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._fetcher.PartitionRecords = _PartitionRecords

    def knows(self, topic: str) -> bool:
        """By the metadata at hand. The public way to ask would wait without limit."""
        return bool(self._cluster.partitions_for_topic(topic))

    def topic_id(self, topic: str) -> str:
        """Empty before Kafka 2.8, whose topics have none."""
        found = self._cluster.topic_id(topic)
        return found.hex if found else ""

    def refresh_metadata(self, timeout_ms: int = 0) -> None:
        answered = Event()
        self._cluster.request_update().add_both(lambda _: answered.set())
        answered.wait(timeout_ms / 1000)

    async def in_thread(self, work: Callable[[], None]) -> None:
        """For a rebalance listener, which shares the client's event loop with the heartbeats."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            while not future.done():
                await self._net.sleep(0.01)
        future.result()
