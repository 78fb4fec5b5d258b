"""Checkpoints of a running service, and the partitions that come and go with them."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import call
from threading import Event, RLock

from ..pipeline.wording import listing
from ..storage.checkpoints.coordinator import CheckpointCoordinator
from ..storage.checkpoints.writer import AtRest
from ..storage.shards.held import Shard, Shards
from ..storage.shards.placement import source_of

log = logging.getLogger(__name__)

LARGEST_JOURNAL = 256 * 2**20  # bytes; it bounds the time that recovery takes
_RETRY = 5  # seconds after a failure


class Checkpoints:
    """For any thread but the engine's, on which `at_rest` runs work."""

    def __init__(
        self,
        coordinator: CheckpointCoordinator | None,
        shards: Shards,
        kafka_sources: Sequence[str],
        flush_sinks: Callable[[], None],
        at_rest: AtRest,
        now: Callable[[], float],
    ) -> None:
        self._coordinator, self._shards, self._flush_sinks = coordinator, shards, flush_sinks
        self._kafka_sources, self._at_rest, self._now = kafka_sources, at_rest, now
        self._lock = RLock()
        self.working = True

    def keep_saving(self, every: float, stopping: Event) -> None:
        coordinator, tried = self._coordinator, time.monotonic()
        while coordinator and not stopping.wait(min(every, 0.25)):
            waited, large = time.monotonic() - tried, coordinator.journal.size > LARGEST_JOURNAL
            if (waited >= every or large) if self.working else waited >= min(every, _RETRY):
                if self.save():
                    self.survey()
                tried = time.monotonic()

    def save(self) -> bool:
        """Whether it worked. If not, the journal and Kafka still hold all since the last one."""
        if self._coordinator is None:
            return True
        with self._lock:
            try:
                self._coordinator.save(self._at_rest, self._now, self._flush_sinks)
            except OSError as error:
                if self.working:
                    log.error("Cannot write a checkpoint: %s. The last one stands.", error)
                self.working = False
            else:
                self.working = True
            return self.working

    def save_around(self, change: Callable[[], object]) -> None:
        """Make a change that no journal holds, between two checkpoints with no reading between.

        So no feed moves in the meantime, and a crash within the second one can lose none.
        """
        coordinator = self._coordinator
        assert coordinator

        def paused() -> None:
            coordinator.save(call, self._now, self._flush_sinks)
            change()
            try:
                coordinator.save(call, self._now, self._flush_sinks)
            except OSError as error:
                held = "The change is in force, but a crash before the next checkpoint undoes it"
                raise OSError(f"{error}. {held}") from error

        with self._lock:
            self.save()  # most of the writing, while the engine goes on
            self._at_rest(paused)

    def claim(self, source: str, partitions: Sequence[str]) -> list[str | None]:
        """Hold these of the source's partitions and no others, and give their positions."""
        shards, coordinator = self._shards, self._coordinator
        with self._lock:
            for partition in list(shards.held):
                if source_of(partition) == source and partition not in partitions:
                    self._at_rest(partial(shards.remove, partition))  # saved when it was revoked
            fresh = []
            if coordinator:
                coordinator.silences.refresh()
            for partition in partitions:
                if partition not in shards.held:
                    if not (coordinator and coordinator.take_over(partition, self._at_rest)):
                        self._at_rest(partial(shards.hold, partition, Shard()))
                        fresh.append(partition.partition("/")[2])
                    self._at_rest(partial(shards.placement.note_held, partition))
            if fresh and coordinator:
                log.warning(
                    "%s: no checkpoint yet for %s; starting afresh.", source, listing(fresh)
                )
            return self._at_rest(lambda: [shards.progress(source, p).position for p in partitions])

    def survey(self) -> None:
        """Read other workers' silences, and their feeds, to notice one that arrives at two."""
        coordinator, shards, sources = self._coordinator, self._shards, self._kafka_sources
        if coordinator is None:
            return
        with self._lock, suppress(OSError):  # the next checkpoint tells of a store that is down
            coordinator.silences.refresh()
            for partition, feeds in coordinator.feeds_elsewhere(sources, list(shards.held)):
                remote = shards.placement.remote_feeds(feeds)
                self._at_rest(partial(shards.placement.note_elsewhere, partition, remote))
