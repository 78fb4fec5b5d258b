"""The rows as they were at one moment, with no copy of the table."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedRandom
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.engine.core import Engine
from ...pipeline.fleet.table import Indexes
from ...pipeline.readings import picked
from ...pipeline.retention.usage import USE
from ..shards.keyed_state import units_of
from .format import StoredRows
from .segments import PLACE_BITS, ROWS_AT_ONCE

Addresses = NDArray[np.int64]

UNSAVED = 0


class _Spilled(NamedTuple):
    places: Indexes
    rows: StoredRows  # without their arrays, which are in the spool
    position: int


@dataclass(slots=True)
class ShardSnapshot:
    """One shard's feeds at the moment of the snapshot. A feed's place is its rank among them."""

    addresses: Addresses  # by place; filled in as the wanted rows are written
    tickets: range  # one for each place
    slots: Indexes  # where the wanted rows were last seen
    remaining: int  # wanted rows that are neither taken nor spilled
    spilled: list[_Spilled] = field(default_factory=list)


class RowSnapshot:
    """Each feed has the address of its stored row, until that row changes.

    A row that a checkpoint wants has minus its ticket instead, and is copied on write: if it is
    about to change before `take` reaches it, it is spilled to a temporary file. So intake never
    waits for the store, and memory stays flat.

    `spilled` is for the thread that writes, and the rest for the engine's.
    """

    def __init__(self, engine: Engine, units: dict[str, str], folder: Path) -> None:
        self._fleet, self._uses = engine.fleet, engine.retention.uses
        self._units, self._folder, self._buffers = units, folder, engine.reordering.buffers
        self._roster = engine.groups.roster
        self.addresses = self._fleet.column(np.int64, UNSAVED)
        self._shards: list[ShardSnapshot] = []
        self._spool: BufferedRandom | None = None
        self._spool_lock = Lock()
        self._failure: OSError | None = None
        self._fleet.before_change = self._before_change

    def freeze(
        self, slots: Indexes, addresses: Addresses, wanted: NDArray[np.bool_]
    ) -> ShardSnapshot:
        first = self._shards[-1].tickets.stop if self._shards else 1
        marks, due = np.flatnonzero(wanted), slots[wanted]
        self.addresses.values[due] = np.subtract(-first, marks, out=marks)
        self._shards.append(
            ShardSnapshot(addresses, range(first, first + len(slots)), due, len(due))
        )
        return self._shards[-1]

    def take(self, frozen: ShardSnapshot, number: int) -> StoredRows | None:
        """The next rows to write as the segment with this number."""
        addresses, tickets = self.addresses.values, frozen.tickets
        slots = frozen.slots[:0]
        while frozen.remaining and not self._failure and not len(slots):
            if not len(frozen.slots):  # the rest have moved
                frozen.slots = np.flatnonzero(_within(addresses, tickets))
                assert len(frozen.slots), "a row was removed unannounced"
            seen = frozen.slots[: 16 * ROWS_AT_ONCE]
            there = np.flatnonzero(seen < len(addresses))
            there = there[_within(addresses[seen[there]], tickets)][:ROWS_AT_ONCE]
            passed = there[-1] + 1 if len(there) else len(seen)
            slots, frozen.slots = seen[there], frozen.slots[passed:]
        if self._failure:
            raise self._failure
        if not len(slots):
            return None
        places = -addresses[slots] - tickets.start
        addresses[slots] = frozen.addresses[places] = _addresses(number, len(slots))
        frozen.remaining -= len(slots)
        return self._rows(slots)

    def spilled(
        self, frozen: ShardSnapshot, numbers: Iterator[int]
    ) -> Iterator[tuple[int, StoredRows]]:
        """Segments of the rows that `take` came too late for, each with its number."""
        while frozen.spilled:
            spills, size = [], 0
            while frozen.spilled and size + len(frozen.spilled[-1].places) <= ROWS_AT_ONCE:
                spills.append(frozen.spilled.pop())
                size += len(spills[-1].places)
            number, places = next(numbers), np.concatenate([spill.places for spill in spills])
            frozen.addresses[places] = _addresses(number, size)
            yield number, self._read_back(spills, size)

    def release(self) -> BufferedRandom | None:
        """The spool is the caller's to close, as deleting a large file takes a while."""
        spool, self._spool = self._spool, None
        self._shards, self._failure = [], None
        np.maximum(self.addresses.values, UNSAVED, out=self.addresses.values)
        return spool

    def _before_change(self, slots: Indexes) -> None:
        addresses = self.addresses.values
        if self._shards and not self._failure:
            wanted = np.unique(slots[addresses[slots] < 0])
            try:
                self._spill(wanted, -addresses[wanted])
            except OSError as error:
                self._failure = error  # the checkpoint fails, and the readings go on
        addresses[slots] = UNSAVED

    def _spill(self, slots: Indexes, tickets: Addresses) -> None:
        owners = np.searchsorted([each.tickets.stop for each in self._shards], tickets, "right")
        for owner in np.unique(owners).tolist():
            frozen, own = self._shards[owner], np.flatnonzero(owners == owner)
            for first in range(0, len(own), ROWS_AT_ONCE // 4):  # small enough to pack well
                some = own[first : first + ROWS_AT_ONCE // 4]
                frozen.spilled.append(
                    self._write(slots[some], tickets[some] - frozen.tickets.start)
                )
            frozen.remaining -= len(own)

    def _rows(self, slots: Indexes) -> StoredRows:
        names = picked(self._fleet.names, slots)
        table, uses = self._fleet.table.take(slots, axis=0), self._uses.values.take(slots)
        buffers, members = self._buffers.stored(slots), self._roster.stored(slots)
        return StoredRows(names, table, uses, units_of(names, self._units), buffers, members)

    def _write(self, slots: Indexes, places: Indexes) -> _Spilled:
        rows = self._rows(slots)
        with self._spool_lock:
            self._spool = self._spool or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            position = self._spool.seek(0, os.SEEK_END)
            self._spool.writelines([rows.table.data, rows.uses.view(np.uint8).data])
            self._spool.flush()
        empty = rows._replace(table=rows.table[:0].copy(), uses=rows.uses[:0].copy())
        return _Spilled(places, empty, position)

    def _read_back(self, spills: list[_Spilled], size: int) -> StoredRows:
        assert self._spool
        width = self._fleet.table.shape[1]
        whole = StoredRows([], np.empty((size, width), np.uint8), np.empty(size, USE), {}, {}, {})
        for places, rows, position in spills:
            own = slice(len(whole.names), len(whole.names) + len(places))
            with self._spool_lock:
                self._spool.seek(position)
                self._spool.readinto(whole.table[own].data)
                self._spool.readinto(whole.uses[own].view(np.uint8).data)
            whole.names.extend(rows.names)
            whole.units.update(rows.units)
            whole.buffers.update(rows.buffers)
            whole.members.update(rows.members)
        return whole


def _within(addresses: Addresses, tickets: range) -> NDArray[np.bool_]:
    return (addresses <= -tickets.start) & (addresses > -tickets.stop)


def _addresses(number: int, size: int) -> Addresses:
    return (number << PLACE_BITS) + np.arange(size)
