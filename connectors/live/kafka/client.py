"""A consumer with what kafka-python's public interface lacks. Only this file uses its insides."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, NamedTuple

from kafka import KafkaConsumer
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError, KafkaError
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from .records import RecordBatch, Records, unpack


class Fetched(NamedTuple):
    """What `Consumer.poll` gives in the place of a record: a batch, which may be compressed."""

    batch: Any
    offset: int  # of its last record
    since: int  # the offset that was asked for, which may be within it


class _PartitionBatches(Fetcher.PartitionRecords):
    """Reads committed records only, and makes no object for each."""

    _consume_aborted_transactions_up_to: Any
    _is_batch_aborted: Any

    def _unpack_records(self, tp: Any, records: Any, *_: Any) -> Iterator[Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        for batch in records:
            if not batch.validate_crc():
                raise CorruptRecordError(f"a batch of {tp} fails its checksum")
            if batch.magic < 2:
                batch = _in_format_2(batch)
            else:
                self.leader_epoch = batch.leader_epoch
            self.bytes_read += batch.size_in_bytes
            self.next_fetch_offset = max(self.next_fetch_offset, batch.next_offset)
            if self._is_committed(batch):
                yield Fetched(batch, batch.last_offset, self.fetch_offset)
        self.drain()

    def _is_committed(self, batch: Any) -> bool:
        if not batch.is_transactional:
            return not batch.is_control_batch
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if not batch.is_control_batch:
            return not self._is_batch_aborted(batch)
        if any(marker.abort for marker in batch):  # compaction may have emptied it
            self.aborted_producer_ids.discard(batch.producer_id)
        return False


def records_in(fetched: Sequence[Fetched]) -> Records:
    """Unpack one partition's batches. Raises CorruptRecordError or UnsupportedCodecError."""
    return unpack([_opened(each.batch) for each in fetched], fetched[0].since)


def _opened(batch: Any) -> RecordBatch:
    try:
        batch._maybe_uncompress()
    except KafkaError:
        raise
    except Exception as error:  # each codec has its own
        raise CorruptRecordError(f"the batch at offset {batch.base_offset}: {error}") from error
    by_broker = batch.timestamp_type == batch.LOG_APPEND_TIME
    timestamp = batch.max_timestamp if by_broker else batch.first_timestamp
    content = memoryview(batch._buffer)[batch._pos :]
    return RecordBatch(content, batch.records_count, batch.base_offset, timestamp, by_broker)


def _in_format_2(old: Any) -> Any:
    """A log may still hold batches from before Kafka 0.11."""
    records, builder = list(old), DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**31)
    base = records[0].offset
    for record in records:
        builder.append(record.offset - base, record.timestamp or -1, record.key, record.value, [])
    return DefaultRecordBatch(base.to_bytes(8) + builder.build()[8:])


class Consumer(KafkaConsumer):
    _cluster: Any
    _fetcher: Any
    _net: Any

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, isolation_level="read_committed")
        self._fetcher.PartitionRecords = _PartitionBatches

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
