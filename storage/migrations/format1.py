"""Checkpoints of release 0.1.0: one file with a head, metadata, and every row in a single frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import IO

import msgspec
import numpy as np

from ...pipeline.retention.usage import USE
from ..checkpoints.format import Checkpoint, Metadata, Page, RowSegment, StoredRows, read_head
from ..checkpoints.segments import ROWS_AT_ONCE
from ..frames import check_frame, read_frame, unpacked
from .rows import Migration


class _Ids(msgspec.Struct):
    transfer_ids: list[tuple[str, str]] = []


class _ByName(msgspec.Struct):
    """The part of its metadata that pages now hold."""

    drops: dict[str, dict[str, int] | None]
    balances: dict[str, Decimal | None]
    offsets: dict[str, _Ids] = msgspec.field(name="bookmarks")


def read_format1(opened: Callable[[], AbstractContextManager[IO[bytes]]], place: str) -> Checkpoint:
    """Nothing is written. The file stands until a checkpoint in today's format is whole."""
    with opened() as file:
        head, content = read_head(file, place), read_frame(file)
        start = check_frame(file)
    names, metadata, old = head.names, unpacked(content, Metadata), unpacked(content, _ByName)
    ids = {source: offset.transfer_ids for source, offset in old.offsets.items()}
    migration = Migration(head, place)

    def row_segments() -> Iterator[RowSegment]:
        with opened() as file:
            if read_head(file, place) != head or read_frame(file) != content:
                raise OSError(f"{place} was replaced while it was being read")
            file.seek(start)
            for first in range(0, len(names), ROWS_AT_ONCE):
                some = names[first : first + ROWS_AT_ONCE]
                cells = np.frombuffer(file.read(len(some) * migration.row_bytes), np.uint8)
                rows = StoredRows(
                    some, cells.reshape(len(some), -1), np.zeros(len(some), USE), {}, {}, {}
                )
                yield migration.segment(RowSegment(rows, None, np.arange(len(some))))

    metadata.warmed = np.inf  # any of its feeds may have come from history
    page = Page(balances=old.balances, drops=old.drops, transfer_ids=ids)
    return Checkpoint(metadata, names, [(page, None)], row_segments())
