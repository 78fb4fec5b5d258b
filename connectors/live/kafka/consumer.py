"""Kafka as a source. Offsets live in the checkpoints; those in the group are only for show."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from itertools import filterfalse
from typing import Any

from kafka import AsyncConsumerRebalanceListener  # pyright: ignore[reportAttributeAccessIssue]
from kafka import errors as kafka_errors
from kafka.structs import TopicPartition
from msgspec.structs import replace

from ....pipeline.readings import InputError
from ..source import PartitionContext, SourceDown
from .batching import MOST_BYTES, MOST_RECORDS, Batcher
from .client import Consumer, Fetched, records_in
from .connection_log import ConnectionLog
from .framing import Framing
from .offsets import TIMEOUT_MS, Offsets
from .records import Records, unpack
from .registry import Registry
from .settings import KafkaSettings

_PROBE_EVERY = 1.0  # seconds between questions about the partitions' ends
_LONG_PAUSE = 3.0  # seconds between polls, in which a topic could be replaced unseen
_LEAST_SESSION = 6.0  # seconds: the default of a broker's group.min.session.timeout.ms
_UNREADABLE = (kafka_errors.CorruptRecordError, kafka_errors.UnsupportedCodecError)


class KafkaSource:
    keeps_backlog = True

    def __init__(self, settings: KafkaSettings) -> None:
        self.mapping = self._settings = settings
        self._options = settings.client_options()
        registry, declared = settings.registry(), settings.context_paths + settings.value_paths
        self._framing = registry and Framing(Registry(registry), declared)

    def run(self, context: PartitionContext) -> None:
        unpack([])  # a first run compiles it, which must not happen between polls
        if self._framing:
            self._framing.await_registry()
        settings, consumer, connection_log = self._settings, None, ConnectionLog()
        try:
            consumer = Consumer(
                **self._options,
                client_id=connection_log.client_id,
                group_id=settings.group,
                enable_auto_commit=False,
                auto_offset_reset="none",  # pyright: ignore[reportArgumentType]
                allow_auto_create_topics=False,
                max_poll_records=MOST_RECORDS,  # it counts batches
                fetch_max_wait_ms=25,  # a probe waits in line behind a fetch
                fetch_max_bytes=MOST_BYTES,
                metadata_max_age_ms=30_000,  # how soon new topics and partitions are seen
                session_timeout_ms=int(1000 * settings.session_timeout),
                heartbeat_interval_ms=int(100 * settings.session_timeout),
            )
            _PollLoop(consumer, settings, context, connection_log, self._framing).read()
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
            raise SourceDown(connection_log.explain(f"{settings.url}: {error}")) from error
        finally:
            connection_log.close()
            if consumer is not None:
                with suppress(kafka_errors.KafkaError):
                    consumer.close(autocommit=False, timeout_ms=TIMEOUT_MS)


class _PollLoop(AsyncConsumerRebalanceListener):
    """One consumer's life. The listener's methods run while `poll` waits for them."""

    def __init__(
        self,
        consumer: Any,
        settings: KafkaSettings,
        context: PartitionContext,
        connection_log: ConnectionLog,
        framing: Framing | None,
    ) -> None:
        self._connection_log = connection_log
        self._consumer, self._settings, self._context = consumer, settings, context
        self._batcher = Batcher(consumer, context, framing)
        self._offsets = Offsets(consumer, settings, context, self._batcher)
        self._joining = settings.group is not None
        self._reassigned = False
        self._probed = self._polled = time.monotonic()

    async def on_partitions_revoked(self, revoked: Any) -> None:
        self._joining = True
        if revoked:
            await self._consumer.in_thread(self._context.save)  # before the next owner looks

    async def on_partitions_lost(self, lost: Any) -> None:
        self._joining = True

    async def on_partitions_assigned(self, assigned: Any) -> None:
        self._joining, self._reassigned = False, True

    def read(self) -> None:
        consumer, settings = self._consumer, self._settings
        pattern = settings.pattern and rf"(?:{settings.pattern})\Z"
        consumer.subscribe(list(settings.topics), pattern, self)
        while not self._context.stopping.is_set():
            polled = self._poll()
            before, self._polled = self._polled, time.monotonic()
            if self._joining:
                # A join that ends between two polls is thrown away, so nothing slow goes here.
                if time.monotonic() > self._probed + 2 * settings.session_timeout + 5:
                    self._report_down(f"cannot join the group {settings.group}")
            elif self._reassigned or consumer.assignment() != self._batcher.positions.keys():
                self._reassigned, self._polled = False, math.inf
                self._offsets.take_over()  # what was polled did not start from the checkpoints
                self._probe()
            elif self._polled > before + _LONG_PAUSE:
                self._polled = math.inf  # the next poll counts, however slow it is
                self._offsets.resume()
            else:
                probing = time.monotonic() > self._probed + _PROBE_EVERY
                verified = self._offsets.verified
                fresh = ((p, verified(p, records_in(batches))) for p, batches in polled.items())
                if not self._batcher.gather(fresh) or probing:
                    self._batcher.flush()
                if probing:
                    self._probe()

    def _poll(self) -> dict[TopicPartition, list[Fetched]]:
        try:
            return self._consumer.poll(timeout_ms=1000 if self._joining else 250)
        except kafka_errors.NoOffsetForPartitionError:
            self._reassigned = True
        except kafka_errors.OffsetOutOfRangeError as error:
            if not self._reassigned:
                self._batcher.flush()
                for partition in error.args[0]:
                    self._offsets.out_of_range(partition)
        return {}

    def _probe(self) -> None:
        """A broker that is down makes `poll` return nothing, just as a quiet topic does."""
        consumer, settings, held = self._consumer, self._settings, self._batcher.positions
        try:
            ends = consumer.end_offsets(list(held), TIMEOUT_MS) if held else {}
            # The consumer's position, unlike the last record's, is past transactions' markers.
            lags = {
                each: end - max(consumer.position(each, TIMEOUT_MS) or 0, held[each].offset)
                for each, end in ends.items()
            }
        except kafka_errors.KafkaTimeoutError:
            self._report_down("no answer")
            return
        finally:
            self._probed = time.monotonic()
        self._batcher.behind = {each: end for each, end in ends.items() if lags[each] > 0}
        if self._batcher.awaiting and ends and not self._batcher.behind:
            self._batcher.deliver(min(ends), Records())  # or readings would wait for good
        for partition in ends:
            self._offsets.verified(partition, Records())  # a topic that is made again may be quiet
            if not held[partition].topic_id and consumer.topic_id(partition.topic):
                self._batcher.deliver(partition, Records())
        # Other workers may hold all of a topic.
        missing = set(filterfalse(consumer.knows, settings.topics))
        if missing or not (ends or settings.group):
            # kafka-python forgets to ask if `subscribe` came while an earlier answer was under way.
            consumer.refresh_metadata()
            wanted = settings.pattern or ", ".join(sorted(missing))
            self._report_down(f"no answer, or no topic {wanted}")
            return
        behind = [partition for partition, lag in lags.items() if lag > 0]
        stamps = [self._batcher.stamps.get(partition) for partition in behind]
        watermark = None if None in stamps else min(filter(None, stamps), default=math.inf)
        self._connection_log.latest = None
        self._context.report_up(watermark, sum(lags[partition] for partition in behind))
        if settings.group:
            self._offsets.commit()

    def _report_down(self, symptom: str) -> None:
        self._context.report_down(self._connection_log.explain(f"{self._settings.url}: {symptom}"))
