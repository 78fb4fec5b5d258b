"""Columns that number the hours or shorter intervals of a day."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..cells.arrays import as_text, distinct, from_numpy, from_texts
from ..notes import Notes
from .samples import ColumnSample

INTERVALS_A_DAY = (24, 48, 96, 144, 288)
MINUTES_A_DAY = 1440


class Numbering(NamedTuple):
    """Numbers from 0 are the clock's hours. Those from 1 count intervals since midnight.

    The two differ on a day when the clocks change.
    """

    first: int
    per_day: int

    def read(
        self, cells: pa.Array, zoned: bool, notes: Notes
    ) -> tuple[pa.Array, NDArray[np.float64]]:
        """Each interval's start, as a time of day and the seconds after it, or NaN."""
        texts, codes = distinct(as_text(cells))
        places = [int(t) - self.first if re.fullmatch(r" *[0-9]{1,3} *", t) else -1 for t in texts]
        minutes = np.array(places) * (MINUTES_A_DAY // self.per_day)
        known = (minutes >= 0) & (minutes < MINUTES_A_DAY + 60 * self.first)
        if not zoned and (extra := known & (minutes >= MINUTES_A_DAY)).any():
            notes.ambiguous(
                int(extra.take(codes).argmax()), "This day has 25 hours. Pass its --zone."
            )
            known &= ~extra
        by_clock = minutes * known * (not self.first)
        seconds = np.where(known, 60.0 * (minutes - by_clock), np.nan)
        clocks = from_texts(list(map(clock, by_clock.tolist())))
        return clocks.take(from_numpy(codes)), seconds.take(codes)


def numbering(sample: ColumnSample) -> Numbering | None:
    """The numbering, if the cells run through a whole day: 0 to 23, 1 to 24, 1 to 48 and so on."""
    if not sample.always("[0-9]{1,3}") or (first := min(map(int, sample.distinct))) > 1:
        return None
    span = max(map(int, sample.distinct)) - first + 1
    counts = [count for count in INTERVALS_A_DAY if count <= span <= count + first * count // 24]
    return Numbering(first, counts[0]) if counts else None


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
