"""Kafka's record batches, taken apart into columns in one compiled pass.

In format 2 a record is its length, attributes, time, offset, key, value and headers. Numbers are
zigzag varints, and bytes follow their length, which is -1 for null.
https://kafka.apache.org/documentation/#record
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from kafka.errors import CorruptRecordError
from numpy.typing import NDArray

from ....simd.compiling import entry, kernel

Bytes = NDArray[np.uint8]

SCHEMA_HEADER = b"__value_schema_id"  # where newer clients of a registry may put the id

_SHORTEST_RECORD = 7  # bytes
_SPAN = [("start", np.int64), ("length", np.int64)]
_ROW = np.dtype(
    [("offset", np.int64), ("timestamp", np.int64), ("key", _SPAN), ("value", _SPAN), ("id", _SPAN)]
)


class RecordBatch(NamedTuple):
    content: bytes | memoryview  # its records, uncompressed
    records: int
    base_offset: int
    timestamp: int  # the records' own are relative to it
    stamped_by_broker: bool = False  # and then every record has that one


@dataclass(frozen=True, eq=False)
class Records:
    """Records of one partition, in order. A column's Python objects are made on first use."""

    content: bytes = b""
    rows: NDArray[np.void] = field(default_factory=lambda: np.empty(0, _ROW))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: slice) -> Records:
        return Records(self.content, self.rows[some])

    @property
    def next_offset(self) -> int:
        return int(self.rows["offset"][-1]) + 1

    @cached_property
    def offsets(self) -> list[int]:
        return self.rows["offset"].tolist()

    @cached_property
    def timestamps(self) -> list[int]:
        """Milliseconds, or -1 for none."""
        return self.rows["timestamp"].tolist()

    @cached_property
    def keys(self) -> list[bytes | None]:
        return _cut(self.content, self.rows["key"])

    @cached_property
    def values(self) -> list[bytes | None]:
        return _cut(self.content, self.rows["value"])

    @cached_property
    def schema_ids(self) -> list[bytes | None]:
        """From SCHEMA_HEADER."""
        return _cut(self.content, self.rows["id"])


def joined(parts: Sequence[Records]) -> Records:
    rows = np.concatenate([each.rows.view(np.int64) for each in parts]).view(_ROW)
    starts = np.cumsum([0, *(len(each.content) for each in parts[:-1])])
    shifts = starts.repeat(list(map(len, parts)))
    for name in ("key", "value", "id"):
        rows[name]["start"] += shifts
    return Records(b"".join(each.content for each in parts), rows)


def unpack(batches: Sequence[RecordBatch], since: int = 0) -> Records:
    """Their records from this offset on. Raises CorruptRecordError."""
    content = b"".join(each.content for each in batches)
    heads = np.array([(len(each.content), *each[1:]) for each in batches], np.int64).reshape(-1, 5)
    sizes, counts = heads[:, 0], heads[:, 1]
    rows = np.empty(np.clip(counts, 0, sizes // _SHORTEST_RECORD).sum(), _ROW)
    sound = _find_records(_array(content), heads, _array(SCHEMA_HEADER), rows)
    if sound < len(batches):
        raise CorruptRecordError(f"the batch at offset {batches[sound].base_offset} is malformed")
    return Records(content, rows[np.count_nonzero(np.maximum.accumulate(rows["offset"]) < since) :])


def _array(content: bytes) -> Bytes:
    return np.frombuffer(content, np.uint8)


def _cut(content: bytes, spans: NDArray[np.void]) -> list[bytes | None]:
    starts, lengths = spans["start"], spans["length"]
    if lengths.max(initial=-1) < 0:
        return [None] * len(spans)
    ends = starts + lengths
    return [
        content[start:end] if start <= end else None
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]


@kernel
def _varint(content: Bytes, at: int, end: int) -> tuple[int, int]:
    """The number, and where the next thing starts. After any fault that is past the end."""
    zigzag, shift = np.uint64(0), 0
    while at < end and shift < 64:
        byte = content[at]
        zigzag |= np.uint64(byte & 0x7F) << np.uint64(shift)
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return int(np.int64(zigzag >> np.uint64(1)) ^ -np.int64(zigzag & np.uint64(1))), at
    return 0, end + 1


@kernel
def _span(content: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """The start and the length of some bytes, and where the next thing starts."""
    length, start = _varint(content, at, end)
    if length > end - start:
        return start, -1, end + 1
    return start, max(length, -1), start + max(length, 0)


@kernel
def _is_at(content: Bytes, start: int, length: int, name: Bytes) -> bool:
    same = 0
    while length == len(name) and same < length and content[start + same] == name[same]:
        same += 1
    return same == len(name)


@entry
def _find_records(content: Bytes, heads: NDArray[np.int64], header: Bytes, rows: Any) -> int:
    """Fill a row for each record. Gives the number of batches before the first malformed one."""
    at = found = 0
    for batch in range(len(heads)):
        size, count, base_offset, timestamp, stamped_by_broker = heads[batch]
        end = at + size
        if not 0 <= count <= size // _SHORTEST_RECORD:
            return batch
        for _ in range(count):
            row, found = rows[found], found + 1
            start, _, stop = _span(content, at, end)
            if stop > end:
                return batch
            later, at = _varint(content, start + 1, stop)  # past the attributes, which are unused
            further, at = _varint(content, at, stop)
            row.timestamp = timestamp if stamped_by_broker else timestamp + later
            row.offset = base_offset + further
            row.key.start, row.key.length, at = _span(content, at, stop)
            row.value.start, row.value.length, at = _span(content, at, stop)
            row.id.start, row.id.length = 0, -1
            headers, at = _varint(content, at, stop)
            while headers > 0 and at <= stop:
                name, name_length, at = _span(content, at, stop)
                start, length, at = _span(content, at, stop)
                if _is_at(content, name, name_length, header):
                    row.id.start, row.id.length = start, length
                headers -= 1
            if headers or at != stop:
                return batch
        if at != end:
            return batch
    return len(heads)
