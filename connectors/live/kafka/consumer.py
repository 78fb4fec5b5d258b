"""Kafka as a source. Offsets live in the checkpoints; those in the group are only for show."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from kafka import AsyncConsumerRebalanceListener  # pyright: ignore[reportAttributeAccessIssue]
from kafka import errors as kafka_errors
from kafka.structs import OffsetAndMetadata, TopicPartition
from msgspec.structs import replace

from ....pipeline.readings import InputError
from ...parsing.messages import Backlog, Envelope, Messages
from ..source import SourceContext, SourceDown
from .client import Consumer
from .complaints import Complaints
from .positions import Position, checksum
from .settings import KafkaSettings

_MOST_RECORDS, _MOST_BYTES = 50_000, 16 * 2**20  # in one poll, and gathered from several
_BACKLOG = 2000  # records still to come on a partition
_SLACK = 100  # offsets below a high-water mark that may be transactions' markers, not records
_SIZE = attrgetter("serialized_value_size")
_PROBE_EVERY = 1.0  # seconds between questions about the partitions' ends
_PATIENCE_MS = 3000
_LONG_PAUSE = 3.0  # seconds between polls, in which a topic could be replaced unseen
_LEAST_SESSION = 6.0  # seconds: the default of a broker's group.min.session.timeout.ms
_BINARY = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f\udc80-\udcff]")  # controls, or no UTF-8
_UNREADABLE = (kafka_errors.CorruptRecordError, kafka_errors.UnsupportedCodecError)


class KafkaSource:
    keeps_backlog = True

    def __init__(self, settings: KafkaSettings) -> None:
        self.mapping = self._settings = settings
        self._options = settings.client_options()

    def run(self, outlet: SourceContext) -> None:
        settings, consumer, complaints = self._settings, None, Complaints()
        try:
            consumer = Consumer(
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
        except kafka_errors.InvalidSessionTimeoutError as error:
            refusal = f"{settings.url} refuses a session_timeout of {settings.session_timeout:g} s"
            if settings.session_timeout >= _LEAST_SESSION:
                raise InputError(
                    f"{refusal}. Set one between the broker's group.min.session.timeout.ms and "
                    "group.max.session.timeout.ms."
                ) from error
            self._settings = replace(settings, session_timeout=_LEAST_SESSION)
            raise SourceDown(f"{refusal}, so {_LEAST_SESSION:g} s is asked for") from error
        except kafka_errors.KafkaError as error:
            raise SourceDown(complaints.explain(f"{settings.url}: {error}")) from error
        finally:
            complaints.close()
            if consumer is not None:
                with suppress(kafka_errors.KafkaError):
                    consumer.close(autocommit=False, timeout_ms=_PATIENCE_MS)


class _Session(AsyncConsumerRebalanceListener):
    """One consumer's life. The listener's methods run while `poll` waits for them."""

    def __init__(
        self, consumer: Any, settings: KafkaSettings, outlet: SourceContext, complaints: Complaints
    ) -> None:
        self._complaints = complaints
        self._consumer, self._settings, self._outlet = consumer, settings, outlet
        self._positions: dict[TopicPartition, Position] = {}
        self._unverified: set[TopicPartition] = set()  # whose last record is being read again
        self._stamps: dict[TopicPartition, float] = {}  # of the last record delivered
        self._gathered: dict[TopicPartition, list[Any]] = {}
        self._gathered_bytes = 0
        self._behind: dict[TopicPartition, float] = {}  # where their backlogs ended, when probed
        self._awaiting = False  # the last delivery told of a backlog
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}
        self._joining = settings.group is not None
        self._reassigned = False
        self._probed = self._polled = time.monotonic()

    async def on_partitions_revoked(self, revoked: Any) -> None:
        self._joining = True
        if revoked:
            await self._consumer.in_thread(self._outlet.save)  # before the next owner looks

    async def on_partitions_lost(self, lost: Any) -> None:
        self._joining = True

    async def on_partitions_assigned(self, assigned: Any) -> None:
        self._joining, self._reassigned = False, True

    def read(self) -> None:
        consumer, settings = self._consumer, self._settings
        pattern = settings.pattern and rf"(?:{settings.pattern})\Z"
        consumer.subscribe(list(settings.topics), pattern, self)
        while not self._outlet.stopping.is_set():
            polled = self._poll()
            before, self._polled = self._polled, time.monotonic()
            if self._joining:
                # A join that ends between two polls is thrown away, so nothing slow goes here.
                if time.monotonic() > self._probed + 2 * settings.session_timeout + 5:
                    self._trouble(f"cannot join the group {settings.group}")
            elif self._reassigned or consumer.assignment() != self._positions.keys():
                self._take_over()  # what was polled did not start from the checkpoints
                self._probe()
            elif self._polled > before + _LONG_PAUSE:
                self._resume()
            else:
                probing = time.monotonic() > self._probed + _PROBE_EVERY
                if not self._gather(polled) or probing:
                    self._flush()
                if probing:
                    self._probe()

    def _gather(self, polled: dict[TopicPartition, list[Any]]) -> bool:
        """Whether to poll again before delivering: a backlog is cheaper in large batches."""
        behind = False
        for partition, fetched in polled.items():
            if not (records := self._verified(partition, fetched)):
                continue
            self._gathered.setdefault(partition, []).extend(records)
            self._gathered_bytes += sum(map(_SIZE, records))
            behind |= (self._consumer.highwater(partition) or 0) > records[-1].offset + _BACKLOG
        count = sum(map(len, self._gathered.values()))
        return behind and count < _MOST_RECORDS and self._gathered_bytes < _MOST_BYTES

    def _verified(self, partition: TopicPartition, records: list[Any]) -> list[Any]:
        """The records that are new, or none if they are not of the log that was read before."""
        position = self._positions[partition]
        same = len({position.topic_id, self._consumer.topic_id(partition.topic)} - {""}) < 2
        if partition in self._unverified and records:
            self._unverified.remove(partition)
            if records[0].offset < position.offset:  # or else compaction has removed it
                same &= checksum(records[0]) == position.checksum
                records = records[1:]
        if same:
            return records
        self._flush()
        self._start_over(partition, "has other records now: the topic was made anew or truncated.")
        return []

    def _flush(self) -> None:
        ends = {each: (self._consumer.highwater(each) or 0) - _SLACK for each in self._positions}
        ends |= {each: max(end, ends.get(each, 0)) for each, end in self._behind.items()}
        self._behind = {each: end for each, end in ends.items() if self._read(each) < end}
        for partition in list(self._gathered):
            records = self._gathered.pop(partition)
            self._deliver(partition, records, self._behind.keys() | self._gathered.keys())
        self._gathered, self._gathered_bytes = {}, 0

    def _read(self, partition: TopicPartition) -> int:
        """The offset up to which records have been delivered or gathered."""
        records = self._gathered.get(partition)
        return records[-1].offset + 1 if records else self._positions[partition].offset

    def _poll(self) -> dict[TopicPartition, list[Any]]:
        try:
            return self._consumer.poll(timeout_ms=1000 if self._joining else 250)
        except kafka_errors.NoOffsetForPartitionError:
            self._reassigned = True
        except kafka_errors.OffsetOutOfRangeError as error:
            if not self._reassigned:
                self._flush()
                for partition in error.args[0]:
                    self._out_of_range(partition)
        return {}

    def _take_over(self) -> None:
        consumer, self._reassigned = self._consumer, False
        partitions = sorted(consumer.assignment())
        if not self._settings.group and self._positions.keys() - set(partitions):
            self._flush()
            self._outlet.save()  # a topic has gone, and no listener was told
        stored = self._outlet.claim(list(map(_key, partitions)))
        self._positions, self._behind = {}, dict.fromkeys(partitions, math.inf)
        self._awaiting = True  # a checkpoint may hold readings that wait
        for partition, position in zip(partitions, stored, strict=True):
            if position is None:
                self._move(partition, self._first_offset(partition))
            else:
                self._positions[partition] = Position.parse(position)
        self._resume()
        if None in stored:
            self._outlet.save()

    def _resume(self) -> None:
        """Go back to each partition's last delivered record, to see that it is still the same."""
        self._gathered, self._gathered_bytes = {}, 0
        self._polled = math.inf  # the next poll counts, however slow it is
        self._unverified = {each for each, position in self._positions.items() if position.checksum}
        for partition, position in self._positions.items():
            self._consumer.seek(partition, position.offset - (partition in self._unverified))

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

    def _out_of_range(self, partition: TopicPartition) -> None:
        first = self._consumer.beginning_offsets([partition], _PATIENCE_MS)[partition]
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

    def _start_over(self, partition: TopicPartition, finding: str) -> None:
        offset = self._positions[partition].offset
        cause = f"{_spelled(partition)} was read up to offset {offset:,}, but {finding}"
        if self._settings.expired_offset == "stop":
            raise InputError(
                f'{cause} To go on from its first record, set expired_offset = "skip".'
            )
        self._consumer.refresh_metadata(_PATIENCE_MS)  # for the new topic's id
        first = self._consumer.beginning_offsets([partition], _PATIENCE_MS)[partition]
        self._outlet.gap(cause)
        self._move(partition, first)

    def _move(self, partition: TopicPartition, offset: int) -> None:
        self._consumer.seek(partition, offset)
        self._unverified.discard(partition)
        self._positions[partition] = Position(offset)
        self._deliver(partition, [])

    def _deliver(
        self,
        partition: TopicPartition,
        records: Sequence[Any],
        behind: Iterable[TopicPartition] | None = None,
    ) -> None:
        def envelope(index: int) -> Envelope:
            record = records[index]
            origin = _feed_name(record.key) if record.key else partition.topic
            # The record's own stamp is the same each time that it is read, unlike the clock.
            stamp = record.timestamp / 1000 if record.timestamp > 0 else self._outlet.clock()
            return Envelope(origin, stamp, f"{_spelled(partition)}, offset {record.offset}")

        payloads = [record.value or b"" for record in records]
        position = self._positions[partition]
        if not position.topic_id:
            position = position._replace(topic_id=self._consumer.topic_id(partition.topic))
        if records:
            position = Position(records[-1].offset + 1, position.topic_id, checksum(records[-1]))
        awaited = list(map(_key, self._behind if behind is None else behind))
        backlog = Backlog(awaited, keyed=not records or records[-1].key is not None)
        messages = Messages(payloads, envelope, str(position), _key(partition), backlog=backlog)
        self._outlet.deliver(messages)
        self._awaiting = bool(awaited)
        self._positions[partition] = position
        if records:
            self._stamps[partition] = envelope(-1).time

    def _probe(self) -> None:
        """A broker that is down makes `poll` return nothing, just as a quiet topic does."""
        consumer, settings, held = self._consumer, self._settings, self._positions
        try:
            ends = consumer.end_offsets(list(held), _PATIENCE_MS) if held else {}
            # The consumer's position, unlike the last record's, is past transactions' markers.
            lags = {
                each: end - max(consumer.position(each, _PATIENCE_MS) or 0, held[each].offset)
                for each, end in ends.items()
            }
        except kafka_errors.KafkaTimeoutError:
            self._trouble("no answer")
            return
        finally:
            self._probed = time.monotonic()
        self._behind = {each: end for each, end in ends.items() if lags[each] > 0}
        if self._awaiting and ends and not self._behind:
            self._deliver(min(ends), [])  # or readings would wait for records that never come
        for partition in ends:
            self._verified(partition, [])  # a topic that is made again may be quiet
            if not held[partition].topic_id and consumer.topic_id(partition.topic):
                self._deliver(partition, [])
        # Other workers may hold all of a topic.
        missing = set(filterfalse(consumer.knows, settings.topics))
        if missing or not (ends or settings.group):
            # kafka-python forgets to ask if `subscribe` came while an earlier answer was under way.
            consumer.refresh_metadata()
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
            partition: OffsetAndMetadata(Position.parse(position).offset, "", -1)
            for partition in self._positions
            if (position := self._outlet.saved(_key(partition))) is not None
        }
        if saved and saved != self._committed:
            self._consumer.commit_async(saved, self._on_commit)

    def _on_commit(self, offsets: dict[TopicPartition, OffsetAndMetadata], answer: object) -> None:
        self._committed = {} if isinstance(answer, Exception) else offsets  # so it is tried again


def _feed_name(key: bytes) -> str:
    """A key that is no text, such as an integer of 8 bytes, is written in hexadecimal."""
    text = key.decode(errors="surrogateescape")
    return f"0x{key.hex()}" if _BINARY.search(text) else text


def _key(partition: TopicPartition) -> str:
    return f"{partition.topic}-{partition.partition}"


def _spelled(partition: TopicPartition) -> str:
    return f"{partition.topic} partition {partition.partition}"
