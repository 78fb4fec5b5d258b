"""The files that a checkpoint is made of, as bytes."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.groups.roster import StoredMember
from ...pipeline.order.buffers import StoredBuffer
from ...pipeline.retention.evicted import RetentionState
from ...pipeline.retention.usage import USE
from ..frames import Parts, framed, framed_record, read_frame, read_record
from .format import FormatHeader, Metadata, StoredRows, head_parts, read_head

ROWS_AT_ONCE = 4096  # in a segment, which bounds the memory for saving and restoring
PLACE_BITS = 16  # a row's address is its segment's number, and then its place in that segment
PLACES = (1 << PLACE_BITS) - 1

# Units, reorder buffers, members of groups, and the bytes of the table before it was compressed.
# Format 2 has units alone, and its table is as it was in memory.
_Extras: Any = (
    tuple[dict[str, str], dict[str, StoredBuffer], dict[str, StoredMember], int] | dict[str, str]
)
_CODEC = "lz4"  # a young feed's row is mostly zeros and priors, and this is faster than a disk


class Index(msgspec.Struct):
    """The file that is written last, and says which others count."""

    metadata: Metadata = msgspec.field(name="notes")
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
    return [*head_parts(), *framed_record(index)]


def read_index(file: IO[bytes], place: str) -> tuple[FormatHeader, Index]:
    """The head describes every segment of rows that the index names."""
    return read_head(file, place), read_record(file, Index)


def rows_parts(rows: StoredRows) -> Parts:
    extras = rows.units, rows.buffers, rows.members, rows.table.nbytes
    table = pa.compress(rows.table.reshape(-1).data, _CODEC, asbytes=True)
    records = framed_record(rows.names) + framed_record(extras)
    return records + framed(rows.uses.view(np.uint8).data) + framed(table)


def read_rows(file: IO[bytes]) -> StoredRows:
    names, extras = read_record(file, list[str]), read_record(file, _Extras)
    units, buffers, members, size = (extras, {}, {}, 0) if isinstance(extras, dict) else extras
    uses, stored = np.frombuffer(read_frame(file), USE), read_frame(file)
    table = np.frombuffer(pa.decompress(stored, size, _CODEC, True) if size else stored, np.uint8)
    return StoredRows(names, table.reshape(len(names), -1), uses, units, buffers, members)


def retention_parts(state: RetentionState) -> Parts:
    """The table of evicted names is large, so it goes as it is."""
    return [*framed_record(replace(state, usage=b"")), *framed(state.usage)]


def read_retention(file: IO[bytes]) -> RetentionState:
    return replace(read_record(file, RetentionState), usage=read_frame(file))
