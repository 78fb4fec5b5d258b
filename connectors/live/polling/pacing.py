"""Keeping under an endpoint's rate limit, which is declared or learnt from its refusals."""

from __future__ import annotations

import asyncio
import math
import random
import time
from collections import deque

WINDOW = 1.1  # seconds: the server's one, and a margin for uneven delays on the way
LONGEST_PAUSE = 10.0  # a longer Retry-After ends the round
MOST_RETRIES = 3  # of single calls, with no answer in between
LEAST_FIRST_GUESS = 10.0  # calls a second; a server that allows no burst refuses the second call
SLOWEST = 1.0
SLOW_ROUND = 5.0  # seconds


class Pacer:
    """Halves the rate at a refusal, and raises it by a quarter after a slow round without one."""

    def __init__(self, most: float | None) -> None:
        self._rate = self._most = most or math.inf  # calls a second
        self._sent: deque[tuple[float, int]] = deque()  # times and sizes, within the window
        self._in_window = 0
        self._next = self._refused_at = -math.inf
        self._retries = 0

    @property
    def burst(self) -> float:
        """The most calls that one request may hold."""
        return max(self._rate, 1.0)

    async def turn(self, calls: int = 1) -> float:
        """Waits until this many calls may be sent, and returns that time."""
        while True:
            now = time.monotonic()
            while self._sent and self._sent[0][0] + WINDOW <= now:
                self._in_window -= self._sent.popleft()[1]
            full = self._sent and self._in_window + calls > self.burst
            ready = max(self._next, self._sent[0][0] + WINDOW if full else now)
            if ready <= now:
                break
            await asyncio.sleep(ready - now)
        self._sent.append((now, calls))
        self._in_window += calls
        self._next = now + calls / self._rate
        return now

    def answered(self) -> None:
        self._retries = 0

    def refused(self, sent: float, calls: int, wait: float) -> bool:
        """Slows down, and says whether the round should go on."""
        if sent > self._refused_at:  # requests that were under way together count once
            if calls > 1 or not self._retries:  # else a pause did not help, nor would a lower rate
                guess = max(self._in_window / 2, LEAST_FIRST_GUESS)
                self._rate = max(min(self._rate / 2, guess), min(SLOWEST, self._most))
            self._retries += calls == 1
            self._refused_at = time.monotonic()
        if wait > LONGEST_PAUSE or self._retries > MOST_RETRIES:
            return False
        # The jitter parts sources that share one limit.
        pause = WINDOW * max(self._retries, 1) * random.uniform(1, 1.25)
        self._next = max(self._next, self._refused_at + pause, time.monotonic() + wait)
        return True

    def round_ended(self, began: float, every: float) -> None:
        if self._refused_at < began and time.monotonic() - began > min(every, SLOW_ROUND):
            self._rate = min(1.25 * self._rate, self._most)
