"""A pandas DataFrame as a batch of readings."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...pipeline.readings import Batch, InputError
from . import Columns, Mapper, Rules, to_column
from .names import unique
from .notes import CellError
from .order import TimeDirection, is_sorted, time_order

if TYPE_CHECKING:
    import pandas as pd


def frame_batch(
    frame: pd.DataFrame | pd.Series,
    *,
    time: str | None = None,
    feed: str | None = None,
    value: str | None = None,
    rules: Rules | None = None,
) -> tuple[Batch, NDArray[np.intp]]:
    """The frame's readings in time order, and for each the position of its row in the frame.

    Columns that are not named are recognised as in a file; the index counts as a column.
    Rows with no usable time come last.
    """
    time_, feed_, value_ = (() if name is None else (str(name),) for name in (time, feed, value))
    mapper = Mapper(Columns(time=time_, feed=feed_, value=value_), rules)
    try:
        batch = mapper.read(_table(frame))
    except InputError as error:
        row = f", row {error.row}" if isinstance(error, CellError) else ""
        raise InputError(f"The frame{row}: {_in_python(str(error))}") from None
    if is_sorted(batch.times):
        return batch, np.arange(len(batch)) // mapper.width
    direction = TimeDirection()
    direction.observe(batch)
    order = time_order(batch.times, direction.newest_first)
    return batch[order], order // mapper.width


def _table(frame: pd.DataFrame | pd.Series) -> dict[str, pa.Array]:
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


def _in_python(message: str) -> str:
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
