"""How a table gave its times, so that results can give them the same way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .cells.arrays import compute, from_numpy, is_number, to_numpy
from .rules import TICKS_PER_SECOND

Floats = NDArray[np.float64]

_COMPARED = 1000  # rows


@dataclass(frozen=True, slots=True)
class TimeStyle:
    kind: pa.DataType
    ticks: int = 1  # in a second, for numbers
    zone: str = "UTC"  # for dates and times that have none

    @classmethod
    def of(cls, cells: pa.Array | None, seconds: Floats, zone: str | None) -> TimeStyle:
        """The style that turns these seconds back into the cells. Text gives timestamps."""
        stamps = cls(pa.timestamp("us", zone or "UTC"))
        if cells is None:
            return stamps
        rows = np.flatnonzero(~np.isnan(seconds))
        rows = rows[:: len(rows) // _COMPARED + 1]
        given = cells.take(from_numpy(rows))
        fitting = (
            it for it in _styles(cells.type, zone or "UTC") if it._fits(given, seconds[rows])
        )
        return next(fitting, stamps)

    @property
    def finer(self) -> TimeStyle:
        """For times between readings, which whole days or whole numbers cannot hold."""
        kind = self.kind
        if is_number(kind):
            kind = pa.float64()
        elif pa.types.is_date(kind):
            kind = pa.timestamp("us")
        elif kind.unit != "ns":
            kind = pa.duration("us") if pa.types.is_duration(kind) else pa.timestamp("us", kind.tz)
        return TimeStyle(kind, self.ticks, self.zone)

    def cells(self, seconds: Floats) -> pa.Array:
        if self.kind == pa.float64():
            return from_numpy(seconds * self.ticks)
        micros = np.round(seconds * 1e6).astype(np.int64)
        if is_number(self.kind):
            whole = micros * 1000 if self.ticks > 10**6 else micros // (10**6 // self.ticks)
            return from_numpy(whole).cast(self.kind, safe=False)
        if pa.types.is_duration(self.kind):
            return from_numpy(micros).cast(pa.duration("us")).cast(self.kind, safe=False)
        stamps = from_numpy(micros).cast(pa.timestamp("us", self.zone))
        if not getattr(self.kind, "tz", None):
            stamps = compute.local_timestamp(stamps)
        return stamps.cast(self.kind, safe=False)

    def restyled(self, table: pa.Table) -> pa.Table:
        """The table, whose first column is `time` in Unix seconds."""
        return table.set_column(0, "time", self.cells(to_numpy(table["time"].combine_chunks())))

    def _fits(self, given: pa.Array, seconds: Floats) -> bool:
        ours, theirs = _numbers(self.cells(seconds)), _numbers(given)
        # Nanoseconds were rounded, and a few rows may be in another unit.
        return 2 * int(np.isclose(ours, theirs, rtol=1e-12).sum()) >= len(seconds)


def _styles(kind: pa.DataType, zone: str) -> Iterator[TimeStyle]:
    if is_number(kind):
        number = pa.int64() if pa.types.is_integer(kind) else pa.float64()
        yield from (TimeStyle(number, ticks) for ticks in TICKS_PER_SECOND.values())
    elif (pa.types.is_timestamp(kind) and kind.tz) or pa.types.is_duration(kind):
        yield TimeStyle(kind)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        yield TimeStyle(kind, zone=zone)


def _numbers(cells: pa.Array) -> Floats:
    if not is_number(cells.type):
        cells = cells.view(pa.int32() if cells.type == pa.date32() else pa.int64())
    return to_numpy(cells.cast(pa.float64(), safe=False))
