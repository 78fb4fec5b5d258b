"""Several batches as one."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import filterfalse, repeat

import numpy as np

from .readings import LONGEST_FEED_NAME, NO_FEED, Batch


def joined(batches: Iterable[Batch]) -> Batch:
    """All the rows in order, under one list of names. A name that no feed may have is left out."""
    indexes: dict[str, int] = {}

    def columns(batch: Batch) -> tuple[np.ndarray, ...]:
        for name in filterfalse(indexes.__contains__, batch.names):
            if 0 < len(name) <= LONGEST_FEED_NAME:
                indexes[name] = len(indexes)
        numbers = map(indexes.get, batch.names, repeat(NO_FEED))
        feeds = np.array([*numbers, NO_FEED], np.int32)[batch.feeds]
        provenance = (
            np.zeros(len(batch), np.uint16) if batch.provenance is None else batch.provenance
        )
        return feeds, batch.times, batch.values, batch.worded, batch.outcomes, provenance

    parts = [columns(Batch.of([], [], [], [])), *map(columns, batches)]
    return Batch(list(indexes), *map(np.concatenate, zip(*parts, strict=True)))
