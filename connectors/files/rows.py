"""Rows and records of Python objects as chunks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from ..parsing.cells.arrays import try_cast
from ..parsing.cells.records import flatten_all, to_column, to_columns
from ..parsing.cells.zone_names import zone_in_titles
from .chunk import Chunk, Table, numbered, refuse_sparse, rows_at_once
from .header import ROWS_SEARCHED, find_header
from .nesting import unnested
from .options import FileOptions

_MOST_CELLS_A_FIELD = 200


def table_of_rows(description: str, rows: Iterator[Sequence[Any]], options: FileOptions) -> Table:
    """The table in rows of cells, whose header is found as in a text file."""
    first = list(islice(rows, max(ROWS_SEARCHED, (options.header_line or 0) + 1))) or [()]
    widest = max(map(len, first))
    rows_at_once(widest)
    padded = [as_texts(row) + [""] * (widest - len(row)) for row in first]
    header = find_header(padded, options)

    def chunks() -> Iterator[Chunk]:
        rest, number = chain(first[header.first_data_row :], rows), header.first_data_row + 1
        while cells := _end_to_end(islice(rest, rows_at_once(widest)), widest):
            columns = {name: _column(cells[at::widest]) for at, name in enumerate(header.columns)}
            yield Chunk(columns, numbered("row", number)).without_empty_rows()
            number += len(cells) // widest

    zone = zone_in_titles(padded[: header.row or 0])
    return Table(description, chunks() if widest else (), header.notes).knowing(zone=zone)


def _end_to_end(rows: Iterator[Sequence[Any]], width: int) -> list[Any]:
    """So many cells of each row. Keeping the rows themselves would busy the garbage collector."""
    cells: list[Any] = []
    for row in rows:
        cells += row if len(row) == width else islice(chain(row, repeat(None)), width)
    return cells


def _column(cells: Sequence[Any]) -> pa.Array:
    """A workbook has only floats, and a long whole one may be an id."""
    column = to_column(cells)
    return (pa.types.is_floating(column.type) and try_cast(column, pa.int64())) or column


def as_texts(row: Sequence[Any]) -> list[str]:
    """The row as a person would see it."""
    return ["" if cell is None or isinstance(cell, list | dict) else _shown(cell) for cell in row]


def _shown(cell: Any) -> str:
    return str(int(cell) if type(cell) is float and cell.is_integer() else cell)


def chunks_of_records(
    records: Sequence[Any], place: Callable[[int], str], fields: dict[str, Any]
) -> Iterator[Chunk]:
    """Objects as rows. Anything else is malformed. `fields` gathers the names seen so far."""
    flat = flatten_all([record if type(record) is dict else {} for record in records])
    if list in set(map(type, chain.from_iterable(map(dict.values, flat)))):
        groups = list(map(unnested, flat))
        flat, of_record = list(chain.from_iterable(groups)), place
        origins = np.arange(len(groups)).repeat(list(map(len, groups)))
        place = lambda row: of_record(origins.item(row))  # noqa: E731
    found = dict.fromkeys(chain.from_iterable(flat))
    rows_at_once(len(found))
    sizes = np.fromiter(map(len, flat), np.intp, len(flat))
    refuse_sparse(len(flat), len(found), most_cells := _MOST_CELLS_A_FIELD * int(sizes.sum()))
    for name in found.keys() & {name.rpartition(".")[0] for name in found | fields}:
        if all(record.get(name) is None for record in flat):  # a null in the place of an object
            del found[name]
    fields.update(found)
    step = rows_at_once(len(fields))
    refuse_sparse(len(flat), len(fields), most_cells)
    for start in range(0, len(flat), step):
        some = slice(start, start + step)
        yield Chunk(
            to_columns(flat[some], list(fields)),
            lambda row, start=start: place(start + row),
            sizes[some] == 0,
        )
