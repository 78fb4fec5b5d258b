"""The files that a checkpoint is made of, as bytes."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import IO, Any

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.order.buffers import StoredBuffer
from ...pipeline.retention.evicted import Remembered
from ...pipeline.retention.ghosts import USE
from ..frames import Parts, framed, packed, read_frame, unpacked
from .format import FormatHeader, Metadata, Page, StoredRows, head_parts, read_head

ROWS_AT_ONCE = 4096  # in a piece: what is held in memory beside the table, on saving or restoring
PLACE_BITS = 16  # a row's address is its piece's number, and then its place in that piece
PLACES = (1 << PLACE_BITS) - 1

# Units and reorder buffers. Format 2 has units alone.
_ByName: Any = tuple[dict[str, str], dict[str, StoredBuffer]] | dict[str, str]


class Index(msgspec.Struct):
    """The file that is written last, and says which others count."""

    notes: Metadata
    rows: list[str]
    order: bytes  # each feed's address, by slot
    pages: list[str]  # in the order in which they apply
    retention: str | None = None

    @property
    def files(self) -> set[str]:
        return {*self.rows, *self.pages, *filter(None, [self.retention])}

    @property
    def addresses(self) -> NDArray[np.int64]:
        return np.cumsum(np.frombuffer(zlib.decompress(self.order), "<i8"))


def order_of(runs: Iterable[NDArray[np.int64]]) -> bytes:
    """Neighbours mostly lie side by side, so their addresses' differences shrink to little."""
    packer, parts, last = zlib.compressobj(1), [], 0
    for run in filter(len, runs):
        parts.append(packer.compress(np.diff(run, prepend=last).astype("<i8", copy=False).data))
        last = run[-1]
    return b"".join([*parts, packer.flush()])


def index_parts(index: Index) -> Parts:
    return [*head_parts(), *framed(packed(index))]


def read_index(file: IO[bytes], place: str) -> tuple[FormatHeader, Index]:
    """The head describes every piece of rows that the index names."""
    return read_head(file, place), unpacked(read_frame(file), Index)


def rows_parts(rows: StoredRows) -> Parts:
    arrays = rows.uses.view(np.uint8).data, rows.table.reshape(-1).data
    records = packed(rows.names), packed((rows.units, rows.buffers))
    return [part for each in (*records, *arrays) for part in framed(each)]


def read_names(file: IO[bytes]) -> list[str]:
    return unpacked(read_frame(file), list[str])


def read_rows(file: IO[bytes]) -> StoredRows:
    names, by_name = read_names(file), unpacked(read_frame(file), _ByName)
    units, buffers = (by_name, {}) if isinstance(by_name, dict) else by_name
    uses, table = np.frombuffer(read_frame(file), USE), np.frombuffer(read_frame(file), np.uint8)
    return StoredRows(names, table.reshape(len(names), -1), uses, units, buffers)


def page_parts(page: Page) -> Parts:
    return framed(packed(page))


def read_page(file: IO[bytes]) -> Page:
    return unpacked(read_frame(file), Page)


def retention_parts(remembered: Remembered) -> Parts:
    """The table of evicted names is large, so it goes as it is."""
    return [*framed(packed(replace(remembered, ghosts=b""))), *framed(remembered.ghosts)]


def read_retention(file: IO[bytes]) -> Remembered:
    return replace(unpacked(read_frame(file), Remembered), ghosts=read_frame(file))
