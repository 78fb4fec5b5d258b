"""One shard on its way to its shelf, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...pipeline.fleet.table import Indexes
from ...pipeline.retention.evicted import Remembered
from ..shards.held import Shard, Shards
from ..shards.keyed_state import in_pages
from ..shards.placement import LOCAL, source_of
from .format import Checkpoint, Metadata, Page, RowSegment, Segment, StoredRows
from .manifest import Manifest
from .segments import PLACE_BITS, page_parts, retention_parts, rows_parts
from .snapshot import Claimed, Snapshot
from .store import CheckpointStore

AtRest = Callable[[Callable[[], Any]], Any]  # runs work while the engine does nothing else


@dataclass(slots=True)
class Draft:
    """A shard at one moment, as far as it differs from its last checkpoint."""

    notes: Metadata
    claimed: Claimed
    changes: Page
    retention: Remembered | None
    stock: Manifest  # gains the pieces that are written


class ShardWriter:
    """`draft` is for the engine's thread. The rest borrows it, for a piece at a time."""

    def __init__(
        self,
        partition: str,
        shelf: CheckpointStore,
        shards: Shards,
        snapshot: Snapshot,
        numbers: Iterator[int],
    ) -> None:
        self._partition, self.shelf = partition, shelf
        self._shards, self._snapshot, self._numbers = shards, snapshot, numbers
        self._retention = shards.engine.retention
        self._stock = Manifest()

    def restore(self, checkpoint: Checkpoint, at_rest: AtRest) -> None:
        shard, stock = Shard.of(checkpoint.notes), Manifest(feeds=len(checkpoint.names))
        units, pieces = checkpoint.notes.units, []
        for page, piece in checkpoint.pages:
            shard.books.apply(page)
            units |= page.units
            pieces.append(piece)
        if None not in pieces:
            stock.pages, shard.books.changes = pieces, Page()
            stock.deliveries = shard.deliveries if self._partition != LOCAL else -1
        if checkpoint.retention:
            self._retention.recall(checkpoint.retention[0])
            stock.retention, stock.turnover = checkpoint.retention[1], self._turnover
            checkpoint.retention = None
        at_rest(partial(self._hold, shard, checkpoint.names, units))
        for lot in checkpoint.lots:
            number = next(self._numbers)
            at_rest(partial(self._load, lot, number, checkpoint.place))
            if lot.piece:
                stock.rows[number] = lot.piece
        self._stock = stock
        self._note_saved(checkpoint.notes)

    def check_shelf(self) -> None:
        """A worker that still takes the shard's readings takes its shelf back, with all it has."""
        taking = self._shards.held[self._partition].deliveries != self._stock.deliveries
        if taking and not self.shelf.is_intact():
            self.shelf.claim()
            self._stock = Manifest()

    def draft(self, slots: Indexes) -> Draft | None:
        """Of the shard with these feeds, unless nothing has changed."""
        shard, stock = self._shards.held[self._partition], self._stock
        books, addresses = shard.books, self._snapshot.addresses.values[slots]
        turnover = self._turnover
        figures = len(slots), shard.deliveries, turnover
        same = figures == (stock.feeds, stock.deliveries, stock.turnover)
        if same and books.changes == Page() and stock.holds(addresses).all():
            return None
        kept = stock.worth_keeping(addresses)
        if not stock.pages or stock.has_too_many_pages(len(books)):
            books.changes = None
        pages = list(stock.pages) if books.changes else []
        coming = Manifest(kept, pages, stock.retention, *figures)
        return Draft(
            shard.notes(self._shards.units),
            self._snapshot.claim(slots, addresses, ~coming.holds(addresses)),
            books.take_changes(),
            self._retention.remembered() if turnover != stock.turnover else None,
            coming,
        )

    def write(self, draft: Draft, at_rest: AtRest, before_commit: Callable[[], None]) -> None:
        """After an OSError the last checkpoint stands, and `abandon` is to be called."""
        stock, shelf, added = draft.stock, self.shelf, []
        try:
            if draft.retention:
                added.append(shelf.add("retention", retention_parts(draft.retention)))
                stock.retention, draft.retention = added[-1], None
            for number, rows in self._pieces(draft.claimed, at_rest):
                added.append(shelf.add("rows", rows_parts(rows)))
                stock.rows[number] = Segment(added[-1], len(rows.names))
                del rows  # before the next are drawn
            for page in in_pages(draft.changes, self._shards.units):
                added.append(shelf.add("page", page_parts(page)))
                stock.pages.append(Segment(added[-1], sum(page.sizes)))
            before_commit()
        except OSError:
            with suppress(OSError):  # a full disk needs the room
                shelf.discard(added)
            raise
        shelf.commit(stock.index(draft.notes, draft.claimed.addresses))
        self._stock = stock
        self._note_saved(draft.notes)
        shelf.sweep()

    def abandon(self) -> None:
        """For the engine's thread. The changes to the books went with the draft."""
        self._shards.held[self._partition].books.changes = None

    @property
    def _turnover(self) -> int:
        counts = self._retention.counts
        return counts.evicted + counts.returns if self._partition == LOCAL else 0

    def _pieces(self, claimed: Claimed, at_rest: AtRest) -> Iterator[tuple[int, StoredRows]]:
        while claimed.owed:
            number = next(self._numbers)
            if rows := at_rest(partial(self._snapshot.draw, claimed, number)):
                yield number, rows
                del rows
        yield from self._snapshot.spilled(claimed, self._numbers)

    def _hold(self, shard: Shard, names: list[str], units: dict[str, str]) -> None:
        self._shards.hold(self._partition, shard)
        self._shards.units |= units
        # In their old slots, so that the journal evicts just the feeds that it did before.
        if self._partition == LOCAL and len(names) <= self._retention.budget:
            self._shards.engine.fleet.admit(names)

    def _load(self, lot: RowSegment, number: int, place: str) -> None:
        slots, as_stored = self._shards.load(self._partition, lot.rows, place)
        addresses = (number << PLACE_BITS) + lot.places
        self._snapshot.addresses.values[slots[as_stored]] = addresses[as_stored]
        self._retention.enforce()

    def _note_saved(self, notes: Metadata) -> None:
        if bookmark := notes.bookmarks.get(source_of(self._partition)):
            self._shards.held[self._partition].saved_position = bookmark.position
