"""The count of what became of every reading."""

from __future__ import annotations

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ..readings import LONGEST_FEED_NAME, Batch, Outcome

MOST_NAMES = 100_000  # past this, drops of further names count in the totals alone


class OutcomeCounts:
    def __init__(self) -> None:
        self.totals = np.zeros(len(Outcome), np.int64)  # indexed by Outcome
        self.drops: dict[str, Counter[str]] = {}  # by feed, then by reason

    @property
    def accepted(self) -> int:
        return int(self.totals[Outcome.ACCEPTED])

    @property
    def dropped(self) -> dict[str, int]:
        """By reason, without the reasons that never came up."""
        return {why.label: int(self.totals[why]) for why in Outcome if why and self.totals[why]}

    def add(self, other: OutcomeCounts) -> None:
        self.totals += other.totals
        for name, drops in other.drops.items():
            if self._has_room(name):
                self.drops.setdefault(name, Counter()).update(drops)

    def subtract(self, other: OutcomeCounts) -> None:
        self.totals -= other.totals
        for name in other.drops.keys() & self.drops.keys():
            self.drops[name] -= other.drops[name]
            if not self.drops[name]:
                del self.drops[name]

    def record(self, batch: Batch, outcomes: NDArray[np.uint8]) -> None:
        dropped = outcomes.nonzero()[0]
        self.totals[Outcome.ACCEPTED] += len(outcomes) - len(dropped)
        if not len(dropped):
            return
        keys = batch.feeds[dropped].astype(np.int64) * len(Outcome) + outcomes[dropped]
        for key, count in zip(
            *(a.tolist() for a in np.unique(keys, return_counts=True)), strict=True
        ):
            feed, reason = divmod(int(key), len(Outcome))
            self.count(batch.names[feed] if 0 <= feed < len(batch.names) else "", reason, count)

    def count(self, name: str, outcome: int, readings: int = 1) -> None:
        self.totals[outcome] += readings
        if outcome and 0 < len(name) <= LONGEST_FEED_NAME and self._has_room(name):
            self.drops.setdefault(name, Counter())[Outcome(outcome).label] += readings

    def _has_room(self, name: str) -> bool:
        return name in self.drops or len(self.drops) < MOST_NAMES
