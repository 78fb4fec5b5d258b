"""Whether a connection that brings no messages still works."""

from __future__ import annotations

import math
from collections.abc import Callable

from .buffering import BufferedClient

_SOONEST = 0.25  # seconds of silence before a ping


class LivenessProbe:
    """Pings the broker in an unusual silence, sooner than any of its feeds would go stale.

    The keepalive alone would take half a minute to find a link that has died without a word.
    """

    def __init__(self, client: BufferedClient, clock: Callable[[], float]) -> None:
        self._client, self._clock = client, clock
        self._reads, self._asking = 0, False
        self._last_read = self._last_message = self._asked = clock()
        self._spacing = 0.0  # the longest recent time between messages

    @property
    def watermark(self) -> float:
        """When a ping that is still unanswered was sent, or else infinity."""
        return self._asked if self._asking else math.inf

    def look(self, messages: bool) -> float:
        """Call this after each read. Returns how long the link was in doubt, once it answers."""
        now, doubted = self._clock(), 0.0
        self._last_read = min(self._last_read, now)
        self._last_message = min(self._last_message, now)
        if messages:
            self._spacing = max(
                min(now - self._last_message, 2 * self._spacing + _SOONEST), 0.9 * self._spacing
            )
            self._last_message = now
        if self._client.reads != self._reads:
            doubted = now - self._asked if self._asking else 0.0
            self._reads, self._last_read, self._asking = self._client.reads, now, False
        patience = max(_SOONEST, 1.5 * self._spacing, self._last_read - self._last_message)
        if not self._asking and now > self._last_read + patience:
            self._client.ping()
            self._asking, self._asked = True, now
        return doubted
