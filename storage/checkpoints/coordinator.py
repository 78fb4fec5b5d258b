"""The state folder: recovery at the start, and the order of a checkpoint."""

from __future__ import annotations

import math
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from operator import call
from pathlib import Path

import numpy as np

from ..evictions import EvictionLog
from ..filesystem import FileSystem
from ..frames import StateError
from ..journal.segments import Journal
from ..lock import lock_folder
from ..migrations.foundations import foundations_of, redeclared
from ..shards.held import Shards
from ..shards.placement import LOCAL
from .snapshot import Snapshot
from .store import ENDING, CheckpointStore
from .writer import AtRest, Draft, ShardWriter


class CheckpointCoordinator:
    """A checkpoint goes in this order, so that a crash between any two steps loses nothing:

    1. With the engine at rest, begin a journal segment, and note what has changed in each shard,
       together with its sources' positions.
    2. Write a shard's changed rows and pages, while the engine goes on.
    3. Wait until all that was to be published is published, and sync the log of evictions.
    4. Write the shard's index, with which its checkpoint counts, and delete the pieces it replaces.
    5. Steps 2 to 4 are for each partition, whose journal is Kafka itself. The local shard comes
       last, as feeds may have left it for a partition.
    6. Delete the journal's earlier segments. Only now are offsets committed to the group.
    """

    def __init__(self, folder: Path, shards: Shards, shared: str | None = None) -> None:
        self.folder, self._shards = folder, shards
        self._partitions = FileSystem(shared or str(folder.resolve() / "partitions"))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock, self._locked = lock_folder(folder), folder.stat()
        self.journal = Journal(folder, foundations_of(shards.engine.fleet.settings))
        self.evictions = EvictionLog(folder / "evictions.jsonl")
        shards.engine.retention.listeners.append(self.evictions.append)
        self._snapshot = Snapshot(shards.engine, shards.units, folder)
        self._numbers = count(1)  # of pieces, across shards, so that a feed that moves is unsaved
        self._archives: dict[str, ShardWriter] = {}
        self.identity = secrets.token_hex(5)
        self.heard: float | None = None  # the service's clock at the last checkpoint
        self.mappings: dict[str, str] = {}
        self.saved_at = time.time()

    def recover(self, relearn: bool = False) -> None:
        """Bring the local shard to where it was."""
        remedy = f"Restore {self.folder} from a copy, or move it away to start afresh."
        archive = self._open(
            LOCAL, CheckpointStore(FileSystem(str(self.folder.resolve())), "local", remedy)
        )
        if checkpoint := archive.shelf.read():
            notes, wallets = checkpoint.notes, self._shards.wallets
            self.identity, self.heard, self.mappings = notes.identity, notes.heard, notes.mappings
            self._shards.listened = notes.listened or notes.heard
            self._shards.engine.fleet.outages = np.reshape(notes.outages, (-1, 3))
            wallets.warmed = -math.inf if notes.warmed is None else notes.warmed
            with self.evictions.repeating_from(notes.logged):
                archive.restore(checkpoint, call)
                if wallets.warmed == math.inf:
                    wallets.warmed = self._shards.engine.latest_time
                entries = self.journal.replay(notes.journal, remedy)
                fleet = self._shards.engine.fleet
                for entry in redeclared(entries, fleet, str(self.folder), relearn):
                    self._shards.apply(entry)
            archive.shelf.sweep()  # of what a crash left half written
        elif self.journal.segments():
            raise StateError(f"{archive.shelf.place} is missing. {remedy}")
        else:  # first of all, so that a journal without a checkpoint is always a fault
            self._write(self._draft(journal=0), call, lambda: None)
        self.journal.begin_segment()

    def take_over(self, partition: str, at_rest: AtRest) -> bool:
        """Load a partition, if it has a checkpoint."""
        shelf = self._shelf(partition)
        archive = self._open(partition, shelf)
        try:
            if checkpoint := shelf.read():
                archive.restore(checkpoint, at_rest)
        except Exception:  # half a partition must never be saved
            if partition in self._shards.held:
                at_rest(partial(self._shards.remove, partition))
            raise
        return checkpoint is not None

    def save(
        self,
        at_rest: AtRest = call,
        now: Callable[[], float] | None = None,
        published: Callable[[], None] = lambda: None,
    ) -> None:
        """After an OSError, the old checkpoints stand."""

        def draft() -> dict[str, Draft]:
            self.heard = now() if now else self.heard
            return self._draft(self.journal.begin_segment())

        if not os.path.samestat(self.folder.stat(), self._locked):
            raise OSError(f"{self.folder} was replaced, and another stalewise may be using it")
        published()  # so that nothing is written in vain
        for partition in list(self._shards.held):
            self._archives[partition].check_shelf()
        self._write(at_rest(draft), at_rest, published)
        self.saved_at = time.time()

    def feeds_elsewhere(
        self, sources: Iterable[str], held: list[str]
    ) -> Iterator[tuple[str, list[str]]]:
        """The feeds of these sources' partitions, but for those that are held here."""
        for source in sources:
            for file in self._partitions.names(source):
                partition = f"{source}/{file.removesuffix(ENDING)}"
                if file.endswith(ENDING) and partition not in held:
                    feeds = self._shelf(partition).feeds()
                    yield from [] if feeds is None else [(partition, feeds)]

    def close(self) -> None:
        self.journal.close()
        self.evictions.close()
        self._lock.close()

    def _shelf(self, partition: str) -> CheckpointStore:
        marker = self._partitions.place(partition + ENDING)
        remedy = f"Restore it from a copy, or delete {marker} to read the partition from its start."
        return CheckpointStore(self._partitions, partition, remedy)

    def _open(self, partition: str, shelf: CheckpointStore) -> ShardWriter:
        shelf.claim()
        archive = ShardWriter(partition, shelf, self._shards, self._snapshot, self._numbers)
        self._archives[partition] = archive
        return archive

    def _draft(self, journal: int) -> dict[str, Draft]:
        shards, slots = self._shards, np.arange(len(self._shards.engine.fleet))
        homes, logged, drafts = shards.placement.by_home(slots), self.evictions.size, {}
        for partition in sorted(shards.held, reverse=True):
            if draft := self._archives[partition].draft(homes.get(partition, slots[:0])):
                drafts[partition] = draft
        if LOCAL in drafts:
            notes = drafts[LOCAL].notes
            notes.identity, notes.journal, notes.heard = self.identity, journal, self.heard
            notes.listened, notes.outages = shards.listened, shards.engine.fleet.outages.tolist()
            notes.mappings, notes.logged = dict(self.mappings), logged
            notes.warmed = shards.wallets.warmed
        return drafts

    def _write(
        self, drafts: dict[str, Draft], at_rest: AtRest, published: Callable[[], None]
    ) -> None:
        def before_commit() -> None:
            published()
            self.evictions.sync()

        try:
            for partition, draft in list(drafts.items()):
                self._archives[partition].write(draft, at_rest, before_commit)
                del drafts[partition]
                if partition == LOCAL:
                    self.journal.discard_before(draft.notes.journal)
        finally:
            for partition in drafts:
                at_rest(self._archives[partition].abandon)
            if spool := at_rest(self._snapshot.release):
                with suppress(OSError):
                    spool.close()
