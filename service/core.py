"""One engine, shared by every source and request."""

from __future__ import annotations

import asyncio
import logging
import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..connectors.live.credentials import secrets_in
from ..connectors.parsing.messages import Decoder, MessageMapping, Messages
from ..connectors.sinks.sink import Stream
from ..dashboards.health import ServiceHealth, SourceHealth
from ..pipeline.engine.core import Ingested
from ..pipeline.engine.playback import forecast_table
from ..pipeline.engine.recording import RecordingEngine
from ..pipeline.readings import Batch
from ..pipeline.steps import Steps, take_step
from ..pipeline.views.view import View
from ..storage.alert_log import AlertLog, Episode
from ..storage.alert_recorder import AlertRecorder
from ..storage.checkpoints.coordinator import CheckpointCoordinator
from ..storage.database import Database
from ..storage.evictions import BudgetNotices
from ..storage.shards.held import Shards
from ..storage.silences import Silences
from .advising import Advising
from .alerting import Alerting
from .checkpointing import Checkpoints
from .clock import Clock
from .operations.expiry import Expiry
from .operations.feeds import FeedEditor
from .outbox import MOST_WAITING, Outbox
from .settings import Config
from .sources.downtime import DowntimeTracker
from .sources.intake import Intake, NotTaken, SourceHandle

log = logging.getLogger(__name__)

MOVED_AFTER = 600.0  # seconds without its partition, after which an alert is another worker's

Result = TypeVar("Result")


class Service:
    """The engine takes no lock, so one thread does all its work, in the order of asking.

    The event loop only moves bytes, and stays free to answer a health check.
    """

    def __init__(
        self,
        config: Config,
        state: Path | None = None,
        relearn: bool = False,
        temporary: bool = False,
    ) -> None:
        """A `temporary` state ends with the process, so nothing outside it may depend on it."""
        self.config, self.settings, self.temporary = config, config.service, temporary
        self.settings_refused = False  # at the latest reload
        self.engine = RecordingEngine(config.engine_settings())
        self.view = View(self.engine)
        self.engine.ingest(Batch.of([], [], [], []))  # so that no request waits for the compiler
        self.clock = Clock(self.settings.outage_allowance)
        self.sources: dict[str, SourceHealth] = {}
        self.receivers: dict[str, SourceHealth] = {}
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="engine")

        self.shards = Shards(self.engine, relearn)
        self.outboxes = {name: Outbox(sink) for name, sink in config.open_sinks().items()}
        self.alerting = Alerting(self.engine, self.publish)
        self.shards.on_ingest = self._ingested
        shared = None if temporary else self.settings.shared_state
        self.coordinator = CheckpointCoordinator(state, self.shards, shared) if state else None
        audit = self.coordinator and self.coordinator.evictions.path
        self._notices = BudgetNotices(config.max_feeds, audit)
        self.engine.retention.listeners.append(self._notices.note)
        self._closing = ExitStack()
        try:
            self._resume(state, relearn)
        except BaseException:
            self.close()  # a reload then opens the folder again, with the old settings
            raise

    def _resume(self, state: Path | None, relearn: bool) -> None:
        """Recover the state, and set up all that depends on it."""
        config = self.config
        if self.coordinator:
            self.coordinator.recover(relearn)
        self.database = self._closing.enter_context(closing(Database(state)))
        self.alert_log = AlertLog(self.database)
        self.silences = self.coordinator.silences if self.coordinator else Silences()
        patience = MOVED_AFTER if config.kafka else 0.0
        recorder = AlertRecorder(self.engine, self.alert_log, self.clock.wall, patience)
        self.alerting.recorder = recorder
        if self.shards.listened:  # it was still listening when it recorded its last alert
            self.shards.listened = max(self.shards.listened, self.alert_log.last_recorded or 0.0)
        kafka = [f"kafka.{name}" for name in config.kafka]
        self.checkpoints = Checkpoints(
            self.coordinator, self.shards, kafka, self._flush, self.wait, self.now
        )
        self.checkpoints.survey()
        self.advising = Advising(config.pollers, self.engine, self.clock, state)
        secrets = secrets_in(config)
        self.downtime = DowntimeTracker(
            config, self.clock, self.shards, self.coordinator, self.sources
        )
        self.intake = Intake(
            self.settings, self.shards, self.coordinator, self.clock, self.downtime, secrets
        )
        self.feeds = FeedEditor(
            self.shards,
            self.coordinator,
            self.checkpoints,
            self.wait,
            self.clock.wall,
            self.intake.seeds,
        )
        self.feeds.listeners.append(recorder.note_edit)
        self.expiry = Expiry(
            self.shards, self.database, self.settings.expire_after, self.feeds.apply
        )

    async def call(self, work: Callable[[], Result]) -> Result:
        """Run `work` with the engine to itself. Everything that touches it goes through here."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def call_in_steps(self, steps: Steps[Result]) -> Result:
        """As `call`, with all that has queued meanwhile done between two steps."""
        while not (result := await self.call(lambda: take_step(steps))):
            pass
        return result[0]

    def wait(self, work: Callable[[], Result]) -> Result:
        """As `call`, for a thread that may block."""
        return self.begin(work).result()

    def begin(self, work: Callable[[], Result]) -> Future[Result]:
        return self._thread.submit(work)

    def now(self) -> float:
        """The time up to which the service has heard everything: the wall clock, less any backlog.

        It steps back when a source that was given up on returns with a backlog.
        """
        watermark = self.clock.watermark() - self.settings.reorder_allowance
        return min(watermark, self.shards.waiting_since)

    def is_muted(self, episode: Episode) -> bool:
        """Whether it is acknowledged or silenced, and so should notify nobody. For any thread."""
        silenced = self.silences.covers(episode.feed, episode.alert, self.clock.wall())
        return silenced or episode.acknowledged is not None

    def register(self, name: str, mapping: MessageMapping) -> SourceHandle:
        handle = SourceHandle(name, Decoder(mapping, self.shards.units, self.shards.timeline))
        handle.on_decoded = self.advising.listener(name)
        self.sources[name] = handle.health
        if (
            self.coordinator
            and self.coordinator.mappings.get(name, mapping.digest) != mapping.digest
        ):
            log.warning("%s: its mapping has changed. Earlier readings stay as they were.", name)
        if self.coordinator:
            self.coordinator.mappings[name] = mapping.digest
        return handle

    def take(
        self, handle: SourceHandle, messages: Messages
    ) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
        """The message and the Outcome of each reading. Raises NotTaken. Use within `call`."""
        with self.downtime.unless_refused(NotTaken):
            self.require_room()
            return self.intake.take(handle, messages)

    def publish(self, stream: Stream, rows: Callable[[], pa.Table]) -> None:
        """The rows are made only if a sink takes this stream."""
        if takers := [each for each in self.outboxes.values() if stream in each.sink.streams]:
            table = rows()
            for outbox in takers:
                outbox.put(stream, table)

    def require_room(self) -> None:
        if any(outbox.backlog >= MOST_WAITING for outbox in self.outboxes.values()):
            raise NotTaken("Too much is waiting to be published.")
        if self.coordinator and not self.coordinator.evictions.has_room():
            raise NotTaken("The log of evictions cannot be written.")

    def tick(self) -> None:
        """The work that falls due in silence. Use within `call`."""
        wall, now = self.clock.wall(), self.now()
        self.downtime.catch_up()
        self.shards.release_due(min(wall, self.clock.wall()))
        self.alerting.watch(min(now, self.now()))
        if all(source.up for source in self.sources.values()):  # or the silence may be ours
            self.expiry.tick(now)
        self._notices.tell()
        if self.coordinator:
            self.coordinator.journal.probe()

    @property
    def state_writable(self) -> bool:
        return (not self.coordinator or self.coordinator.journal.works) and self.checkpoints.working

    def health(self) -> ServiceHealth:
        """Use within `call`."""
        coordinator, held = self.coordinator, self.shards.held.values()
        backlogs = [outbox.backlog for outbox in self.outboxes.values()]
        return ServiceHealth(
            self.sources,
            self.receivers,
            self.settings_refused,
            clock_lag=round(max(self.clock.wall() - self.now(), 0.0), 3),
            waiting_readings=sum(len(p.waiting) for s in held for p in s.progress.values()),
            partitions=len(held) - 1,
            split_feeds=len(self.shards.placement.split),
            wallets=len(self.shards.wallets),
            unpublished_rows=sum(backlogs) if backlogs else math.nan,
            state_writable=self.state_writable if coordinator else math.nan,
            checkpoint_time=coordinator.saved_at if coordinator else math.nan,
            journal_bytes=coordinator.journal.size if coordinator else math.nan,
        )

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._closing.close()
        if self.coordinator:
            self.coordinator.close()

    def _ingested(self, batch: Batch, ingested: Ingested) -> None:
        self.alerting.note(batch, ingested, self.now())
        self.publish("forecasts", lambda: forecast_table(batch, ingested))

    def _flush(self) -> None:
        for outbox in self.outboxes.values():
            outbox.flush()
