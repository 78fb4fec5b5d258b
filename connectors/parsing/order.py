"""Time order, and which way a table runs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import Batch

_ENOUGH_STEPS = 20_000


@dataclass(slots=True)
class TimeDirection:
    """Counts how time moves from each reading to the next of the same feed."""

    rises: int = 0
    falls: int = 0

    def observe(self, batch: Batch) -> None:
        if self.rises + self.falls >= _ENOUGH_STEPS:
            return
        by_feed = np.argsort(batch.feeds, kind="stable")
        steps = np.diff(batch.times[by_feed])[np.diff(batch.feeds[by_feed]) == 0]
        if not steps.any():  # no feed has two times, so only the table as a whole can tell
            steps = np.diff(batch.times)
        self.rises += int(np.count_nonzero(steps > 0))
        self.falls += int(np.count_nonzero(steps < 0))

    @property
    def newest_first(self) -> bool:
        """Whether time falls nearly throughout. A shuffled table is not newest first."""
        return self.falls > 4 * self.rises


def is_sorted(times: NDArray[np.float64]) -> bool:
    return bool((times[1:] >= times[:-1]).all())


def time_order(times: NDArray[np.float64], newest_first: bool = False) -> NDArray[np.intp]:
    """The rows by time. Ties keep their order, reversed if the table is newest first."""
    if newest_first:
        return len(times) - 1 - np.argsort(times[::-1], kind="stable")
    return np.argsort(times, kind="stable")
