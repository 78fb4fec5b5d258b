"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from ...pipeline.readings import InputError
from ...pipeline.wording import quote
from ..parsing.cells.arrays import compute
from ..parsing.frames import arrow_cells
from .chunk import Chunk, Table, numbered, rows_at_once
from .limits import SizeLimits

_BYTES_AT_ONCE = 1 << 26
_FEWEST_ROWS = 32


def read_parquet(file: IO[bytes], limits: SizeLimits) -> Table:
    limits.remedy = "Export it as CSV, without the columns that are not needed."
    return Table("Parquet", _chunks(file, limits))


def _chunks(file: IO[bytes], limits: SizeLimits) -> Iterator[Chunk]:
    try:
        first = 1
        for table in _tables(file, limits):
            table.validate(full=True)
            yield Chunk(dict(arrow_cells(table)), numbered("row", first))
            first += table.num_rows
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"The Parquet file is damaged or cut short: {quote(str(error))}."
        ) from error


def _tables(file: IO[bytes], limits: SizeLimits) -> Iterator[pa.Table]:
    """The rows, decoded few enough at a time that a long, repeated text cannot fill the memory."""
    from pyarrow.parquet import ParquetFile

    metadata = ParquetFile(file).metadata
    most_rows = rows_at_once(metadata.num_columns)
    groups = [
        list(map(metadata.row_group(group).column, range(metadata.num_columns)))
        for group in range(metadata.num_row_groups)
    ]
    limits.check(
        size=sum(part.total_uncompressed_size for group in groups for part in group),
        cells=sum(part.num_values for group in groups for part in group),
    )
    texts = [at for at, leaf in enumerate(metadata.schema) if leaf.physical_type == "BYTE_ARRAY"]
    listed = [at for at in texts if metadata.schema[at].max_repetition_level]
    source, encoded = (
        ParquetFile(
            file, metadata=metadata, read_dictionary=kept, pre_buffer=False, buffer_size=1 << 20
        )
        for kept in (listed, texts)
    )
    widest = sum(leaf.length for leaf in metadata.schema if leaf.length > 0) + max(
        (_longest_texts(encoded, number, group) for number, group in enumerate(groups)), default=0
    )
    step = min(most_rows, max(_BYTES_AT_ONCE // (widest + 1), _FEWEST_ROWS))
    held, rows, size, total = [], 0, 0, 0
    for batch in source.iter_batches(step, use_threads=False):
        held.append(batch)
        rows, size = rows + batch.num_rows, size + sum(map(_decoded_size, batch.columns))
        limits.check(size=total + size)
        if 2 * rows > most_rows or size > _BYTES_AT_ONCE:
            yield pa.Table.from_batches(held)
            held, rows, size, total = [], 0, 0, total + size
    if held:
        yield pa.Table.from_batches(held)


def _longest_texts(encoded: Any, number: int, group: list[Any]) -> int:
    """A bound on the text that one row of this group can repeat from other rows."""
    longest, paths = 0, []
    for part in group:
        if "DELTA_BYTE_ARRAY" in part.encodings:
            longest += part.total_uncompressed_size
        elif part.physical_type == "BYTE_ARRAY" and part.has_dictionary_page:
            paths.append(part.path_in_schema)
    if not paths:
        return longest
    # The first row brings its whole dictionary.
    first = next(encoded.iter_batches(1, [number], paths, use_threads=False), None)
    columns = list(first.columns) if first else []
    while columns:
        column = columns.pop()
        if pa.types.is_struct(column.type):
            columns += column.flatten()
        elif pa.types.is_dictionary(column.type):
            longest += compute.max(compute.binary_length(column.dictionary)).as_py() or 0
    return longest


def _decoded_size(column: pa.Array) -> int:
    if pa.types.is_struct(column.type):
        return sum(map(_decoded_size, column.flatten()))
    if pa.types.is_dictionary(column.type):
        lengths = compute.binary_length(column.dictionary).take(column.indices)
        return compute.sum(lengths).as_py() or 0
    return 0 if pa.types.is_nested(column.type) else column.nbytes
