"""Which feeds share an engine, and their readings as blocks."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...connectors.parsing.cells.arrays import from_numpy, to_numpy
from ...pipeline.readings import NO_FEED, Batch, PackedNames
from ...pipeline.settings import Settings

MOST_BUCKETS = 2**16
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
        names, name_bounds = self._sorted(homes[:-1])
        numbers = np.full(len(homes), NO_FEED, np.int32)  # of each name, within its bucket
        numbers[names] = np.arange(len(names)) - name_bounds[homes[names]]
        rows, bounds = self._sorted(homes[batch.feeds])
        for bucket in np.flatnonzero(np.diff(bounds)).tolist():
            part = batch[rows[bounds[bucket] : bounds[bucket + 1]]]
            own = from_numpy(names[name_bounds[bucket] : name_bounds[bucket + 1]])
            indexes = pa.array(numbers[part.feeds], mask=part.feeds == NO_FEED)
            texts = batch.names.texts.take(own).cast(pa.string())
            columns = {name: from_numpy(getattr(part, name)) for name in _COLUMNS}
            yield (
                bucket,
                pa.table({"feeds": pa.DictionaryArray.from_arrays(indexes, texts)} | columns),
            )

    def _sorted(self, homes: NDArray[np.uint16]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The places in order of their bucket, and where each bucket begins."""
        sizes = np.bincount(homes, minlength=self.count)
        return np.argsort(homes, kind="stable"), np.r_[0, np.cumsum(sizes)]

    def _key(self, name: str) -> Key:
        group = self.settings.group_of(name) if self.settings.groups else None
        key = ("feed", name) if group is None else ("group", group)
        while key in self._joined_to:
            key = self._joined_to[key]
        return key


def batch_of(blocks: pa.Table) -> Batch:
    blocks = blocks.unify_dictionaries()
    feeds = blocks["feeds"].combine_chunks()
    columns = (to_numpy(blocks[name].combine_chunks()) for name in _COLUMNS)
    return Batch.of(PackedNames(feeds.dictionary), to_numpy(feeds.indices, NO_FEED), *columns)
