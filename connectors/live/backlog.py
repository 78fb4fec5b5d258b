"""Telling messages that have waited in a queue from those that come as they are sent."""

from __future__ import annotations

import time
from collections.abc import Callable

LONGEST_WAIT = 1.0  # seconds between looks, up to which arrival stands for the time of sending

_WINDOW = 0.25  # seconds
_FEWEST = 10  # messages in a window; no queue drains more slowly
_LONGEST_DRAIN = 300.0
# Rounds of under five messages also occur with no queue, so they count as one only briefly.
_SMALL, _LONGEST_SMALL_DRAIN = 5, 5.0


class QueueWatch:
    """A queue is `present` at the start and after each pause, until the reader has emptied it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._looked = clock, clock()
        self.present = True

    def look(self) -> float:
        """Call this after each read. Returns the length of the pause that it ends, or 0."""
        before, self._looked = self._looked, self._clock()
        if self._looked - before <= LONGEST_WAIT:
            return 0.0
        self.present = True
        return self._looked - before


class BacklogDetector:
    """Finds the end of a broker's queue, which MQTT does not mark.

    While it has a queue, a broker sends as many messages at a time as may be in flight. The queue
    has ended once the rounds are much smaller. A drain that lasts as long as the outage did is so
    slow that arrivals keep about the senders' own pace, so it ends then too.
    """

    def __init__(self, outage: float, round_trip: float) -> None:
        self._start = self._began = time.monotonic()
        self._outage = outage
        self._window = _WINDOW + 2 * round_trip
        self._largest = self._rounds = self._messages = 0

    def has_ended(self, messages: int) -> bool:
        """Call this with the size of each round, also of an empty one."""
        self._largest = max(self._largest, messages)
        self._rounds += messages > 0
        self._messages += messages
        now = time.monotonic()
        if now < self._began + self._window or (messages and self._rounds < 4):
            return False
        few = self._messages < max(_FEWEST, self._rounds * self._largest / 4)
        self._began, self._rounds, self._messages = now, 0, 0
        longest = _LONGEST_SMALL_DRAIN if self._largest < _SMALL else _LONGEST_DRAIN
        return few or now > self._start + min(self._outage, longest)
