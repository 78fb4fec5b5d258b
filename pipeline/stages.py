"""The interface of a stage, which derives something from the readings of several feeds.

The recurrence treats feeds as independent. The stages in `engine.core.STAGES` then take, in turn,
the readings that it accepted.
"""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .alerts.findings import Cleared, Finding
from .readings import Batch
from .recurrence.arguments import RowColumns
from .recurrence.sorting import ByFeed


class Taken(NamedTuple):
    """A batch that has been through the recurrence."""

    batch: Batch
    by_feed: ByFeed
    slots: NDArray[np.intp]  # of the feeds in `by_feed`; negative if refused or evicted
    current: NDArray[np.bool_]  # for each row: it was accepted as its feed's latest reading
    columns: RowColumns
    raised: list[Finding]  # by the recurrence. A stage may withdraw some.
    cleared: list[Cleared]  # a stage may add to it, where it knows when an alert ended

    def rows_of(self, feed: int) -> NDArray[np.intp]:
        """The current rows of the feed at this place in `by_feed`."""
        rows = self.by_feed.rows[self.by_feed.starts[feed] : self.by_feed.starts[feed + 1]]
        return rows[self.current[rows]]


class Stage(Protocol):
    """It is made from the `Fleet`, whose rows are stored, so its state belongs in a row."""

    @property
    def inputs(self) -> Container[str]:
        """The feeds that it reads. A stage with none is never run."""
        ...

    def take(self, taken: Taken) -> list[Finding]:
        """Learn from the rows in their order, and give the alerts that they raise."""
        ...

    def pass_time(self, until: float, watched: NDArray[np.bool_]) -> list[Finding]:
        """The alerts that fall due while the `watched` slots stay silent."""
        return []

    def active_alerts(self, at: float) -> list[Finding]:
        return []
