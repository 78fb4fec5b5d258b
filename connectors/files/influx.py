"""InfluxDB's annotated CSV: the tables of a Flux query, each under its own annotations."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from ...pipeline.wording import quote
from ..parsing.cells.arrays import compute, from_texts
from ..parsing.names import INFLUX_YIELD, unique
from .chunk import Chunk, LocatedError, rows_at_once
from .text import Block, count_lines

_START = re.compile(r"\s*(?:#.*\n)*,?(?:result,table,|error,reference\n)")
_HEADING = re.compile(rb"\n(#[^\n]*|,?result,table,[^\n]*|,?error,reference(?:\n[^\n]*)?)")
_LONGEST_HEADING = 100_000


def is_influx(sample: str) -> bool:
    return _START.match(sample[:10_000]) is not None


def influx_chunks(
    source: Iterable[Block], parse: Callable[[Block, list[str]], Chunk]
) -> Iterator[Chunk]:
    """The rows of all tables. Where the query yields several results, rows name theirs."""
    columns: list[str] = []
    defaults: list[str] = []
    announced: list[str] = []
    results: set[str] = set()
    plain = ""  # a result that was passed on before any other showed, and so without its name
    for block in source:
        chunks, line = [], block.line
        for number, part in enumerate(_HEADING.split(b"\n" + block.text)):
            if number % 2:
                heading = part[:_LONGEST_HEADING].partition(b"\n")[0].decode(errors="replace")
                cells = next(csv.reader([heading]))
                if cells[0] == "#default":
                    announced = ["", *cells[1:]]
                elif cells in (["error", "reference"], ["", "error", "reference"]):
                    raise _failure(part, line)
                elif not cells[0].startswith("#"):
                    columns, defaults, announced = unique(cells), announced, []
                    rows_at_once(len(columns))
                line += 1
            elif columns and part.strip():
                chunk = parse(Block(part[1:].rstrip(b"\n") + b"\n", line), columns)
                chunks.append(_with_defaults(chunk, dict(zip(columns, defaults, strict=False))))
                results.update(chunks[-1].columns["result"].unique()[:3].to_pylist())
            line += count_lines(part)
        results.discard("")
        if len(results) < 2:
            plain = min(results, default="")
            yield from chunks
            continue
        for chunk in chunks:
            named = _replaced(chunk.columns["result"], plain, "")
            yield replace(chunk, columns=chunk.columns | {INFLUX_YIELD: named})


def _with_defaults(chunk: Chunk, defaults: dict[str, str]) -> Chunk:
    """An empty cell stands for its column's default."""
    columns = dict(chunk.columns)
    for name, default in defaults.items():
        if default:
            columns[name] = _replaced(columns[name], "", default)
    return replace(chunk, columns=columns)


def _replaced(cells: pa.Array, old: str, new: str) -> pa.Array:
    sought, filler = from_texts([old, new])
    return compute.if_else(compute.equal(cells, sought), filler, cells)


def _failure(table: bytes, line: int) -> LocatedError:
    """InfluxDB has sent its status by the time a query fails, so it ends with a table of errors."""
    cause = table.partition(b"\n")[2].decode().rpartition(",")[0].strip(',"')
    return LocatedError(
        f"line {line}",
        f"InfluxDB ended this result with the error {quote(cause, 300)}, so readings are missing. "
        "Run the query again, or delete the error's lines to read the part that came.",
    )
