"""Where each partition is read from, and checking that its log is still the same one."""

from __future__ import annotations

import math
from typing import Any

from kafka.structs import OffsetAndMetadata, TopicPartition

from ....pipeline.readings import InputError
from ..source import PartitionContext
from .batching import Batcher
from .positions import Position, checksum, partition_key, spelled
from .records import Records
from .settings import KafkaSettings

TIMEOUT_MS = 3000


class Offsets:
    def __init__(
        self, consumer: Any, settings: KafkaSettings, context: PartitionContext, batcher: Batcher
    ) -> None:
        self._consumer, self._settings, self._context = consumer, settings, context
        self._batcher, self._positions = batcher, batcher.positions
        self._unverified: set[TopicPartition] = set()  # whose last record is being read again
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}

    def take_over(self) -> None:
        partitions = sorted(self._consumer.assignment())
        if not self._settings.group and self._positions.keys() - set(partitions):
            self._batcher.flush()
            self._context.save()  # a topic has gone, and no listener was told
        stored = self._context.claim(list(map(partition_key, partitions)))
        self._positions.clear()
        self._batcher.behind = dict.fromkeys(partitions, math.inf)
        self._batcher.awaiting = True  # a checkpoint may hold readings that wait
        for partition, position in zip(partitions, stored, strict=True):
            if position is None:
                self._move(partition, self._first_offset(partition))
            else:
                self._positions[partition] = Position.parse(position)
        self.resume()
        if None in stored:
            self._context.save()

    def resume(self) -> None:
        """Go back to each partition's last delivered record, to see that it is still the same."""
        self._batcher.discard()
        self._unverified = {each for each, position in self._positions.items() if position.checksum}
        for partition, position in self._positions.items():
            self._consumer.seek(partition, position.offset - (partition in self._unverified))

    def verified(self, partition: TopicPartition, records: Records) -> Records:
        """The records that are new, or none if they are not of the log that was read before."""
        position = self._positions[partition]
        same = len({position.topic_id, self._consumer.topic_id(partition.topic)} - {""}) < 2
        if partition in self._unverified and records:
            self._unverified.remove(partition)
            if records.offsets[0] < position.offset:  # or else compaction has removed it
                same &= checksum(records[:1]) == position.checksum
                records = records[1:]
        if same:
            return records
        self._batcher.flush()
        self._start_over(partition, "has other records now: the topic was made anew or truncated.")
        return Records()

    def out_of_range(self, partition: TopicPartition) -> None:
        first = self._consumer.beginning_offsets([partition], TIMEOUT_MS)[partition]
        missed = first - self._positions[partition].offset
        if missed > 0:
            self._start_over(
                partition, f"now begins at {first:,}: {missed:,} records expired unread."
            )
        elif missed < 0:
            self._start_over(partition, "now ends before that: it was truncated or made anew.")
        else:  # only the record that was to be read again has expired
            self._unverified.discard(partition)
            self._consumer.seek(partition, first)

    def commit(self) -> None:
        saved = {
            partition: OffsetAndMetadata(Position.parse(position).offset, "", -1)
            for partition in self._positions
            if (position := self._context.saved(partition_key(partition))) is not None
        }
        if saved and saved != self._committed:
            self._consumer.commit_async(saved, self._on_commit)

    def _on_commit(self, offsets: dict[TopicPartition, OffsetAndMetadata], answer: object) -> None:
        self._committed = {} if isinstance(answer, Exception) else offsets  # so it is tried again

    def _first_offset(self, partition: TopicPartition) -> int:
        consumer, settings = self._consumer, self._settings
        if settings.group and consumer.committed(partition, timeout_ms=TIMEOUT_MS):
            self._context.report_gap(
                f"the group {settings.group} has read {spelled(partition)} before, but there is "
                f"no checkpoint of it. Its feeds start afresh from the {settings.start} record. "
                "Do all workers have the same shared_state?"
            )
        find = consumer.end_offsets if settings.start == "latest" else consumer.beginning_offsets
        return find([partition], TIMEOUT_MS)[partition]

    def _start_over(self, partition: TopicPartition, finding: str) -> None:
        offset = self._positions[partition].offset
        cause = f"{spelled(partition)} was read up to offset {offset:,}, but {finding}"
        if self._settings.expired_offset == "stop":
            raise InputError(
                f'{cause} To go on from its first record, set expired_offset = "skip".'
            )
        self._consumer.refresh_metadata(TIMEOUT_MS)  # for the new topic's id
        first = self._consumer.beginning_offsets([partition], TIMEOUT_MS)[partition]
        self._context.report_gap(cause)
        self._move(partition, first)

    def _move(self, partition: TopicPartition, offset: int) -> None:
        self._consumer.seek(partition, offset)
        self._unverified.discard(partition)
        self._positions[partition] = Position(offset)
        self._batcher.deliver(partition, Records())
