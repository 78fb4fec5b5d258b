"""A feed's recent path, sampled on five regular grids that start at its first reading.

Each grid is a ring of blocks. A block keeps its lowest and highest value exactly, and each of its
cells as one byte between the two. So no unit or offset costs precision, and an outlier blurs only
its own block. The grids do not depend on how often the feed is polled, but a slow feed leaves the
finest ones empty.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ....simd.buffers import byte_cells, cells, set_cells
from ....simd.compiling import kernel, subroutine
from ....simd.lanes import Lanes, constant, count, rint, where
from ....simd.records import Flag, Record, Small, cell, set_cell
from ..clock import WEEK

# Seconds between cells, each a multiple of the one before, and the blocks in each ring.
# The rings reach back at least 48 minutes, 18 hours, four weeks, 288 days and 32 months.
STEPS = np.array([30.0, 300.0, 3600.0, 86400.0, 30 * 86400.0])
LENGTHS = np.array([4, 8, 22, 10, 2])
RINGS, BLOCKS, BLOCK = len(STEPS), int(LENGTHS.sum()), 32
STARTS = np.cumsum(LENGTHS) - LENGTHS
MISSING, LOWEST_CODE, CODE_RANGE = 0.0, 1.0, 254.0

_PLACES = constant(np.arange(BLOCK), np.uint8)
_EMPTY = constant(np.zeros(BLOCK), np.uint8)
_PER_LENGTH = 1.0 / LENGTHS
_BEYOND = 1e300  # any value
_SLIGHTLY_LATE = 0.25  # of a step: a reading this soon after a cell's time may stand for it
# A ring is left empty at a pace of two steps of the next. That is three times the pace at which it
# is last read, so a feed that speeds up has filled it again by then.
_EMPTY_FROM = constant(2.0 * STEPS[1:3])
_LONG_OUTAGE, _HOLDS_IN_AN_OUTAGE = 2 * WEEK, 10.0


class PathHistory(Record, constants=[STEPS, LENGTHS]):
    origin: float  # the time of cell 0
    lows: Annotated[Lanes, BLOCKS, np.float64]
    highs: Annotated[Lanes, BLOCKS, np.float64]  # below the low while a block has no value
    codes: Annotated[Lanes, BLOCKS * BLOCK, np.uint8]
    shares_on: Annotated[Lanes, RINGS]  # of each ring's unfinished step, for an on/off feed
    rises: Small  # counted up to 255
    has_fallen: Flag
    finest: Small  # finer rings than this are empty
    began_late: Flag  # the feed is older than its history, as after an upgrade


@kernel
def cell_at(history: PathHistory, ring: int, time: float) -> int:
    """The number of the last cell at or before this time."""
    return math.floor((time - history.origin) / STEPS[ring])


@kernel
def start(history: PathHistory, time: float, value: float) -> None:
    history.origin, history.rises, history.has_fallen, history.finest = time, 0, False, 0
    for block in range(BLOCKS):
        _start_block(history, block, _PLACES >= 0, math.nan)
    for ring in range(RINGS):
        _write(history, ring, 0, 0, value)
        set_cell(history, "shares_on", ring, 0.0)


@kernel
def follow_pace(history: PathHistory, pace: float) -> None:
    finest = count(pace >= _EMPTY_FROM)
    for block in range(STARTS[history.finest], STARTS[finest]):
        _start_block(history, block, _PLACES >= 0, math.nan)
    history.finest = finest


@kernel
def skip_outage(history: PathHistory, last_time: float, time: float, hold: float) -> float:
    """Cut whole weeks out of a long outage, which would otherwise empty the rings.

    Returns the time at which the last reading now stands.
    """
    if time - last_time < _LONG_OUTAGE + _HOLDS_IN_AN_OUTAGE * hold:
        return last_time
    skipped = np.floor((time - last_time) / WEEK) * WEEK
    history.origin += skipped
    return min(last_time + skipped, time)


@kernel
def record(
    history: PathHistory, last_time: float, last: float, time: float, value: float, hold: float
) -> None:
    """Fill the cells between two readings. Those more than `hold` after the first are missing."""
    history.rises = min(history.rises + (value > last), 255)
    history.has_fallen = history.has_fallen or value < last
    for ring in range(history.finest, RINGS):
        done, newest = cell_at(history, ring, last_time), cell_at(history, ring, time)
        late = time - history.origin - newest * STEPS[ring]
        if newest <= done and late > 0.0:
            return
        held = min(max(cell_at(history, ring, min(last_time + hold, time)), done + 1), newest)
        arrives = late <= min(_SLIGHTLY_LATE * STEPS[ring], 0.5 * (time - last_time))
        if newest > done + arrives:
            _write(history, ring, done + 1, min(held, newest - arrives), last)
        if newest > held:
            _write(history, ring, held + 1, newest, math.nan)
        if arrives:
            _write(history, ring, newest, newest, value)


@kernel
def record_state(
    history: PathHistory, last_time: float, last: float, time: float, hold: float
) -> None:
    """The same for an on/off feed, whose cells hold the share of the step before that it was on."""
    for ring in range(history.finest, RINGS):
        done, newest = cell_at(history, ring, last_time), cell_at(history, ring, time)
        share, step = cell(history, "shares_on", ring), STEPS[ring]
        if newest == done:
            set_cell(history, "shares_on", ring, share + last * (time - last_time) / step)
            continue
        rest = done + 1 - (last_time - history.origin) / step
        _write(history, ring, done + 1, done + 1, min(share + last * rest, 1.0))
        held = min(max(cell_at(history, ring, min(last_time + hold, time)), done + 1), newest)
        if held > done + 1:
            _write(history, ring, done + 2, held, last)
        if newest > held:
            _write(history, ring, held + 1, newest, math.nan)
        set_cell(history, "shares_on", ring, last * ((time - history.origin) / step - newest))


@subroutine
def _write(history: PathHistory, ring: int, first: int, last: int, value: float) -> None:
    """Set a run of cells, the last included. Entering a block drops what it held a lap ago."""
    length = LENGTHS[ring]
    oldest = max(first // BLOCK, last // BLOCK - length + 1)
    place = oldest - length * math.floor((oldest + 0.5) * _PER_LENGTH[ring])  # faster than %
    for number in range(oldest, last // BLOCK + 1):
        block, begin, end = STARTS[ring] + place, first - number * BLOCK, last - number * BLOCK
        place = place + 1 if place + 1 < length else 0
        chosen = (max(begin, 0) <= _PLACES) & (min(end, BLOCK) >= _PLACES)
        if begin <= 0:
            _start_block(history, block, chosen, value)
        elif not math.isnan(value):
            _fill_cells(history, block, chosen, value)


@kernel
def _start_block(history: PathHistory, block: int, chosen: Lanes, value: float) -> None:
    """The other cells are missing."""
    missing = math.isnan(value)
    set_cell(history, "lows", block, _BEYOND if missing else value)
    set_cell(history, "highs", block, -_BEYOND if missing else value)
    code = int(MISSING if missing else LOWEST_CODE)
    set_cells(history, "codes", block * BLOCK, where(chosen, code, _EMPTY))


@kernel
def _fill_cells(history: PathHistory, block: int, chosen: Lanes, value: float) -> None:
    was_low, was_high = cell(history, "lows", block), cell(history, "highs", block)
    low, high = min(was_low, value), max(was_high, value)
    density = CODE_RANGE / max(high - low, 1e-300)
    if high - low > was_high - was_low >= 0.0:
        codes = cells(history, "codes", block * BLOCK, BLOCK)
        shrink, shift = (was_high - was_low) / (high - low), (was_low - low) * density
        recoded = rint((codes - LOWEST_CODE) * shrink + shift) + LOWEST_CODE
        set_cells(history, "codes", block * BLOCK, where(codes == MISSING, MISSING, recoded))
    code = int(np.rint((value - low) * density) + LOWEST_CODE)
    stored = byte_cells(history, "codes", block * BLOCK, BLOCK)
    set_cells(history, "codes", block * BLOCK, where(chosen, code, stored))
    set_cell(history, "lows", block, low)
    set_cell(history, "highs", block, high)
