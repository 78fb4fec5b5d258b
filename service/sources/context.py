"""How one source reaches the service."""

from __future__ import annotations

import logging
import math
import zlib
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from threading import Event
from typing import Any

from ...connectors.live.source import Source
from ...connectors.parsing.messages import Messages
from ..clock import Watermark
from ..core import Service
from .intake import NotTaken
from .supervision import Stopping, Supervisor

log = logging.getLogger(__name__)

_MOST_PENDING = 100_000  # messages from partitions that the engine has not yet taken


class ServiceContext:
    """Every context of `connectors.live.source`, on the source's own thread."""

    def __init__(self, service: Service, name: str, source: Source[Any], stopping: Event) -> None:
        coordinator = service.coordinator
        self.stopping = stopping
        self.identity = None
        if coordinator and not service.temporary:
            self.identity = f"{coordinator.identity}{zlib.crc32(name.encode()) % 2**16:04x}"
        self.clock = service.clock.wall
        self._service, self._name, self._source = service, name, source
        self._handle = service.register(name, source.mapping)
        self._may_lose = name not in service.downtime.lossless
        self._supervisor = Supervisor(name, self._handle.health, stopping)
        self._pending: deque[tuple[Future[None], int]] = deque()  # each with its size
        before = coordinator and coordinator.heard
        self._watermark = Watermark(min(before or math.inf, self.clock()), down_since=self.clock())
        self._outage_since: float | None = self.clock()
        self._loss_counted = True  # for this outage; the service counts its own downtime
        if source.keeps_backlog:
            service.clock.sources.append(self._watermark)

    def run(self) -> None:
        def attempt() -> None:
            try:
                self._source.run(self)
            finally:
                self._hold_watermark()
                self.report_outage(
                    self._watermark.time if self._source.keeps_backlog else self.clock()
                )
                self._await_pending()

        self._supervisor.keep_running(attempt)

    def position(self) -> str | None:
        return self._service.wait(lambda: self._service.shards.progress(self._name).position)

    def choose(self, targets: Sequence[str]) -> Sequence[str]:
        return self._service.wait(lambda: self._service.advising.choose(self._name))

    def deliver(self, messages: Messages) -> None:
        self._end_outage()
        while True:
            try:
                if messages.partition:
                    self._submit(messages)
                else:
                    self._service.wait(lambda: self._service.take(self._handle, messages))
            except NotTaken as error:
                self.report_down(str(error))
                if self.stopping.wait(1):
                    raise Stopping from error
            else:
                return

    def report_up(self, watermark: float | None = math.inf, lag: int = 0) -> None:
        self._await_pending()
        self._end_outage()
        self._supervisor.up()
        self._handle.health.lag, self._watermark.down_since = lag, None
        if watermark is not None:
            self._watermark.time = watermark

    def report_down(self, cause: str) -> None:
        self._hold_watermark()
        self._supervisor.down(cause)

    def report_outage(self, since: float) -> None:
        if self._outage_since is None:
            # A poll that fails loses nothing that was sent.
            self._outage_since, self._loss_counted = since, not self._source.keeps_backlog

    def report_failures(self, targets: int, causes: Sequence[str]) -> None:
        self._supervisor.failing(targets, causes)

    def report_gap(self, cause: str) -> None:
        health = self._handle.health
        same_outage = self._outage_since is not None and self._loss_counted and self._may_lose
        health.gaps += not (same_outage and health.gaps)
        self._loss_counted = True
        log.warning("%s: %s", self._name, cause)

    def claim(self, partitions: Sequence[str]) -> list[str | None]:
        self._watermark.time = min(self._watermark.time, self.clock())
        return self._service.checkpoints.claim(self._name, list(map(self._key, partitions)))

    def save(self) -> None:
        self._service.checkpoints.save()

    def saved(self, partition: str) -> str | None:
        return self._service.shards.held[self._key(partition)].saved_position

    def _submit(self, messages: Messages) -> None:
        """The source can send these again, so it may read on while the engine works."""
        self._service.require_room()
        earlier = self._pending[-1][0] if self._pending else None

        def take() -> None:
            if earlier:
                earlier.result()  # no position may move past messages that failed
            self._service.intake.take(self._handle, messages)

        self._pending.append((self._service.begin(take), len(messages.payloads) + 1))
        # Once it has caught up, reading on would only queue small batches, which cost the most.
        self._await_pending(_MOST_PENDING if messages.backlog.partitions else 0)

    def _await_pending(self, leaving: int = 0) -> None:
        excess = sum(size for _, size in self._pending) - leaving
        while self._pending and (excess > 0 or self._pending[0][0].done()):
            taking, size = self._pending.popleft()
            taking.result()
            excess -= size

    def _end_outage(self) -> None:
        since, self._outage_since = self._outage_since, None
        if since is not None and self._may_lose:
            self._handle.health.gaps += not self._loss_counted
            downtime = self._service.downtime
            self._service.wait(lambda: downtime.missed(self._name, since, self.clock()))

    def _key(self, partition: str) -> str:
        return f"{self._name}/{partition}"

    def _hold_watermark(self) -> None:
        if self._watermark.down_since is None:
            self._watermark.down_since = self.clock()
            self._watermark.time = min(self._watermark.time, self.clock())
