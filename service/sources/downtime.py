"""Keeps the engine and the journal told of the times at which the service could not hear."""

from __future__ import annotations

import logging
import math
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress

from ...connectors.live.backlog import LONGEST_WAIT
from ...dashboards.health import SourceHealth
from ...pipeline.readings import Batch
from ...pipeline.wording import spoken
from ...storage.checkpoints.coordinator import CheckpointCoordinator
from ...storage.journal.segments import Entry
from ...storage.shards.held import Shards
from ...storage.shards.placement import LOCAL
from ..clock import LEAST_STEP, Clock
from ..settings import Config

log = logging.getLogger(__name__)

_NO_READINGS = Batch.of([], [], [], [])


class DowntimeTracker:
    """For the engine's thread."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        shards: Shards,
        coordinator: CheckpointCoordinator | None,
        sources: Mapping[str, SourceHealth],
    ) -> None:
        self._clock, self._shards = clock, shards
        self._coordinator, self._sources = coordinator, sources
        files = (f"follow.{name}" for name, file in config.follow.items() if file.path != "-")
        self.lossless = {*files, *(f"kafka.{name}" for name in config.kafka)}
        self._resumed = -math.inf

    def begin(self) -> None:
        """The service starts to listen. History that was replayed into it was heard to its end."""
        now, shards = self._clock.wall(), self._shards
        self._clock.watched, since = True, shards.listened
        if since is None:
            self.missed("", shards.engine.latest_time, now)
        elif since > now + LEAST_STEP:
            self._step(now - since, now)
            self._count_losses()
        else:
            self.missed("", since, now)
            self._count_losses()
        shards.engine.first_readings.note_time(now)

    def end(self) -> None:
        """The service no longer takes requests, so from here on no silence counts."""
        self._clock.watched = False
        self._clock.end = self._clock.wall()

    def catch_up(self) -> None:
        """Call this after asking the time, and before acting on it."""
        checked = self._clock.checked
        while self._clock.jumps:
            now, pause, step = self._clock.jumps.popleft()
            if pause:
                log.warning("The service stood still for %s.", spoken(pause))
                self.missed("", now - step - pause, now - step)
                self._count_losses()
            if step:
                self._step(step, now)
            self._resumed = now if pause else -math.inf
            self._shards.engine.first_readings.postpone(pause + step)
        if self._clock.watched:
            self._shards.listened = checked

    def has_just_resumed(self, now: float) -> bool:
        """What arrives now has waited in a socket."""
        return now < self._resumed + LONGEST_WAIT

    def missed(self, source: str, since: float, until: float) -> None:
        """Of this source, or of all if it is ""."""
        if -math.inf < since < until:
            self._note(Entry(source, until, 0.0, _NO_READINGS, deaf_since=since))

    @contextmanager
    def unless_refused(self, error: type[Exception]) -> Generator[None]:
        """From a refusal until readings are next taken, the service is as good as down."""
        refusal, now = self._clock.refusal, self._clock.wall()
        self.missed("", refusal.time, now)
        try:
            yield
        except error:
            refusal.time = refusal.down_since = min(refusal.time, now)
            raise
        refusal.time, refusal.down_since = math.inf, None

    def _step(self, step: float, now: float) -> None:
        log.warning(
            "The clock was set %s by %s.", "ahead" if step > 0 else "back", spoken(abs(step))
        )
        self._note(Entry("", now, 0.0, _NO_READINGS, clock_step=step))

    def _note(self, entry: Entry) -> None:
        if not len(self._shards.engine.fleet) and not self._shards.held[LOCAL].awaited:
            return
        if self._coordinator:
            with suppress(OSError):  # it holds all the same, and the next checkpoint has it
                self._coordinator.journal.append(entry)
        self._shards.apply(entry)

    def _count_losses(self) -> None:
        for name in self._sources.keys() & self._shards.held[LOCAL].progress.keys() - self.lossless:
            self._sources[name].gaps += 1
