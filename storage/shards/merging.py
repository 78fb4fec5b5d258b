"""One time order for a source whose feeds are spread over its partitions, as unkeyed ones are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ...pipeline.readings import Batch, joined, picked
from .backlog import Backlog
from .placement import source_of

MOST_MERGED = 500_000  # readings of a source that wait for its other partitions


class Merging:
    """A source's readings wait while other partitions have a backlog that may hold earlier ones.

    With keys they wait only until each such partition has shown that its feeds are its own.
    """

    def __init__(self) -> None:
        self.behind: set[str] = set()  # the sources whose readings wait
        self._spread: set[str] = set()
        self._heard: set[str] = set()  # partitions

    def begin(self, partition: str) -> None:
        """What a stored partition has in waiting stays there until its backlog is known."""
        self.behind.add(source_of(partition))
        self._heard.discard(partition)

    def note(
        self, partition: str, batch: Batch, backlog: Backlog, waiting: Sequence[Batch], split: bool
    ) -> bool:
        """Whether this delivery is to wait. `split` says that some feed has two partitions."""
        source = source_of(partition)
        first = bool(batch) and partition not in self._heard
        if first:
            self._heard.add(partition)
        if split or not backlog.keyed or (first and _shared([*waiting, batch])):
            self._spread.add(source)
        others = {f"{source}/{each}" for each in backlog.partitions}
        if not waiting:  # a partition is in order with itself
            others.discard(partition)
        if others if source in self._spread else others - self._heard:
            self.behind.add(source)
        else:
            self.behind.discard(source)
        return source in self.behind


def earlier_half(waiting: Sequence[Batch]) -> float:
    """The time up to which readings stop waiting, as there are too many. Or else -inf."""
    if sum(map(len, waiting)) <= MOST_MERGED:
        return -np.inf
    return float(np.median(np.concatenate([batch.times for batch in waiting])))


def merged(parts: Mapping[str, Batch]) -> Iterator[tuple[str, Batch]]:
    """Each partition's own feeds, and then all the others' readings under the first of theirs."""
    shared = _shared(parts.values()) if len(parts) > 1 else None
    if not shared:
        yield from parts.items()
        return
    common: dict[str, Batch] = {}
    for partition, batch in parts.items():
        rows = np.array([name in shared for name in batch.names])[batch.feeds]
        if not rows.all():
            yield partition, batch[~rows]
        if rows.any():
            common[partition] = batch[rows]
    whole = joined(common.values())
    yield min(common), whole[np.argsort(whole.times, kind="stable")]


def _shared(batches: Iterable[Batch]) -> set[str]:
    """The feeds that are in more than one."""
    counts = Counter[str]()
    for batch in batches:
        counts.update(picked(batch.names, np.unique(batch.feeds[batch.feeds >= 0])))
    return {name for name, count in counts.items() if count > 1}
