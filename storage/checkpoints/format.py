"""A checkpoint: some feeds' state, and the place in each source up to which it holds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.groups.roster import StoredMember
from ...pipeline.order.buffers import StoredBuffer
from ...pipeline.readings import Batch
from ...pipeline.retention.evicted import RetentionState
from ..frames import Damaged, Parts, StateError, framed_record, read_record
from .schema import SCHEMA, Field

# Rows are migrated by name (see `migrations`), and a new field of the records below needs only a
# default. Any other change to them, to `USE` or to `RetentionState` needs a reader like `format1`.
# Raise this in each release that changes what is stored, so that earlier releases refuse it.
VERSION = 3

_MAGIC = b"stalewise state\n"


class FormatHeader(msgspec.Struct):
    """The same in every format, so that each release can tell what it cannot read."""

    version: int
    names: list[str]  # only format 1 has its feeds here
    layout: list[Field]
    meanings: dict[str, str] | None = None  # of those fields; None in formats 1 and 2


class SourceOffset(msgspec.Struct):
    """How far one source has been read, and what it takes to go on from there."""

    position: str | None = None  # in the source's own terms
    receipts: list[int] = []  # digests of the latest messages, which may be sent again
    opening_balance: float | None = None  # None unless its readings are transfers
    waiting: Batch | None = None  # readings that wait for earlier ones
    due: list[float] = []  # when each stops waiting


class Metadata(msgspec.Struct):
    """The small part of a checkpoint, which is written whole each time."""

    outcomes: dict[str, int]
    offsets: dict[str, SourceOffset] = msgspec.field(name="bookmarks")
    units: dict[str, str] = {}  # of the readings that wait
    evicted: bytes = b""  # the summed Tally of the feeds that were evicted from here
    # The rest is set only in a service's own checkpoint, not in a partition's.
    identity: str = ""
    journal: int = 0  # the first segment that this checkpoint does not cover
    heard: float | None = None
    listened: float | None = None  # the wall clock when the service last ran
    outages: list[tuple[float, float, float]] = []  # see `fleet.downtime`
    mappings: dict[str, str] = {}  # a digest of each source's mapping
    warmed: float | None = None  # the end of the history that was replayed into it
    logged: int = 0  # bytes in the log of evictions


Transfer = tuple[str, float, float]  # the wallet, time and amount


class Coverage(msgspec.Struct, array_like=True, gc=False):
    """Which times a wallet's balance accounts for."""

    last_time: float = -math.inf  # of its transfers
    previous_time: float = -math.inf  # of the one that came last, unless a repeat has come since
    counted_until: float = -math.inf  # the balance began as a value that holds all up to then
    history_until: float = -math.inf  # the last transfer from a replay
    live_since: float = math.inf  # the first from a live source
    forgotten_until: float = -math.inf  # the last that is no longer remembered


class Page(msgspec.Struct):
    """Changes to what is kept by name, and not in a row. None deletes an entry."""

    balances: dict[str, Decimal | None] = {}
    openings: dict[str, tuple[float, float] | None] = {}  # a last time and value
    drops: dict[str, dict[str, int] | None] = {}
    transfer_ids: dict[str, list[tuple[str, str]]] = {}  # by source, to be added
    units: dict[str, str] = {}  # of those balances and openings
    coverage: dict[str, Coverage | None] = {}
    transfers: dict[Transfer, tuple[int, ...] | None] = {}  # the latest, with their marks

    @property
    def sizes(self) -> list[int]:
        kinds = self.balances, self.openings, self.drops, self.coverage, self.transfers
        return list(map(len, (*kinds, *self.transfer_ids.values())))


class StoredRows(NamedTuple):
    """Some feeds, with all that is stored of each."""

    names: list[str]
    table: NDArray[np.uint8]
    uses: NDArray[np.void]  # see `Retention.uses`
    units: dict[str, str]
    buffers: dict[str, StoredBuffer]
    members: dict[str, StoredMember]


class Segment(NamedTuple):
    """A file of rows or a page, which later checkpoints may share."""

    file: str
    size: int  # rows or entries


class RowSegment(NamedTuple):
    """The rows of a segment that still count, and their places in it."""

    rows: StoredRows
    file: Segment | None  # None if they have to be written again
    places: NDArray[np.intp]


@dataclass(slots=True)
class Checkpoint:
    """As it is being read. The large parts come a segment at a time, and only once."""

    metadata: Metadata
    names: list[str]  # in the order of their slots
    pages: Iterable[tuple[Page, Segment | None]]
    row_segments: Iterable[RowSegment]
    retention: tuple[RetentionState, str | None] | None = None  # with its file, unless migrated


def head_parts() -> Parts:
    return [_MAGIC, *framed_record(FormatHeader(VERSION, [], SCHEMA.layout, SCHEMA.meanings))]


def read_head(file: IO[bytes], place: str) -> FormatHeader:
    """Raises Damaged, or StateError for the format of a later release."""
    if file.read(len(_MAGIC)) != _MAGIC:
        raise Damaged("it does not begin as a checkpoint does")
    head = read_record(file, FormatHeader)
    if head.version > VERSION:
        raise StateError(
            f"{place} has state format {head.version}, and this stalewise reads up to {VERSION}. "
            "Upgrade stalewise."
        )
    return head
