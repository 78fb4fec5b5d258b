"""The wall clock, and the time up to which the service has heard everything."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

LEAST_STEP = 1.0  # seconds; through a smaller step back, the clock waits
LEAST_PAUSE = 2.0  # seconds in which no thread of the service looked at the clock

_CHECK_EVERY = 0.05
# Linux's monotonic clock stops while the machine sleeps. Other systems have no boot clock.
_BOOT_CLOCK = getattr(time, "CLOCK_BOOTTIME", None)


@dataclass(slots=True)
class Watermark:
    """How far one source that keeps a backlog has been heard."""

    time: float  # infinite while it has no backlog
    down_since: float | None


class ClockStep(NamedTuple):
    time: float  # just after it
    pause: float  # seconds for which the process stood still
    step: float  # seconds by which the host's clock was set


class Clock:
    """It follows the host's clock, and notes in `jumps` where that did not run evenly."""

    def __init__(self, outage_allowance: float) -> None:
        self.sources: list[Watermark] = []
        self.refusal = Watermark(math.inf, down_since=None)  # while readings cannot be taken
        self.jumps: deque[ClockStep] = deque()
        self.watched = False  # `wall` is called often, so that a pause shows
        self._outage_allowance = outage_allowance
        self.end = math.inf  # of listening, once the service is stopping
        self._lock = Lock()
        self._wall = 0.0
        self._checked = self._first = _both_clocks()

    def wall(self) -> float:
        """Between steps it always advances, or a reading would be late or a duplicate."""
        with self._lock:
            host = time.time()
            if not 0 <= host - self._checked[0] < _CHECK_EVERY:
                host = self._check()
            self._wall = wall = max(self._wall + 2e-6, host)
        return wall

    @property
    def checked(self) -> float:
        """A recent time, up to which every jump has been noted."""
        return self._checked[0]

    def latest(self) -> float:
        """The latest that the true time may be, as a step back may itself be the mistake."""
        host, steady = self._first
        return max(self.wall(), host + _steady() - steady)

    def watermark(self) -> float:
        """A source that stays down stops holding this back, or no feed could ever go stale."""
        wall = self.wall()
        holding = (
            source.time
            for source in (*self.sources, self.refusal)
            if (source.down_since or math.inf) > wall - self._outage_allowance
        )
        return min([wall, self.end, *holding])

    def _check(self) -> float:
        (before, steady_before), (host, steady) = self._checked, _both_clocks()
        self._checked, passed = (host, steady), max(steady - steady_before, 0.0)
        pause = passed if self.watched and passed >= LEAST_PAUSE else 0.0
        step = host - before - passed if abs(host - before - passed) >= LEAST_STEP else 0.0
        if pause or step:
            self.jumps.append(ClockStep(host, pause, step))
            self._wall += min(step, 0.0)
            for source in self.sources:  # each may have a backlog now, until it says otherwise
                source.time = min(source.time, before) + min(step, 0.0)
                source.down_since = source.down_since and source.down_since + pause + step
        return host


def _steady() -> float:
    return time.clock_gettime(_BOOT_CLOCK) if _BOOT_CLOCK else time.monotonic()


def _both_clocks() -> tuple[float, float]:
    """The host's time and the steady time, with no delay between that could pass for a step."""
    while True:
        steady, host = _steady(), time.time()
        if _steady() - steady < 0.1 * LEAST_STEP:
            return host, steady
