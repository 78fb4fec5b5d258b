"""How one source reaches the service."""

from __future__ import annotations

import logging
import math
import zlib
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from threading import Event

from ...connectors.live.source import Source
from ...connectors.parsing.messages import Messages
from ..advising import Advising
from ..clock import Watermark
from .intake import NotTaken
from .supervision import Stopping, Supervisor

log = logging.getLogger(__name__)

_MOST_IN_HAND = 50_000  # messages from partitions that the engine has not yet taken


class ServiceContext:
    """The Outlet of `connectors.live.source`, on the source's own thread."""

    def __init__(self, advising: Advising, name: str, source: Source, stopping: Event) -> None:
        service = advising.service
        keeper = service.keeper
        self.stopping = stopping
        self.identity = keeper and f"{keeper.identity}{zlib.crc32(name.encode()) % 2**16:04x}"
        self.clock = service.clock.wall
        self._service, self._name, self._source = service, name, source
        self._inlet = service.inlet(name, source.mapping)
        self._may_lose = name not in service.listening.lossless
        self._advising = advising
        advising.overhear(self._inlet)
        self._supervisor = Supervisor(name, self._inlet.health, stopping)
        self._in_hand: deque[tuple[Future[None], int]] = deque()  # each with its size
        before = keeper and keeper.heard
        self._hearing = Watermark(min(before or math.inf, self.clock()), down_since=self.clock())
        self._deaf_since: float | None = self.clock()
        self._loss_counted = True  # for this outage; the service counts its own downtime
        if source.keeps_backlog:
            service.clock.sources.append(self._hearing)

    def run(self) -> None:
        def attempt() -> None:
            try:
                self._source.run(self)
            finally:
                self._lose_hearing()
                self.missed(self._hearing.heard if self._source.keeps_backlog else self.clock())
                self._catch_up()

        self._supervisor.keep_running(attempt)

    def position(self) -> str | None:
        return self._service.wait(lambda: self._service.shards.progress(self._name).position)

    def choose(self, targets: Sequence[str]) -> Sequence[str]:
        return self._service.wait(lambda: self._advising.choose(self._name))

    def deliver(self, messages: Messages) -> None:
        self._end_outage()
        while True:
            try:
                if messages.partition:
                    self._hand_over(messages)
                else:
                    self._service.wait(lambda: self._service.take(self._inlet, messages))
            except NotTaken as error:
                self.trouble(str(error))
                if self.stopping.wait(1):
                    raise Stopping from error
            else:
                return

    def report(self, heard: float | None = math.inf, lag: int = 0) -> None:
        self._catch_up()
        self._end_outage()
        self._supervisor.up()
        self._inlet.health.lag, self._hearing.down_since = lag, None
        if heard is not None:
            self._hearing.heard = heard

    def trouble(self, cause: str) -> None:
        self._lose_hearing()
        self._supervisor.down(cause)

    def missed(self, since: float) -> None:
        if self._deaf_since is None:
            # A poll that fails loses nothing that was sent.
            self._deaf_since, self._loss_counted = since, not self._source.keeps_backlog

    def failing(self, targets: int, causes: Sequence[str]) -> None:
        self._supervisor.failing(targets, causes)

    def gap(self, cause: str) -> None:
        health = self._inlet.health
        same_outage = self._deaf_since is not None and self._loss_counted and self._may_lose
        health.gaps += not (same_outage and health.gaps)
        self._loss_counted = True
        log.warning("%s: %s", self._name, cause)

    def claim(self, partitions: Sequence[str]) -> list[str | None]:
        self._hearing.heard = min(self._hearing.heard, self.clock())
        return self._service.checkpoints.claim(self._name, list(map(self._key, partitions)))

    def save(self) -> None:
        self._service.checkpoints.save()

    def saved(self, partition: str) -> str | None:
        return self._service.shards.held[self._key(partition)].saved_position

    def _hand_over(self, messages: Messages) -> None:
        """The source can send these again, so it may read on while the engine works."""
        self._service.require_room()
        earlier = self._in_hand[-1][0] if self._in_hand else None

        def take() -> None:
            if earlier:
                earlier.result()  # no position may move past messages that failed
            self._service.intake.take(self._inlet, messages)

        self._in_hand.append((self._service.begin(take), len(messages.payloads) + 1))
        self._catch_up(_MOST_IN_HAND)

    def _catch_up(self, leaving: int = 0) -> None:
        excess = sum(size for _, size in self._in_hand) - leaving
        while self._in_hand and (excess > 0 or self._in_hand[0][0].done()):
            taking, size = self._in_hand.popleft()
            taking.result()
            excess -= size

    def _end_outage(self) -> None:
        since, self._deaf_since = self._deaf_since, None
        if since is not None and self._may_lose:
            self._inlet.health.gaps += not self._loss_counted
            listening = self._service.listening
            self._service.wait(lambda: listening.missed(self._name, since, self.clock()))

    def _key(self, partition: str) -> str:
        return f"{self._name}/{partition}"

    def _lose_hearing(self) -> None:
        if self._hearing.down_since is None:
            self._hearing.down_since = self.clock()
            self._hearing.heard = min(self._hearing.heard, self.clock())
