"""CSV and its relatives, with InfluxDB's annotated tables among them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from ...pipeline.readings import InputError
from ..parsing.cells.zone_names import zone_in_titles
from ..parsing.mapper import FileFacts
from .chunk import Chunk, LocatedError, Table, refuse_sparse, rows_at_once
from .header import ROWS_SEARCHED, Header, find_header
from .influx import influx_chunks, is_influx
from .options import FileOptions
from .ragged import even_out, quoted_cell
from .text import Block, blocks, count_lines

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_BYTES = 1 << 20
_MOST_CELLS_A_BYTE = 8


def read_delimited(head: bytes, source: Iterable[bytes], options: FileOptions) -> Table:
    """The table in `source`, whose first piece is `head`."""
    sample = head[:_SAMPLE_BYTES].decode(errors="replace")
    if is_influx(sample):
        dialect = _Dialect(",")
        chunks = influx_chunks(blocks(source, dialect.whole_rows), dialect.parse)
        return Table("InfluxDB annotated CSV", chunks)
    wanted = max(ROWS_SEARCHED, (options.header_line or 0) + 1)
    found = []
    for delimiter in [options.delimiter] if options.delimiter else _DELIMITERS:
        rows, lines = _first_rows(sample, delimiter, wanted)
        rows_at_once(max(map(len, rows)))
        found.append((find_header(rows, options), delimiter, lines, rows))
    header, delimiter, lines, rows = max(found, key=lambda one: one[0].score)
    if len(header.columns) < 2:
        raise InputError(
            "No table with a time and a value was found. If cells are not separated by commas, "
            "semicolons, tabs or bars, pass --delimiter."
        )
    dialect = _Dialect(delimiter)
    return Table(
        f"CSV with {_DELIMITERS.get(delimiter, repr(delimiter))}",
        _below(header, lines[header.first_data_row], dialect, blocks(source, dialect.whole_rows)),
        header.notes,
        FileFacts(commas_likely=delimiter == ";", zone=zone_in_titles(rows[: header.row or 0])),
    )


def _first_rows(sample: str, delimiter: str, most: int) -> tuple[list[list[str]], list[int]]:
    """Some rows, and the line on which each begins and the next would."""
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], [1]
    with suppress(csv.Error):  # a huge cell ends the sample
        for row in islice(reader, most):
            rows.append(row)
            lines.append(reader.line_num + 1)
    return (rows, lines) if rows else ([[]], [1, 2])


class _Dialect:
    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._mark = mark = re.escape(delimiter).encode()
        stray_quote = rb'(?<=[^%b\n])"' % mark
        self._rows = re.compile(
            rb'(?:(?:[^"\n]++|%b|%b)*+\n)*+' % (quoted_cell(delimiter), stray_quote)
        )

    def whole_rows(self, text: bytes) -> int:
        """How many bytes are complete rows: a line may end inside quotes."""
        found = self._rows.match(text) if b'"' in text else None
        return found.end() if found else text.rfind(b"\n") + 1

    def parse(self, block: Block, columns: list[str]) -> Chunk:
        text, malformed = block.text, None
        if len(columns) > _MOST_CELLS_A_BYTE:
            refuse_sparse(count_lines(text), len(columns), _MOST_CELLS_A_BYTE * len(text))
        if b'"' in text and self._delimiter != " ":  # Arrow sees no quote after a space
            text = re.sub(
                rb'%b +"(?=[^%b"\n])' % (self._mark, self._mark),
                self._delimiter.encode() + b'"',
                text,
            )
        try:
            table = self._split(text, columns)
        except pa.ArrowInvalid:
            text, malformed = even_out(text, self._delimiter, len(columns))
            try:
                table = self._split(text, columns)
            except pa.ArrowInvalid as error:
                raise LocatedError(
                    f"from line {block.line}", 'Quotes (") do not pair up. Remove the stray one.'
                ) from error

        def place(row: int) -> str:
            _, lines = _first_rows(block.text.decode(), self._delimiter, row + 1)
            return f"line {block.line - 1 + lines[min(row, len(lines) - 1)]}"

        cells = {name: table[name].chunk(0) for name in columns}
        return Chunk(cells, place, malformed).without_empty_rows()

    def _split(self, text: bytes, columns: list[str]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=columns
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(columns, pa.string())
            ),
        )


def _below(
    header: Header, line: int, dialect: _Dialect, source: Iterable[Block]
) -> Iterator[Chunk]:
    """The rows from this line on."""
    for block in source:
        if (skipped := line - block.line) > 0:
            block = Block(b"".join(block.text.split(b"\n", skipped)[skipped:]), line)
        if block.text:
            yield dialect.parse(block, header.columns)
