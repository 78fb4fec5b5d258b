"""A frame of pandas, or of any library that speaks Arrow, as a batch of readings."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...pipeline.readings import Batch, InputError
from . import Columns, Mapper, Rules, to_column
from .cells.arrays import CellTable, as_text
from .names import unique
from .notes import CellError
from .order import TimeDirection, is_sorted, time_order
from .time_styles import TimeStyle

if TYPE_CHECKING:
    import pandas as pd


class FrameReadings(NamedTuple):
    batch: Batch
    positions: NDArray[np.intp]  # of each reading's row in the frame
    style: TimeStyle


def frame_batch(
    frame: object,
    *,
    time: str | None = None,
    feed: str | None = None,
    value: str | None = None,
    rules: Rules | None = None,
) -> FrameReadings:
    """The frame's readings in time order.

    Columns that are not named are recognised as in a file; the index counts as a column.
    Rows with no usable time come last.
    """
    mapper = Mapper(named_columns(time, feed, value), rules)
    table = _table(frame)
    batch = read_cells(mapper, table)
    style = time_style(mapper, table, batch, rules)
    if is_sorted(batch.times):
        return FrameReadings(batch, np.arange(len(batch)) // mapper.width, style)
    direction = TimeDirection()
    direction.observe(batch)
    order = time_order(batch.times, direction.newest_first)
    return FrameReadings(batch[order], order // mapper.width, style)


def named_columns(time: str | None, feed: str | None, value: str | None) -> Columns:
    time_, feed_, value_ = (() if name is None else (str(name),) for name in (time, feed, value))
    return Columns(time=time_, feed=feed_, value=value_)


def read_cells(mapper: Mapper, table: CellTable) -> Batch:
    try:
        return mapper.read(table)
    except InputError as error:
        row = f", row {error.row}" if isinstance(error, CellError) else ""
        raise InputError(f"The frame{row}: {in_python(str(error))}") from None


def time_style(mapper: Mapper, table: CellTable, batch: Batch, rules: Rules | None) -> TimeStyle:
    """`batch` is what the mapper has just made of the table."""
    columns = mapper.layout.time
    cells = table.get(columns[0]) if len(columns) == 1 else None
    return TimeStyle.of(cells, batch.times[:: mapper.width], rules.zone if rules else None)


def _table(frame: Any) -> CellTable:
    import pandas as pd

    if isinstance(frame, pd.DataFrame | pd.Series):
        return _pandas_cells(frame)
    if hasattr(type(frame), "mapInArrow"):
        raise InputError("Give a Spark frame to stalewise.api.spark.replay.")
    if not hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "collect"):
        frame = frame.collect()  # Polars' LazyFrame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"A {type(frame).__name__} is no frame. Give one of pandas, Polars, Arrow or DuckDB, "
            "or a path or URL."
        )
    try:
        return arrow_cells(pa.RecordBatchReader.from_stream(frame).read_all())
    except pa.ArrowException as error:
        raise InputError(f"The frame cannot be read as a table of columns: {error}") from error


def _pandas_cells(frame: pd.DataFrame | pd.Series) -> dict[str, pa.Array]:
    import pandas as pd

    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    named: list[tuple[object, pd.Series]] = list(frame.items())
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if name is None and isinstance(
            index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex
        ):
            name = "time"
        if name is not None or not pd.api.types.is_numeric_dtype(index):
            named.append(("index" if name is None else name, index.to_series()))
    labels = (
        "/".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in named
    )
    return dict(zip(unique(labels), (_column(cells) for _, cells in named), strict=True))


def arrow_cells(table: pa.Table) -> CellTable:
    """A struct's fields become columns, such as `air.temp`."""
    table = table.flatten()
    labels = (name.replace("__index_level_0__", "index") for name in table.column_names)
    columns = (_plain(column.combine_chunks()) for column in table.columns)
    return dict(zip(unique(labels), columns, strict=True))


def _plain(cells: pa.Array) -> pa.Array:
    """Polars gives views of text, for which few of Arrow's functions are made."""
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return _plain(cells.dictionary).take(cells.indices)
    if pa.types.is_nested(cells.type) or pa.types.is_binary_view(cells.type):
        return as_text(cells)
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells


def _column(cells: pd.Series) -> pa.Array:
    import pandas as pd

    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    if cells.dtype != object:
        try:
            column = pa.array(cells)
            return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        except pa.ArrowException:
            pass  # Arrow has no such type, so each cell speaks for itself
    return to_column(cells.astype(object).where(cells.notna(), None).tolist())


def in_python(message: str) -> str:
    """The message with each flag replaced by the argument that does its job."""
    message = re.sub(r"--(time|feed|value)(?!-)", r"\1=", message).replace("= COLUMN", "=COLUMN")
    for flag, rule in _RULES.items():
        message = message.replace(flag, f"rules=Rules({rule})")
    return message


_RULES = {
    "--day-first": "day_first=True",
    "--month-first": "day_first=False",
    "--decimal-point": 'decimal_mark="."',
    "--decimal-comma": 'decimal_mark=","',
    "--time-format": "time_format=...",
    "--time-unit": "time_unit=...",
    "--zone": "zone=...",
    "--on-word": "on=...",
    "--off-word": "off=...",
}
