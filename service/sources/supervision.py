"""Trying a connection again after it fails, and telling of that once."""

from __future__ import annotations

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from threading import Event

from ...connectors.live.source import SourceDown
from ...dashboards.health import SourceHealth

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0  # seconds between attempts


class Stopping(Exception):
    """Unwinds a source that waits to deliver while the service stops."""


class Supervisor:
    """Keeps one connection going, and its health true."""

    def __init__(self, name: str, health: SourceHealth, stopping: Event) -> None:
        self.stopping = stopping
        self._name, self._health = name, health
        self._cause: str | None = None
        self._up_since = math.inf
        self._target_causes: Sequence[str] = ()

    def keep_running(self, run: Callable[[], None]) -> None:
        pause = FIRST_PAUSE
        while not self.stopping.is_set():
            try:
                return run()
            except Stopping:
                return None
            except (SourceDown, OSError) as error:
                if time.monotonic() - self._up_since > pause:
                    pause = FIRST_PAUSE
                self.down(str(error))
                asked = error.wait if isinstance(error, SourceDown) else 0.0
            self.stopping.wait(max(asked, pause * random.uniform(1, 1.25)))
            pause = min(2 * pause, LONGEST_PAUSE)
        return None

    def up(self) -> None:
        if not self._health.up:
            self._health.up, self._up_since = True, time.monotonic()
            if self._cause:
                log.warning("%s is up again.", self._name)
            self._cause = None

    def failing(self, targets: int, causes: Sequence[str]) -> None:
        for cause in causes:
            if cause not in self._target_causes:
                log.warning("%s: %s.", self._name, cause.rstrip("."))
        if self._target_causes and not targets:
            log.warning("%s: all targets answer again.", self._name)
        self._health.failing_targets, self._target_causes = targets, causes

    def down(self, cause: str) -> None:
        self._health.failures += self._cause is None
        if cause != self._cause:
            log.warning("%s is down, and will be tried again: %s.", self._name, cause.rstrip("."))
        self._health.up, self._cause, self._up_since = False, cause, math.inf
