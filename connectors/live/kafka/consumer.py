"""Kafka as a source. Offsets live in the checkpoints; those in the group are only for show."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer
from kafka import errors as kafka_errors
from kafka.structs import OffsetAndMetadata, TopicPartition

from ....pipeline.readings import InputError
from ...messages import Envelope, Messages
from ..source import Outlet, SourceDown
from .complaints import Complaints
from .settings import KafkaSettings, client_options

_MOST_RECORDS, _MOST_BYTES = 50_000, 16 * 2**20  # in one poll, and gathered from several
_BACKLOG = 2000  # records still to come on a partition
_SIZE = attrgetter("serialized_value_size")
_PROBE_EVERY = 1.0  # seconds between questions about the partitions' ends
_PATIENCE_MS = 3000
_UNREADABLE = (kafka_errors.CorruptRecordError, kafka_errors.UnsupportedCodecError)


class KafkaSource:
    keeps_backlog = True

    def __init__(self, settings: KafkaSettings) -> None:
        self.mapping = self._settings = settings
        self._options = client_options(settings)

    def run(self, outlet: Outlet) -> None:
        settings, consumer, complaints = self._settings, None, Complaints()
        try:
            consumer = KafkaConsumer(
                **self._options,
                client_id=complaints.client_id,
                group_id=settings.group,
                enable_auto_commit=False,
                auto_offset_reset="none",  # pyright: ignore[reportArgumentType]
                isolation_level="read_committed",
                allow_auto_create_topics=False,
                max_poll_records=_MOST_RECORDS,
                fetch_max_wait_ms=25,  # a probe waits in line behind a fetch
                fetch_max_bytes=_MOST_BYTES,
                metadata_max_age_ms=30_000,  # how soon new topics and partitions are seen
                session_timeout_ms=int(1000 * settings.session_timeout),
                heartbeat_interval_ms=int(100 * settings.session_timeout),
            )
            _Session(consumer, settings, outlet, complaints).read()
        except _UNREADABLE as error:
            raise InputError(f"{settings.url} sent records that cannot be read: {error}") from error
        except kafka_errors.KafkaError as error:
            raise SourceDown(complaints.explain(f"{settings.url}: {error}")) from error
        finally:
            complaints.close()
            if consumer is not None:
                with suppress(kafka_errors.KafkaError):
                    consumer.close(autocommit=False, timeout_ms=_PATIENCE_MS)


class _Session(ConsumerRebalanceListener):
    """One consumer's life. The listener's methods run while `poll` waits for them."""

    def __init__(
        self, consumer: Any, settings: KafkaSettings, outlet: Outlet, complaints: Complaints
    ) -> None:
        self._complaints = complaints
        self._consumer, self._settings, self._outlet = consumer, settings, outlet
        self._offsets: dict[TopicPartition, int] = {}  # of the next record to deliver
        self._stamps: dict[TopicPartition, float] = {}  # of the last record delivered
        self._gathered: dict[TopicPartition, list[Any]] = {}
        self._gathered_bytes = 0
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}
        self._joining = settings.group is not None
        self._reassigned = False
        self._probed = time.monotonic()

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.on_partitions_lost(revoked)
        if revoked:
            self._outlet.save()  # before the next owner looks

    def on_partitions_lost(self, lost: Any) -> None:
        self._joining = True

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._joining, self._reassigned = False, True

    def read(self) -> None:
        consumer, settings = self._consumer, self._settings
        pattern = settings.pattern and rf"(?:{settings.pattern})\Z"
        consumer.subscribe(list(settings.topics), pattern, self)
        while not self._outlet.stopping.is_set():
            polled = self._poll()
            if self._joining:
                # A join that ends between two polls is thrown away, so nothing slow goes here.
                if time.monotonic() > self._probed + 2 * settings.session_timeout + 5:
                    self._trouble(f"cannot join the group {settings.group}")
            elif self._reassigned or consumer.assignment() != self._offsets.keys():
                self._take_over()  # what was polled did not start from the checkpoints
                self._probe()
            else:
                probing = time.monotonic() > self._probed + _PROBE_EVERY
                if not self._gather(polled) or probing:
                    self._flush()
                if probing:
                    self._probe()

    def _gather(self, polled: dict[TopicPartition, list[Any]]) -> bool:
        """Whether to poll again before delivering: a backlog is cheaper in large batches."""
        behind = False
        for partition, records in polled.items():
            self._gathered.setdefault(partition, []).extend(records)
            self._gathered_bytes += sum(map(_SIZE, records))
            behind |= (self._consumer.highwater(partition) or 0) > records[-1].offset + _BACKLOG
        count = sum(map(len, self._gathered.values()))
        return behind and count < _MOST_RECORDS and self._gathered_bytes < _MOST_BYTES

    def _flush(self) -> None:
        for partition, records in self._gathered.items():
            self._deliver(partition, records, records[-1].offset + 1)
        self._gathered, self._gathered_bytes = {}, 0

    def _poll(self) -> dict[TopicPartition, list[Any]]:
        try:
            return self._consumer.poll(timeout_ms=1000 if self._joining else 250)
        except kafka_errors.NoOffsetForPartitionError:
            self._reassigned = True
        except kafka_errors.OffsetOutOfRangeError as error:
            if not self._reassigned:
                self._flush()
                for partition, offset in error.args[0].items():
                    self._expired(partition, offset)
        return {}

    def _take_over(self) -> None:
        consumer, self._reassigned = self._consumer, False
        partitions = sorted(consumer.assignment())
        positions = self._outlet.claim(list(map(_key, partitions)))
        self._offsets, self._gathered, self._gathered_bytes = {}, {}, 0
        for partition, position in zip(partitions, positions, strict=True):
            if position is None:
                self._move(partition, self._first_offset(partition))
            else:
                self._offsets[partition] = int(position)
                consumer.seek(partition, int(position))
        if None in positions:
            self._outlet.save()

    def _first_offset(self, partition: TopicPartition) -> int:
        consumer, settings = self._consumer, self._settings
        if settings.group and consumer.committed(partition, timeout_ms=_PATIENCE_MS):
            self._outlet.gap(
                f"the group {settings.group} has read {_spelled(partition)} before, but there is "
                f"no checkpoint of it. Its feeds start afresh from the {settings.start} record. "
                "Do all workers have the same shared_state?"
            )
        find = consumer.end_offsets if settings.start == "latest" else consumer.beginning_offsets
        return find([partition], _PATIENCE_MS)[partition]

    def _expired(self, partition: TopicPartition, offset: int) -> None:
        first = self._consumer.beginning_offsets([partition], _PATIENCE_MS)[partition]
        cause = f"{_spelled(partition)} was read up to offset {offset:,}, but " + (
            f"now begins at {first:,}: {first - offset:,} records expired unread."
            if first > offset
            else "now ends before that: it was truncated or made anew."
        )
        if self._settings.expired_offset == "stop":
            raise InputError(
                f'{cause} To go on from its first record, set expired_offset = "skip".'
            )
        self._outlet.gap(cause)
        self._move(partition, first)

    def _move(self, partition: TopicPartition, offset: int) -> None:
        self._consumer.seek(partition, offset)
        self._deliver(partition, [], offset)

    def _deliver(self, partition: TopicPartition, records: Sequence[Any], end: int) -> None:
        def envelope(index: int) -> Envelope:
            record = records[index]
            origin = record.key.decode(errors="replace") if record.key else partition.topic
            # The record's own stamp is the same each time that it is read, unlike the clock.
            stamp = record.timestamp / 1000 if record.timestamp > 0 else self._outlet.clock()
            return Envelope(origin, stamp, f"{_spelled(partition)}, offset {record.offset}")

        payloads = [record.value or b"" for record in records]
        self._outlet.deliver(Messages(payloads, envelope, str(end), _key(partition)))
        self._offsets[partition] = end
        if records:
            self._stamps[partition] = envelope(-1).time

    def _probe(self) -> None:
        """A broker that is down makes `poll` return nothing, just as a quiet topic does."""
        consumer, settings = self._consumer, self._settings
        try:
            ends = consumer.end_offsets(list(self._offsets), _PATIENCE_MS) if self._offsets else {}
            # The position, unlike the last record's offset, is past transactions' markers.
            lags = {
                partition: end - (consumer.position(partition, _PATIENCE_MS) or 0)
                for partition, end in ends.items()
            }
        except kafka_errors.KafkaTimeoutError:
            self._trouble("no answer")
            return
        finally:
            self._probed = time.monotonic()
        # Other workers may hold all of a topic. The public way to ask would wait without limit.
        missing = set(filterfalse(consumer._cluster.partitions_for_topic, settings.topics))
        if missing or not (ends or settings.group):
            # kafka-python forgets to ask if `subscribe` came while an earlier answer was under way.
            consumer._cluster.request_update()
            wanted = settings.pattern or ", ".join(sorted(missing))
            self._trouble(f"no answer, or no topic {wanted}")
            return
        behind = [partition for partition, lag in lags.items() if lag > 0]
        known = all(partition in self._stamps for partition in behind)
        heard = min(map(self._stamps.__getitem__, behind), default=math.inf) if known else None
        self._complaints.latest = None
        self._outlet.report(heard, sum(lags[partition] for partition in behind))
        if settings.group:
            self._commit()

    def _trouble(self, symptom: str) -> None:
        self._outlet.trouble(self._complaints.explain(f"{self._settings.url}: {symptom}"))

    def _commit(self) -> None:
        saved = {
            partition: OffsetAndMetadata(int(position), "", -1)
            for partition in self._offsets
            if (position := self._outlet.saved(_key(partition))) is not None
        }
        if saved and saved != self._committed:
            self._consumer.commit_async(saved, self._on_commit)

    def _on_commit(self, offsets: dict[TopicPartition, OffsetAndMetadata], answer: object) -> None:
        self._committed = {} if isinstance(answer, Exception) else offsets  # so it is tried again


def _key(partition: TopicPartition) -> str:
    return f"{partition.topic}-{partition.partition}"


def _spelled(partition: TopicPartition) -> str:
    return f"{partition.topic} partition {partition.partition}"
