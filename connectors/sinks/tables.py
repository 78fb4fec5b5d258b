"""Writing tables of results as CSV, JSON Lines or Parquet."""

from __future__ import annotations

import gzip
import secrets
import shutil
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import pyarrow as pa
import pyarrow.csv

from ...pipeline.readings import InputError
from ..parsing.cells.arrays import compute, to_numpy
from .terminals import terminal_safe

_ROWS_AT_ONCE = 131_072
_OBJECTS_AT_ONCE = 2048  # making them holds up the other threads


class TableWriter:
    """Writes rows in the format that the path's extension names; "-" is standard output.

    The file takes its place only when the `with` block ends without an error, or with
    `until`, only when that ends without one too.
    """

    def __init__(self, path: str, schema: pa.Schema, until: ExitStack | None = None) -> None:
        self._path, self._until = path, until
        self._schema = schema
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        name = self._path.lower()
        if name.endswith((".xlsx", ".xls")):
            raise InputError(f"{self._path}: workbooks are not written. Name a .csv file.")
        with ExitStack() as stack:
            sink = (self._until or stack).enter_context(replacing(self._path))
            stack.callback(sink.flush)
            if name.endswith(".gz"):
                sink = stack.enter_context(gzip.GzipFile("", "wb", 1, sink, mtime=0))
            form = _FORMATS.get(Path(name.removesuffix(".gz")).suffix, _csv)
            self._write = stack.enter_context(form(sink, self._schema))
            self._stack = stack.pop_all()
        return self

    def write(self, table: pa.Table | pa.RecordBatch) -> None:
        """Append rows, which have the columns of the schema."""
        for start in range(0, table.num_rows, _ROWS_AT_ONCE):
            rows = table.slice(start, _ROWS_AT_ONCE)
            columns = [_tidied(rows[field.name].cast(field.type)) for field in self._schema]
            self._write(pa.Table.from_arrays(columns, schema=self._schema))

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)


def refuse_overwrite(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Raise InputError if an output is an input under any name, or two outputs are one file."""
    read = {_identity("/dev/stdin" if path == "-" else path) for path in inputs}
    written = set()
    for path in filter(None, outputs):
        identity = path if path == "-" else _identity(path)
        if identity in read and Path(path).is_file():
            raise InputError(f"{path} is an input, and would be overwritten. Name another output.")
        if identity in written:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        written.add(identity)


def _identity(path: str) -> tuple[int, int] | Path:
    try:
        status = Path(path).stat()
    except OSError:
        return Path(path).resolve()
    return status.st_dev, status.st_ino


@contextmanager
def replacing(path: str) -> Generator[Any]:
    if path == "-":
        sys.stdout.flush()
        yield terminal_safe(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    target = Path(path).resolve()
    in_place = Path(path).exists() and not Path(path).is_file()  # a pipe or a device
    draft = Path(path) if in_place else target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        sink = draft.open("wb")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    try:
        with sink:
            yield terminal_safe(sink)
        if not in_place:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)


def _tidied(column: Any) -> pa.Array:
    """With nulls for NaN, and no more names than rows: every writer goes through all of them."""
    if pa.types.is_dictionary(column.type):
        cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        crowded = len(cells.dictionary) > len(cells)
        return cells.dictionary_decode().dictionary_encode() if crowded else cells
    if not pa.types.is_floating(column.type):
        return column
    gaps = compute.is_nan(column)
    if not compute.any(gaps).as_py():
        return column
    return compute.if_else(gaps, pa.nulls(1, column.type)[0], column)


def _without_formulas(column: pa.ChunkedArray) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run."""
    if pa.types.is_dictionary(column.type):
        encoded = column.combine_chunks()
        return _without_formulas(encoded.dictionary).take(encoded.indices)
    if column.type in (pa.string(), pa.large_string()):
        return compute.replace_substring_regex(column, r"^(\s*[-=+@]|[\t\r])", r"'\1")
    return column


@contextmanager
def _csv(sink: Any, schema: pa.Schema) -> Generator[Callable[[pa.Table], None]]:
    def write(table: pa.Table) -> None:
        safe = pa.Table.from_arrays(list(map(_without_formulas, table.columns)), schema.names)
        pyarrow.csv.write_csv(safe, sink, pyarrow.csv.WriteOptions(include_header=False))

    sink.write(",".join(schema.names).encode() + b"\n")
    yield write


@contextmanager
def _json_lines(sink: Any, schema: pa.Schema) -> Generator[Callable[[pa.Table], None]]:
    encoder, row = msgspec.json.Encoder(), msgspec.defstruct("Row", schema.names, gc=False)

    def write(table: pa.Table) -> None:
        for rows in table.to_batches(_OBJECTS_AT_ONCE):
            sink.write(encoder.encode_lines(map(row, *map(_objects, rows.columns))))

    yield write


def _objects(column: pa.Array) -> list[Any]:
    if pa.types.is_floating(column.type):
        return to_numpy(column).tolist()  # NaN is written as null
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.to_pylist()


@contextmanager
def _parquet(sink: Any, schema: pa.Schema) -> Generator[Callable[[pa.Table], None]]:
    import pyarrow.parquet

    # Forecasts seldom repeat, and looking for repeats would take half of the time.
    texts: Any = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(sink, schema, use_dictionary=texts) as writer:
        yield writer.write_table


_FORMATS = {".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
