"""The rows as they were at one moment, with no copy of the table."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.engine.core import Engine
from ...pipeline.fleet.table import Indexes
from ...pipeline.order.buffers import StoredBuffer
from ...pipeline.readings import picked
from ..shards.keyed_state import units_of
from .format import StoredRows
from .segments import PLACE_BITS, ROWS_AT_ONCE

Addresses = NDArray[np.int64]

UNSAVED = 0


class _Spilled(NamedTuple):
    places: Indexes
    names: list[str]
    units: dict[str, str]
    buffers: dict[str, StoredBuffer]
    position: int  # in the spool


@dataclass(slots=True)
class Claimed:
    """One shard's feeds at the moment of the snapshot. A feed's place is its rank among them."""

    addresses: Addresses  # by place; filled in as the wanted rows are written
    tickets: range  # one for each place
    slots: Indexes  # where the wanted rows were last seen
    owed: int  # wanted rows that are neither drawn nor spilled
    spilled: list[_Spilled] = field(default_factory=list)


class Snapshot:
    """Each feed has the address of its stored row, until that row changes.

    A row that a checkpoint wants has minus its ticket instead, and is drawn from the table a piece
    at a time. If it is about to change first, it is spilled to a file that has no name. So intake
    waits neither for the store nor for more copying than its own feeds need, and memory is flat.

    `spilled` is for the thread that writes, and the rest for the engine's.
    """

    def __init__(self, engine: Engine, units: dict[str, str], folder: Path) -> None:
        self._fleet, self._uses = engine.fleet, engine.retention.uses
        self._units, self._folder, self._buffers = units, folder, engine.reordering.buffers
        self.addresses = self._fleet.column(np.int64, UNSAVED)
        self._claims: list[Claimed] = []
        self._spool: IO[bytes] | None = None
        self._spool_lock = Lock()
        self._failure: OSError | None = None
        self._fleet.before_change = self._before_change

    def claim(self, slots: Indexes, addresses: Addresses, wanted: NDArray[np.bool_]) -> Claimed:
        first = self._claims[-1].tickets.stop if self._claims else 1
        marks, owed = np.flatnonzero(wanted), slots[wanted]
        self.addresses.values[owed] = np.subtract(-first, marks, out=marks)
        self._claims.append(Claimed(addresses, range(first, first + len(slots)), owed, len(owed)))
        return self._claims[-1]

    def draw(self, claimed: Claimed, piece: int) -> StoredRows | None:
        """The next rows to write as the piece with this number."""
        addresses, tickets = self.addresses.values, claimed.tickets
        slots = claimed.slots[:0]
        while claimed.owed and not self._failure and not len(slots):
            if not len(claimed.slots):  # the rest have moved
                claimed.slots = np.flatnonzero(_within(addresses, tickets))
                assert len(claimed.slots), "a row was removed unannounced"
            seen = claimed.slots[: 16 * ROWS_AT_ONCE]
            there = np.flatnonzero(seen < len(addresses))
            there = there[_within(addresses[seen[there]], tickets)][:ROWS_AT_ONCE]
            passed = there[-1] + 1 if len(there) else len(seen)
            slots, claimed.slots = seen[there], claimed.slots[passed:]
        if self._failure:
            raise self._failure
        if not len(slots):
            return None
        places = -addresses[slots] - tickets.start
        addresses[slots] = claimed.addresses[places] = _addresses(piece, len(slots))
        claimed.owed -= len(slots)
        return self._rows(slots)

    def spilled(self, claimed: Claimed, pieces: Iterator[int]) -> Iterator[tuple[int, StoredRows]]:
        """Pieces of the rows that `draw` came too late for, each with its number."""
        while claimed.spilled:
            lots, size = [], 0
            while claimed.spilled and size + len(claimed.spilled[-1].names) <= ROWS_AT_ONCE:
                lots.append(claimed.spilled.pop())
                size += len(lots[-1].names)
            piece, places = next(pieces), np.concatenate([lot.places for lot in lots])
            claimed.addresses[places] = _addresses(piece, size)
            yield piece, self._read_back(lots, size)

    def release(self) -> IO[bytes] | None:
        """The spool is the caller's to close, as deleting a large file takes a while."""
        spool, self._spool = self._spool, None
        self._claims, self._failure = [], None
        np.maximum(self.addresses.values, UNSAVED, out=self.addresses.values)
        return spool

    def _before_change(self, slots: Indexes) -> None:
        addresses = self.addresses.values
        if self._claims and not self._failure:
            wanted = np.unique(slots[addresses[slots] < 0])
            try:
                self._spill(wanted, -addresses[wanted])
            except OSError as error:
                self._failure = error  # the checkpoint fails, and the readings go on
        addresses[slots] = UNSAVED

    def _spill(self, slots: Indexes, tickets: Addresses) -> None:
        owners = np.searchsorted([each.tickets.stop for each in self._claims], tickets, "right")
        for owner in np.unique(owners).tolist():
            claimed, own = self._claims[owner], np.flatnonzero(owners == owner)
            for first in range(0, len(own), ROWS_AT_ONCE // 4):  # small enough to pack well
                some = own[first : first + ROWS_AT_ONCE // 4]
                rows, places = self._rows(slots[some]), tickets[some] - claimed.tickets.start
                by_name = rows.names, rows.units, rows.buffers
                claimed.spilled.append(_Spilled(places, *by_name, self._write(rows)))
            claimed.owed -= len(own)

    def _rows(self, slots: Indexes) -> StoredRows:
        names = picked(self._fleet.names, slots)
        table, uses = self._fleet.table.take(slots, axis=0), self._uses.values.take(slots)
        return StoredRows(
            names, table, uses, units_of(names, self._units), self._buffers.stored(slots)
        )

    def _write(self, rows: StoredRows) -> int:
        with self._spool_lock:
            self._spool = self._spool or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            position = self._spool.seek(0, os.SEEK_END)
            self._spool.writelines([rows.table.data, rows.uses.view(np.uint8).data])
            self._spool.flush()
            return position

    def _read_back(self, lots: list[_Spilled], size: int) -> StoredRows:
        spool, width, use = self._spool, self._fleet.table.shape[1], self._uses.cells.dtype
        assert spool
        rows = StoredRows([], np.empty((size, width), np.uint8), np.empty(size, use), {}, {})
        for lot in lots:
            with self._spool_lock:
                spool.seek(lot.position)
                content = spool.read(len(lot.names) * (width + use.itemsize))
            own, cut = (
                slice(len(rows.names), len(rows.names) + len(lot.names)),
                len(lot.names) * width,
            )
            rows.table[own] = np.frombuffer(content, np.uint8, cut).reshape(-1, width)
            rows.uses[own] = np.frombuffer(content, use, offset=cut)
            rows.names.extend(lot.names)
            rows.units.update(lot.units)
            rows.buffers.update(lot.buffers)
        return rows


def _within(addresses: Addresses, tickets: range) -> NDArray[np.bool_]:
    return (addresses <= -tickets.start) & (addresses > -tickets.stop)


def _addresses(piece: int, size: int) -> Addresses:
    return (piece << PLACE_BITS) + np.arange(size)
