"""Polled records, gathered into large batches and delivered with their positions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from kafka.structs import TopicPartition

from ....storage.shards.backlog import Backlog
from ...parsing.messages import Envelope, Messages
from ..source import PartitionContext
from .framing import Framing
from .positions import Position, checksum, partition_key, spelled
from .records import Records, joined

MOST_RECORDS, MOST_BYTES = 200_000, 16 * 2**20  # gathered from several polls
_BACKLOG = 2000  # records still to come on a partition
_SLACK = 100  # offsets below a high-water mark that may be transactions' markers, not records
_BINARY = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f\udc80-\udcff]")  # controls, or no UTF-8


class Batcher:
    def __init__(self, consumer: Any, context: PartitionContext, framing: Framing | None) -> None:
        self._consumer, self._context, self._framing = consumer, context, framing
        self.positions: dict[TopicPartition, Position] = {}
        self.stamps: dict[TopicPartition, float] = {}  # of the last record delivered
        self.behind: dict[TopicPartition, float] = {}  # where their backlogs ended, when probed
        self.awaiting = False  # the last delivery told of a backlog
        self.discard()

    def discard(self) -> None:
        self._gathered: dict[TopicPartition, list[Records]] = {}
        self._gathered_records = self._gathered_bytes = 0

    def gather(self, polled: Iterable[tuple[TopicPartition, Records]]) -> bool:
        """Whether to poll again before delivering: a backlog is cheaper in large batches."""
        behind = False
        for partition, records in polled:
            if not records:
                continue
            self._gathered.setdefault(partition, []).append(records)
            self._gathered_records += len(records)
            self._gathered_bytes += len(records.content)
            behind |= (self._consumer.highwater(partition) or 0) >= records.next_offset + _BACKLOG
            if self._gathered_records >= MOST_RECORDS or self._gathered_bytes >= MOST_BYTES:
                self.flush()
        return behind

    def flush(self) -> None:
        ends = {each: (self._consumer.highwater(each) or 0) - _SLACK for each in self.positions}
        ends |= {each: max(end, ends.get(each, 0)) for each, end in self.behind.items()}
        self.behind = {each: end for each, end in ends.items() if self._read(each) < end}
        for partition in list(self._gathered):
            records = joined(self._gathered.pop(partition))
            self.deliver(partition, records, self.behind.keys() | self._gathered.keys())
        self.discard()

    def _read(self, partition: TopicPartition) -> int:
        """The offset up to which records have been delivered or gathered."""
        parts = self._gathered.get(partition)
        return parts[-1].next_offset if parts else self.positions[partition].offset

    def deliver(
        self,
        partition: TopicPartition,
        records: Records,
        behind: Iterable[TopicPartition] | None = None,
    ) -> None:
        decoded = self._framing and self._framing.values(records)
        framed_key = self._framing and self._framing.keys(records)
        place = spelled(partition)

        def envelope(index: int) -> Envelope:
            key, stamp = records.keys[index], self._stamp(records.timestamps[index])
            origin = framed_key and key and framed_key(key)
            origin = origin or (_feed_name(key) if key else partition.topic)
            return Envelope(origin, stamp, f"{place}, offset {records.offsets[index]}", bool(key))

        payloads: list[Any] = records.values
        if not all(payloads):
            payloads = [
                it or _tombstone(key) for key, it in zip(records.keys, payloads, strict=True)
            ]
        position, last = self.positions[partition], records[-1:]
        if not position.topic_id:
            position = position._replace(topic_id=self._consumer.topic_id(partition.topic))
        if records:
            position = Position(records.next_offset, position.topic_id, checksum(last))
        awaited = list(map(partition_key, self.behind if behind is None else behind))
        backlog = Backlog(awaited, keyed=None not in last.keys)
        messages = Messages(
            payloads,
            envelope,
            str(position),
            partition_key(partition),
            backlog=backlog,
            decoded=decoded,
        )
        self._context.deliver(messages)
        self.awaiting = bool(awaited)
        self.positions[partition] = position
        if records:
            self.stamps[partition] = self._stamp(*last.timestamps)

    def _stamp(self, timestamp: int) -> float:
        """A record's own is the same each time that it is read, unlike the clock."""
        return timestamp / 1000 if timestamp > 0 else self._context.clock()


def _tombstone(key: bytes | None) -> bytes:
    """Under a table's key it follows a delete, and holds no records. Else a value is missing."""
    return b"[]" if key and key.startswith((b"{", b"\0")) else b""


def _feed_name(key: bytes) -> str:
    """A key that is no text, such as an integer of 8 bytes, is written in hexadecimal."""
    text = key.decode(errors="surrogateescape")
    return f"0x{key.hex()}" if _BINARY.search(text) else text
