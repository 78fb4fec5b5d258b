"""A feed's history, decoded for one look: its value at any time before the last reading.

Values are measured from the last one, in the feed's unit. They are NaN where nothing is known.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ....simd.buffers import cells, gather_pairs, set_cells, temporary
from ....simd.compiling import kernel, subroutine
from ....simd.lanes import (
    Lanes,
    clip,
    constant,
    count,
    floor,
    largest,
    maximum,
    minimum,
    total,
    where,
)
from ....simd.records import Record, Single, Small, cell, set_cell
from .history import (
    BLOCK,
    BLOCKS,
    CODE_RANGE,
    LENGTHS,
    LOWEST_CODE,
    MISSING,
    RINGS,
    STARTS,
    STEPS,
    PathHistory,
    cell_at,
)

SAMPLES = 64
PLACES = constant(np.arange(SAMPLES))
CHUNK = 16  # samples, whose workings fit in the processor's registers
LARGEST = 1e12  # units, so that squares stay within single precision

_NOWHERE = constant(np.full(CHUNK, BLOCKS * BLOCK - 1))
_REACHES = STEPS * (LENGTHS - 1) * BLOCK
_FEW_BLOCKS, _CREDIBLE = 5, 10.0  # one burst of glitches can show in that many blocks
_JITTER = 1.5  # a grid this much slower than the feed's pace still counts as keeping up with it


class Look(NamedTuple):
    """What is asked, and of what feed. Times are on the feed's local clock."""

    last_time: float
    last: float
    age: float
    time: float  # `last_time + age`, unless the clock was changed in between
    pace: float
    unit: float
    on_off: bool


class Path(Record):
    values: Annotated[Lanes, (BLOCKS + 1) * BLOCK]  # each ring, oldest first
    newest: Annotated[Lanes, 8]  # for each ring, the place of its newest cell,
    lags: Annotated[Lanes, 8]  # and how long before the last reading that was
    life: Single  # how far back the path goes
    finest: Small  # finer rings than this would only repeat readings


class _Extents(Record):
    values: Annotated[Lanes, SAMPLES]  # by block


class _Reads(Record):
    ago: Annotated[Lanes, SAMPLES]
    nearest: Annotated[Lanes, SAMPLES]
    between: Annotated[Lanes, SAMPLES]


_new_extents, _new_reads = temporary(_Extents), temporary(_Reads)


@kernel
def ring_within(seconds: float) -> int:
    """The coarsest ring whose step is no longer than this, or else the finest."""
    ring = 0
    while ring + 1 < RINGS and STEPS[ring + 1] <= seconds:
        ring += 1
    return ring


@kernel
def reach(path: Path, resolution: float) -> float:
    """How far back the path is known in this much detail, or in as much as the feed gives."""
    return min(_REACHES[max(ring_within(resolution), path.finest)], path.life)


@subroutine
def decode(path: Path, history: PathHistory, look: Look) -> None:
    path.finest = ring_within(_JITTER * look.pace)
    path.life = min(look.last_time - history.origin, _REACHES[RINGS - 1])
    limit = _credible(history, look)
    for ring in range(path.finest, RINGS):
        newest, start, length = cell_at(history, ring, look.last_time), STARTS[ring], LENGTHS[ring]
        set_cell(path, "newest", ring, (start + length - 1) * BLOCK + newest % BLOCK)
        middle = newest - 0.5 * look.on_off  # an on/off feed's cells are means over a step
        set_cell(path, "lags", ring, look.last_time - history.origin - middle * STEPS[ring])
        place = newest // BLOCK % length
        for target in range(start, start + length):
            place = place + 1 if place + 1 < length else 0
            low = _in_units(cell(history, "lows", start + place), look)
            high = _in_units(cell(history, "highs", start + place), look)
            codes = cells(history, "codes", (start + place) * BLOCK, BLOCK)
            share = (codes - LOWEST_CODE) / CODE_RANGE
            values = clip(low * (1.0 - share) + high * share, -limit, limit)
            values = where(codes == MISSING, math.nan, values)
            set_cells(path, "values", target * BLOCK, values)
    set_cell(path, "values", BLOCKS * BLOCK, math.nan)


@kernel
def _credible(history: PathHistory, look: Look) -> float:
    """The distance from the last value at which to cut off what only a few blocks reach."""
    extents = _new_extents()
    extents.values = PLACES * 0.0
    for block in range(BLOCKS):
        below = -_in_units(cell(history, "lows", block), look)
        above = _in_units(cell(history, "highs", block), look)
        set_cell(extents, "values", block, max(below, above, 0.0))
    if count(extents.values > 0.0) < 2 * _FEW_BLOCKS:
        return LARGEST
    usual = largest(extents.values)
    while count(extents.values >= usual) <= _FEW_BLOCKS:
        usual = largest(where(extents.values < usual, extents.values, 0.0))
    return _CREDIBLE * usual


@kernel
def _in_units(value: float, look: Look) -> float:
    return min(max((value - look.last) / look.unit, -LARGEST), LARGEST)


@subroutine
def read(path: Path, ago: Lanes) -> tuple[Lanes, Lanes]:
    """The values so many seconds before the last reading: the nearest cell's, and interpolated.

    The first are values that the feed has had. The second suit differences between two times.
    """
    reads = _new_reads()
    reads.ago = ago
    for start in range(0, SAMPLES, CHUNK):
        nearest, between = _read_chunk(path, cells(reads, "ago", start, CHUNK))
        set_cells(reads, "nearest", start, nearest)
        set_cells(reads, "between", start, between)
    return reads.nearest, reads.between


@kernel
def _read_chunk(path: Path, ago: Lanes) -> tuple[Lanes, Lanes]:
    known = (ago >= 0.0) & (ago <= path.life)
    if count(known) == 0:
        return ago * math.nan, ago * math.nan
    places = _NOWHERE
    for ring in range(RINGS - 1, path.finest - 1, -1):
        back = maximum(ago - cell(path, "lags", ring), 0.0) * (1.0 / STEPS[ring])
        places = where(known & (ago <= _REACHES[ring]), cell(path, "newest", ring) - back, places)
    below = floor(maximum(places, 0.0))
    share = places - below
    earlier, later = gather_pairs(path, "values", below)
    nearest = where(known, where(share < 0.5, earlier, later), math.nan)
    between = earlier + share * (later - earlier)
    # The newest cell is joined to the last reading, whose value is 0.
    joined = minimum((ago + 1e-9) * (1.0 / (cell(path, "lags", path.finest) + 1e-9)), 1.0)
    between = where(known & (between == between), between, nearest) * joined
    return where(joined < 0.5, between * 0.0, nearest), between


@kernel
def mean_size(values: Lanes, weights: Lanes | float) -> float:
    """The weighted mean of the absolute values that are known, or NaN if none is."""
    known = values == values
    return total(where(known, abs(values) * weights, 0.0)) / total(where(known, weights, 0.0))
