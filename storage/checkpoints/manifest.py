"""The segments that one shard's last checkpoint is made of, and which of them to write again."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..shards.keyed_state import PAGE
from .format import Metadata, Segment
from .segments import PLACE_BITS, PLACES, ROWS_AT_ONCE, Index, order_of
from .snapshot import Addresses

MOST_SMALL = 16  # segments of rows that are under half the full size
MOST_SPARE_PAGES = 64
_RUN = 16 * ROWS_AT_ONCE  # addresses; the allocator would keep what a million at once take


@dataclass(slots=True)
class Manifest:
    rows: dict[int, Segment] = field(default_factory=dict)  # by rising number
    pages: list[Segment] = field(default_factory=list)
    retention: str | None = None
    # The shard's counts at that time, which tell whether anything has changed since.
    feeds: int = 0
    deliveries: int = -1
    turnover: int = 0  # evictions and returns

    def holds(self, addresses: Addresses) -> NDArray[np.bool_]:
        numbers = np.array(list(self.rows), np.int64)
        return np.concatenate([np.isin(run >> PLACE_BITS, numbers) for run in _runs(addresses)])

    def worth_keeping(self, addresses: Addresses) -> dict[int, Segment]:
        """Given the addresses of the shard's feeds. Rows of other segments are to be written again.

        A segment goes once half of it is out of date, so the files take under twice the rows' room,
        and no more is written again than had changed.
        """
        live = np.zeros(len(self.rows), np.intp)
        for run in _runs(addresses):
            live += np.bincount(self._ranks(run[self.holds(run)]), minlength=len(live))
        kept = 2 * live > [segment.size for segment in self.rows.values()]
        small = np.flatnonzero(kept & (2 * live < ROWS_AT_ONCE))
        if len(small) > MOST_SMALL:
            kept[small[np.argsort(live[small])[: MOST_SMALL // 2]]] = False
        return dict(item for item, keep in zip(self.rows.items(), kept, strict=True) if keep)

    def has_too_many_pages(self, entries: int) -> bool:
        stale = sum(page.size for page in self.pages) > 2 * entries + PAGE
        return stale or len(self.pages) > entries // PAGE + MOST_SPARE_PAGES

    def index(self, metadata: Metadata, addresses: Addresses) -> Index:
        order = order_of(self._ranks(run) << PLACE_BITS | run & PLACES for run in _runs(addresses))
        rows, pages = (
            [segment.file for segment in each] for each in (self.rows.values(), self.pages)
        )
        return Index(metadata, rows, order, pages, self.retention)

    def _ranks(self, addresses: Addresses) -> NDArray[np.intp]:
        return np.searchsorted(np.array(list(self.rows), np.int64), addresses >> PLACE_BITS)


def _runs(addresses: Addresses) -> list[Addresses]:
    return np.array_split(addresses, len(addresses) // _RUN + 1)
