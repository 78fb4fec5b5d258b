"""Writing one shard's incremental checkpoints, and restoring from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...pipeline.fleet.table import Indexes
from ...pipeline.retention.evicted import RetentionState
from ..frames import framed_record
from ..shards.held import Shard, Shards
from ..shards.keyed_state import in_pages
from ..shards.placement import LOCAL, source_of
from .format import Checkpoint, Metadata, Page, RowSegment, Segment, StoredRows
from .manifest import Manifest
from .segments import PLACE_BITS, retention_parts, rows_parts
from .snapshot import RowSnapshot, ShardSnapshot
from .store import CheckpointStore

AtRest = Callable[[Callable[[], Any]], Any]  # runs work on the engine's thread


@dataclass(slots=True)
class PendingCheckpoint:
    """A shard at one moment, as far as it differs from its last checkpoint."""

    metadata: Metadata
    frozen: ShardSnapshot
    changes: Page
    retention: RetentionState | None
    manifest: Manifest  # gains the segments that are written


class ShardWriter:
    """`prepare` is for the engine's thread. The rest calls on it once for each segment."""

    def __init__(
        self,
        partition: str,
        store: CheckpointStore,
        shards: Shards,
        snapshot: RowSnapshot,
        numbers: Iterator[int],
    ) -> None:
        self._partition, self.store = partition, store
        self._shards, self._snapshot, self._numbers = shards, snapshot, numbers
        self._retention = shards.engine.retention
        self._manifest = Manifest()

    def restore(self, checkpoint: Checkpoint, at_rest: AtRest) -> None:
        shard, manifest = Shard.of(checkpoint.metadata), Manifest(feeds=len(checkpoint.names))
        units, pages = checkpoint.metadata.units, []
        for page, segment in checkpoint.pages:
            shard.keyed.apply(page)
            units |= page.units
            pages.append(segment)
        if None not in pages:
            manifest.pages, shard.keyed.changes = pages, Page()
            manifest.deliveries = shard.deliveries if self._partition != LOCAL else -1
        if checkpoint.retention:
            self._retention.restore(checkpoint.retention[0])
            if checkpoint.retention[1]:
                manifest.retention, manifest.turnover = checkpoint.retention[1], self._turnover
            checkpoint.retention = None
        at_rest(partial(self._hold, shard, checkpoint.names, units))
        for segment in checkpoint.row_segments:
            number = next(self._numbers)
            at_rest(partial(self._load, segment, number))
            if segment.file:
                manifest.rows[number] = segment.file
        self._manifest = manifest
        self._note_saved(checkpoint.metadata)

    def check_store(self) -> None:
        """If another worker has claimed a shard that is still read here, claim it back."""
        taking = self._shards.held[self._partition].deliveries != self._manifest.deliveries
        if taking and not self.store.is_intact():
            self.store.claim()
            self._manifest = Manifest()

    def prepare(self, slots: Indexes) -> PendingCheckpoint | None:
        """Of the shard with these feeds, unless nothing has changed."""
        shard, manifest = self._shards.held[self._partition], self._manifest
        keyed, addresses = shard.keyed, self._snapshot.addresses.values[slots]
        turnover = self._turnover
        figures = len(slots), shard.deliveries, turnover
        same = figures == (manifest.feeds, manifest.deliveries, manifest.turnover)
        if same and keyed.changes == Page() and manifest.holds(addresses).all():
            return None
        kept = manifest.worth_keeping(addresses)
        if not manifest.pages or manifest.has_too_many_pages(len(keyed)):
            keyed.changes = None
        pages = list(manifest.pages) if keyed.changes else []
        upcoming = Manifest(kept, pages, manifest.retention, *figures)
        return PendingCheckpoint(
            shard.metadata(self._shards.units),
            self._snapshot.freeze(slots, addresses, ~upcoming.holds(addresses)),
            keyed.take_changes(),
            self._retention.snapshot() if turnover != manifest.turnover else None,
            upcoming,
        )

    def write(
        self, pending: PendingCheckpoint, at_rest: AtRest, before_commit: Callable[[], None]
    ) -> None:
        """After an OSError the last checkpoint stands, and `abandon` is to be called."""
        manifest, store, added = pending.manifest, self.store, []
        try:
            if pending.retention:
                added.append(store.add("retention", retention_parts(pending.retention)))
                manifest.retention, pending.retention = added[-1], None
            for number, rows in self._segments(pending.frozen, at_rest):
                added.append(store.add("rows", rows_parts(rows)))
                manifest.rows[number] = Segment(added[-1], len(rows.names))
                del rows  # before the next are taken
            for page in in_pages(pending.changes, self._shards.units):
                added.append(store.add("page", framed_record(page)))
                manifest.pages.append(Segment(added[-1], sum(page.sizes)))
            before_commit()
        except OSError:
            with suppress(OSError):  # a full disk needs the room
                store.discard(added)
            raise
        store.commit(manifest.index(pending.metadata, pending.frozen.addresses))
        self._manifest = manifest
        self._note_saved(pending.metadata)
        store.delete_unused()

    def abandon(self) -> None:
        """For the engine's thread. The failed checkpoint took the keyed state's changes."""
        self._shards.held[self._partition].keyed.changes = None

    @property
    def _turnover(self) -> int:
        counts = self._retention.counts
        return counts.evicted + counts.returns if self._partition == LOCAL else 0

    def _segments(self, frozen: ShardSnapshot, at_rest: AtRest) -> Iterator[tuple[int, StoredRows]]:
        while frozen.remaining:
            number = next(self._numbers)
            if rows := at_rest(partial(self._snapshot.take, frozen, number)):
                yield number, rows
                del rows
        yield from self._snapshot.spilled(frozen, self._numbers)

    def _hold(self, shard: Shard, names: list[str], units: dict[str, str]) -> None:
        self._shards.hold(self._partition, shard)
        self._shards.units |= units
        # In their old slots, so that the journal evicts just the feeds that it did before.
        if self._partition == LOCAL and len(names) <= self._retention.budget:
            self._shards.engine.fleet.admit(names)

    def _load(self, segment: RowSegment, number: int) -> None:
        slots, as_stored = self._shards.load(self._partition, segment.rows, self.store.place)
        addresses = (number << PLACE_BITS) + segment.places
        self._snapshot.addresses.values[slots[as_stored]] = addresses[as_stored]
        self._retention.enforce()

    def _note_saved(self, metadata: Metadata) -> None:
        if offset := metadata.offsets.get(source_of(self._partition)):
            self._shards.held[self._partition].saved_position = offset.position
