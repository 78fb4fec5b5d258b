"""What a tracker knew at an earlier time, worked out by playing its history again."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..pipeline.engine.playback import play
from ..pipeline.order.strays import without_strays
from ..pipeline.readings import EARLIEST_TIME, LATEST_TIME, Batch

if TYPE_CHECKING:
    from .tracker import Tracker


class Past:
    """Questions in time order cost one more pass over the history in all."""

    def __init__(self, history: Batch, new_tracker: Callable[[], Tracker]) -> None:
        [history] = without_strays([history])  # a part of it may be too short to show them
        self._history = history[(history.times >= EARLIEST_TIME) & (history.times <= LATEST_TIME)]
        self._new_tracker = new_tracker
        self._tracker: Tracker | None = None
        self._time, self._played = -math.inf, 0
        self.known_until = math.inf  # the earliest reading that has been added to the history

    def tracker_at(self, time: float) -> Tracker:
        """One that has heard the readings up to this time, and the silences until then."""
        tracker, self._tracker = self._tracker, None  # an interrupt must not leave it half played
        if tracker is None or time < self._time:
            tracker, self._time, self._played = self._new_tracker(), -math.inf, 0
        if time > self._time:
            due = int(np.searchsorted(self._history.times, time, side="right"))
            play(tracker._engine, [self._history[self._played : due]], watch_to_end=False)
            tracker.watch(time)
            self._time, self._played = time, due
        self._tracker = tracker
        return tracker
