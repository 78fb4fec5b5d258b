"""The rows that Spark carries between steps. Each holds a whole table or record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.functions import col

SCHEMA = "kind int, bucket int, position long, payload binary"
_ARROW = pa.schema(
    {"kind": pa.int32(), "bucket": pa.int32(), "position": pa.int64(), "payload": pa.binary()}
)


class Kind(IntEnum):
    PROBLEM = 0  # an InputError's text. Raising it would make Spark retry, and bury it in a trace.
    READINGS = 1
    REPEATED_HOUR = 2  # rows as they came
    SURVEY = 3
    SUMMARY = 4
    FORECASTS = 5
    SCORES = 6
    ALERTS = 7
    STATE = 8


class Packet(NamedTuple):
    kind: Kind
    payload: Any  # bytes, or a buffer
    bucket: int = 0
    position: int = 0  # follows the order of the frame's rows

    def row(self) -> pa.RecordBatch:
        # pyarrow would never free a memoryview that it was given.
        cells = [self.kind.value], [self.bucket], [self.position], [bytes(self.payload)]
        return pa.record_batch(list(cells), schema=_ARROW)


def packets_in(rows: Iterable[pa.RecordBatch]) -> Iterator[Packet]:
    for batch in rows:
        kinds, buckets, positions = (column.to_pylist() for column in batch.columns[:3])
        payloads = (cell.as_buffer() for cell in batch["payload"])
        yield from map(Packet, map(Kind, kinds), payloads, buckets, positions)


def frame_of(session: SparkSession, packets: Iterable[Packet]) -> DataFrame:
    return session.createDataFrame(pa.Table.from_batches(map(Packet.row, packets), _ARROW), SCHEMA)


def is_kind(*kinds: Kind) -> Column:
    return col("kind").isin([kind.value for kind in kinds])


def packed(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def unpacked(payload: Any) -> pa.Table:
    return pa.ipc.open_stream(payload).read_all()


def in_lots(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The tables joined, until each lot has at least so many rows."""
    held, size = [], 0
    for table in tables:
        held.append(table)
        if (size := size + table.num_rows) >= rows:
            yield pa.concat_tables(held)
            held, size = [], 0
    if size:
        yield pa.concat_tables(held)
