"""Which feeds share an engine, and their readings as blocks."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ...connectors.parsing.cells.arrays import from_numpy, to_numpy
from ...pipeline.readings import NO_FEED, Batch, PackedNames
from ...pipeline.settings import Settings

MOST_BUCKETS = 2**16
_ROWS_IN_BLOCK = 1 << 15  # Spark's sort holds a block in memory for each file that it has spilled
_COLUMNS = ("times", "values", "worded", "outcomes")

Key = tuple[str, str]  # "feed" or "group", and its name


class Buckets:
    """A bucket depends on a name and the settings alone, so every executor finds the same one.

    A role stays with its inputs and a group with its members, also through feeds that they share.
    """

    def __init__(self, settings: Settings, count: int) -> None:
        self.settings, self.count = settings, count
        self._joined_to: dict[Key, Key] = {}
        for name, inputs in settings.derived.items():
            keys = {self._key(each) for each in (name, *inputs)}
            self._joined_to |= dict.fromkeys(keys - {min(keys)}, min(keys))

    def of(self, name: str) -> int:
        digest = hashlib.blake2s(self._key(name)[1].encode(errors="replace"), digest_size=8)
        return int.from_bytes(digest.digest()) % self.count

    def blocks(self, batch: Batch) -> Iterator[tuple[int, pa.Table]]:
        """Each bucket's rows, in their order. Those with no feed go to the first."""
        assert isinstance(batch.names, PackedNames)
        homes = np.array([*map(self.of, batch.names), 0], np.uint16)  # the last is for NO_FEED
        of_rows = homes[batch.feeds]
        order, sizes = np.argsort(of_rows, kind="stable"), np.bincount(of_rows)
        for bucket, rows in enumerate(np.split(order, np.cumsum(sizes)[:-1])):
            for first in range(0, len(rows), _ROWS_IN_BLOCK):
                yield bucket, _block(batch[rows[first : first + _ROWS_IN_BLOCK]], batch.names.texts)

    def _key(self, name: str) -> Key:
        group = self.settings.group_of(name) if self.settings.groups else None
        key = ("feed", name) if group is None else ("group", group)
        while key in self._joined_to:
            key = self._joined_to[key]
        return key


def _block(rows: Batch, names: pa.Array) -> pa.Table:
    used = pa.array(rows.feeds, mask=rows.feeds == NO_FEED).dictionary_encode()
    own = names.take(used.dictionary).cast(pa.string())
    columns = {name: from_numpy(getattr(rows, name)) for name in _COLUMNS}
    return pa.table({"feeds": pa.DictionaryArray.from_arrays(used.indices, own), **columns})


def batch_of(blocks: pa.Table) -> Batch:
    blocks = blocks.unify_dictionaries()
    feeds = blocks["feeds"].combine_chunks()
    columns = (to_numpy(blocks[name].combine_chunks()) for name in _COLUMNS)
    return Batch.of(PackedNames(feeds.dictionary), to_numpy(feeds.indices, NO_FEED), *columns)
