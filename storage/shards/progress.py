"""One source's progress: its position, what it may send again, and its waiting readings."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import Batch, Outcome, joined
from ..checkpoints.format import SourceOffset

REMEMBERED_RECEIPTS = 16_384
MOST_WAITING = 1_000_000  # readings; past this the oldest stop waiting early

_NONE = Batch.of([], [], [], [])


class SourceState:
    def __init__(self, offset: SourceOffset) -> None:
        self.position = offset.position
        self.opening_balance = offset.opening_balance
        self._receipts = OrderedDict.fromkeys(offset.receipts)
        self.waiting = offset.waiting or _NONE
        self._due = np.array(offset.due, np.float64)
        self.earliest = float(self.waiting.times.min(initial=np.inf))  # of those in waiting

    def offset(self) -> SourceOffset:
        return SourceOffset(
            self.position,
            list(self._receipts),
            self.opening_balance,
            self.waiting or None,
            self._due.tolist(),
        )

    def repeats(self, receipts: Sequence[int]) -> NDArray[np.bool_]:
        return np.array([receipt in self._receipts for receipt in receipts], np.bool_)

    def remember(self, receipts: Sequence[int]) -> None:
        self._receipts.update(dict.fromkeys(receipts))
        while len(self._receipts) > REMEMBERED_RECEIPTS:
            self._receipts.popitem(last=False)

    def forget_receipts(self) -> None:
        """So that a forgotten feed's messages may come again. A transfer must not count twice."""
        if self.opening_balance is None:
            self._receipts.clear()

    def rename(self, renamed: Mapping[str, str]) -> None:
        names = [renamed.get(name, name) for name in self.waiting.names]
        self.waiting = joined([replace(self.waiting, names=names)])

    def hold(self, batch: Batch, due: float) -> None:
        """Let usable readings wait until `due` for earlier ones of their feeds."""
        usable = batch[batch.outcomes == Outcome.ACCEPTED]
        self.waiting = joined([self.waiting, usable])
        self._due = np.append(self._due, np.full(len(usable), due))
        self.earliest = float(usable.times.min(initial=self.earliest))

    def release(self, now: float, until: float = -np.inf) -> Batch:
        """The readings that have waited enough, and all earlier ones of their feeds, in order.

        Those dated up to `until` go in any case.
        """
        waiting = self.waiting
        if not waiting:
            return _NONE
        due = (self._due <= now) | (waiting.times <= until)
        due[:-MOST_WAITING] = True
        latest = np.full(len(waiting.names), -np.inf)
        np.maximum.at(latest, waiting.feeds[due], waiting.times[due])
        going = waiting.times <= latest[waiting.feeds]
        self.waiting, self._due = _tidied(waiting[~going]), self._due[~going]
        self.earliest = float(self.waiting.times.min(initial=np.inf))
        return waiting[going][np.argsort(waiting.times[going], kind="stable")]


def _tidied(batch: Batch) -> Batch:
    """Without the names that no row has, which would otherwise pile up."""
    used, feeds = np.unique(batch.feeds, return_inverse=True)
    names = [batch.names[int(feed)] for feed in used.tolist()]
    return replace(batch, names=names, feeds=feeds.astype(np.int32))
