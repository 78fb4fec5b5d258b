"""From the rows of a Spark frame to blocks of readings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.functions import col, monotonically_increasing_id, year

from ...connectors.parsing import Columns, Mapper, Rules
from ...connectors.parsing.cells.arrays import CellTable
from ...connectors.parsing.frames import arrow_cells, in_python, time_style
from ...connectors.parsing.order import TimeDirection
from ...connectors.parsing.time_styles import TimeStyle
from ...pipeline.readings import Batch, InputError
from .buckets import Buckets
from .packets import Kind, Packet, in_lots, packed

_SAMPLE_ROWS, _TOP_ROWS, _STRIDE = 5000, 1000, 97
_CELLS_AT_ONCE = 1 << 21
_PARTITION = 1 << 33  # Spark's ids of rows begin at this times their partition's number


class Survey(msgspec.Struct):
    """What the driver must know of a partition."""

    first: float | None = None
    last: float | None = None
    units: dict[str, str] = {}  # the one that each feed's values were converted to


@dataclass(frozen=True)
class Splitter:
    """Every partition is read as if it followed the sample, so all agree on how cells are read."""

    sample: pa.Table  # of the columns that are used
    layout: Columns
    rules: Rules
    buckets: Buckets
    style: TimeStyle
    newest_first: bool
    notes: list[str]
    units: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: DataFrame, named: Columns, rules: Rules, buckets: Buckets) -> Splitter:
        sample, mapper, direction = _sample(frame), Mapper(named, rules), TimeDirection()
        batch = _read(mapper, cells := arrow_cells(sample))
        direction.observe(batch)
        layout, style = mapper.layout, time_style(mapper, cells, batch, rules)
        if len(batch):
            unused = cells.keys() - mapper.columns_read
            sample = sample.select([name for name in sample.column_names if name not in unused])
        return cls(sample, layout, rules, buckets, style, direction.newest_first, mapper.notes)

    def columns_of(self, frame: DataFrame) -> DataFrame:
        """Under numbers, as mapInArrow fails on a name with a dot."""
        names = self.sample.column_names
        return frame.select(*map(_quoted, names)).toDF(*map(str, range(len(names))))

    def on_executor(self, rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        context = TaskContext.get()
        first = context.partitionId() * _PARTITION if context else 0
        tables = (pa.table(batch.columns, self.sample.column_names) for batch in rows)
        try:
            lots = in_lots(tables, _CELLS_AT_ONCE // max(self.sample.num_columns, 4))
            yield from map(Packet.row, self.packets(lots, first, defers=bool(self.rules.zone)))
        except InputError as error:
            yield Packet(Kind.PROBLEM, str(error).encode(), position=first).row()

    def packets(self, tables: Iterable[pa.Table], first: int, defers: bool) -> Iterator[Packet]:
        """With `defers`, rows in an hour that came twice are set aside, to be read together.

        Only their order tells which pass is meant, and a partition may end between the two.
        """
        survey, times, positions = Survey(), list[float](), count(first)
        mapper = Mapper(self.layout, self.rules, units=survey.units)
        _read(mapper, arrow_cells(self.sample))
        survey.units.clear()
        survey.units.update(self.units)
        for table in tables:
            batch = _read(mapper, arrow_cells(table))
            if defers and (twice := _came_twice(batch.times, self.rules.zone)).any():
                aside = table.filter(twice[:: mapper.width])
                yield Packet(Kind.REPEATED_HOUR, packed(aside), position=next(positions))
                batch = batch[~twice]
            if len(known := batch.times[~np.isnan(batch.times)]):
                times += [float(known.min()), float(known.max())]
            for bucket, block in self.buckets.blocks(batch):
                yield Packet(Kind.READINGS, packed(block), bucket, next(positions))
        survey.first, survey.last = min(times, default=None), max(times, default=None)
        yield Packet(Kind.SURVEY, msgspec.msgpack.encode(survey), position=first)


def _sample(frame: DataFrame) -> pa.Table:
    """The top of the first partitions, and rows at intervals below it, in their order."""
    row = monotonically_increasing_id() % _PARTITION
    chosen = frame.where((row < _TOP_ROWS) | (row % _STRIDE == 0))
    for name, kind in frame.dtypes:
        if kind.startswith(("timestamp", "date")):  # Python has no year 0 or 10000
            within = year(_quoted(name)).between(2, 9998)
            chosen = chosen.where(within | col(_quoted(name)).isNull())
    # Unlike toArrow, take reads no more partitions than it needs.
    rows = [each.asDict(recursive=True) for each in chosen.take(_SAMPLE_ROWS)]
    return pa.Table.from_pylist(rows, frame.limit(0).toArrow().schema)


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _read(mapper: Mapper, cells: CellTable) -> Batch:
    try:
        return mapper.read_packed(cells)
    except InputError as error:
        raise InputError(f"The frame: {in_python(str(error))}") from None


def _came_twice(times: NDArray[np.float64], zone: str | None) -> NDArray[np.bool_]:
    moments = pd.DatetimeIndex(np.floor(np.nan_to_num(times)).astype("datetime64[s]"), tz="UTC")
    local = moments.tz_convert(zone).tz_localize(None)
    return np.asarray(local.tz_localize(zone, ambiguous="NaT").isna())
