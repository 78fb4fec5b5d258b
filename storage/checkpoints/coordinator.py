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

from ...pipeline.engine.recent import RecentChanges
from ...pipeline.engine.recording import RecordingEngine
from ..evictions import EvictionLog
from ..filesystem import FileSystem
from ..frames import StateError
from ..journal.segments import Journal
from ..lock import lock_folder
from ..migrations.learning import learning_settings, redeclared
from ..plots import PlotFile
from ..shards.edits import apply_edit, respell, respelled
from ..shards.held import Shards
from ..shards.placement import LOCAL
from ..silences import Silences
from .snapshot import RowSnapshot
from .store import ENDING, CheckpointStore
from .writer import AtRest, PendingCheckpoint, ShardWriter


class CheckpointCoordinator:
    """A checkpoint goes in this order, so that a crash between any two steps loses nothing:

    1. With the engine at rest, begin a journal segment, and note what has changed in each shard,
       together with its sources' positions.
    2. Write a shard's changed rows and pages, while the engine goes on.
    3. Wait until all that was to be published is published, and sync the log of evictions.
    4. Write the shard's index, which commits its checkpoint, and delete the segments it replaces.
    5. Steps 2 to 4 are for each partition, whose journal is Kafka itself. The local shard comes
       last, as feeds may have left it for a partition, but before any that a renamed feed has left.
    6. Delete the journal's earlier segments. Only now are offsets committed to the group.
    """

    def __init__(self, folder: Path, shards: Shards, shared: str | None = None) -> None:
        self.folder, self._shards = folder, shards
        self._partitions = FileSystem(shared or str(folder.resolve() / "partitions"))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock, self._locked = lock_folder(folder), folder.stat()
        self.journal = Journal(folder, learning_settings(shards.engine.fleet.settings))
        self.evictions = EvictionLog(folder / "evictions.jsonl")
        shards.engine.retention.listeners.append(self.evictions.append)
        self.silences = Silences(FileSystem(shared or str(folder.resolve())))
        self._plots = None
        if isinstance(shards.engine, RecordingEngine):
            self._plots = PlotFile(folder, shards.engine.history)
        self._snapshot = RowSnapshot(shards.engine, shards.units, folder)
        self._numbers = count(1)  # of segments, across shards, as a feed may move between them
        self._writers: dict[str, ShardWriter] = {}
        self.identity = secrets.token_hex(5)
        self.heard: float | None = None  # the service's clock at the last checkpoint
        self.mappings: dict[str, str] = {}
        self.saved_at = time.time()

    def recover(self, relearn: bool = False) -> None:
        """Bring the local shard to where it was."""
        remedy = f"Restore {self.folder} from a copy, or move it away to start afresh."
        writer = self._open(
            LOCAL, CheckpointStore(FileSystem(str(self.folder.resolve())), "local", remedy)
        )
        if checkpoint := writer.store.read():
            metadata, shards = checkpoint.metadata, self._shards
            wallets, fleet = shards.wallets, shards.engine.fleet
            self.identity, self.mappings = metadata.identity, metadata.mappings
            self.heard = metadata.heard
            shards.listened = metadata.listened or metadata.heard
            fleet.outages = np.reshape(metadata.outages, (-1, 3))
            wallets.warmed = -math.inf if metadata.warmed is None else metadata.warmed
            if self._plots:
                self._plots.load()
            with self.evictions.repeating_from(metadata.logged):
                writer.restore(checkpoint, call)
                respell(shards, LOCAL)
                if wallets.warmed == math.inf:
                    wallets.warmed = shards.engine.latest_time
                entries = map(respelled, self.journal.replay(metadata.journal, remedy))
                for entry in redeclared(entries, shards.engine, str(self.folder), relearn):
                    if entry.edit:
                        apply_edit(shards, entry.edit)
                    else:
                        shards.apply(entry)
            writer.store.delete_unused()  # of what a crash left half written
        elif self.journal.segments():
            raise StateError(f"{writer.store.place} is missing. {remedy}")
        else:  # checkpoint first, so that a journal without one always means a loss
            self._write(self._prepare(journal=0), call, lambda: None)
            if self._plots:
                self._plots.write(self._plots.prepare())
        self.journal.begin_segment()

    def take_over(self, partition: str, at_rest: AtRest) -> bool:
        """Load a partition, if it has a checkpoint."""
        store = self._store(partition)
        writer = self._open(partition, store)
        try:
            if checkpoint := store.read():
                writer.restore(checkpoint, at_rest)
                at_rest(partial(respell, self._shards, partition))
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

        def prepare() -> tuple[dict[str, PendingCheckpoint], RecentChanges | None]:
            self.heard = now() if now else self.heard
            prepared = self._prepare(self.journal.begin_segment())
            return prepared, self._plots.prepare() if self._plots else None

        if not os.path.samestat(self.folder.stat(), self._locked):
            raise OSError(f"{self.folder} was replaced, and another stalewise may be using it")
        published()  # so that nothing is written in vain
        for partition in list(self._shards.held):
            self._writers[partition].check_store()
        prepared, plots = at_rest(prepare)
        if self._plots and plots:
            self._plots.write(plots)
        self._write(prepared, at_rest, published)
        self._shards.shrunk.clear()
        self.saved_at = time.time()

    def feeds_elsewhere(
        self, sources: Iterable[str], held: list[str]
    ) -> Iterator[tuple[str, list[str]]]:
        """The feeds of these sources' partitions, but for those that are held here."""
        for source in sources:
            for file in self._partitions.names(source):
                partition = f"{source}/{file.removesuffix(ENDING)}"
                if file.endswith(ENDING) and partition not in held:
                    feeds = self._store(partition).feeds()
                    yield from [] if feeds is None else [(partition, feeds)]

    def close(self) -> None:
        self.journal.close()
        self.evictions.close()
        self._lock.close()

    def _store(self, partition: str) -> CheckpointStore:
        marker = self._partitions.place(partition + ENDING)
        remedy = f"Restore it from a copy, or delete {marker} to read the partition from its start."
        return CheckpointStore(self._partitions, partition, remedy)

    def _open(self, partition: str, store: CheckpointStore) -> ShardWriter:
        store.claim()
        writer = ShardWriter(partition, store, self._shards, self._snapshot, self._numbers)
        self._writers[partition] = writer
        return writer

    def _prepare(self, journal: int) -> dict[str, PendingCheckpoint]:
        shards, slots = self._shards, np.arange(len(self._shards.engine.fleet))
        own, logged, prepared = shards.placement.by_partition(slots), self.evictions.size, {}
        for partition in sorted(shards.held, key=lambda it: (it in shards.shrunk, it == LOCAL)):
            if pending := self._writers[partition].prepare(own.get(partition, slots[:0])):
                prepared[partition] = pending
        if LOCAL in prepared:
            metadata = prepared[LOCAL].metadata
            metadata.identity, metadata.journal, metadata.heard = self.identity, journal, self.heard
            metadata.outages = shards.engine.fleet.outages.tolist()
            metadata.mappings, metadata.logged = dict(self.mappings), logged
            metadata.listened, metadata.warmed = shards.listened, shards.wallets.warmed
        return prepared

    def _write(
        self, prepared: dict[str, PendingCheckpoint], at_rest: AtRest, published: Callable[[], None]
    ) -> None:
        def before_commit() -> None:
            published()
            self.evictions.sync()

        try:
            for partition, pending in list(prepared.items()):
                self._writers[partition].write(pending, at_rest, before_commit)
                del prepared[partition]
                if partition == LOCAL:
                    self.journal.discard_before(pending.metadata.journal)
        finally:
            for partition in prepared:
                at_rest(self._writers[partition].abandon)
            if spool := at_rest(self._snapshot.release):
                with suppress(OSError):
                    spool.close()
