"""Tables with a column for each time, such as a meter's row of 96 quarter hours for each day."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...pipeline.wording import quote
from ..parsing import Columns, Rules, names
from ..parsing.cells.arrays import as_text, from_numpy, from_texts, number_text
from ..parsing.cells.dates import DATE_LIKE
from ..parsing.cells.parser import CellParser
from ..parsing.columns.numbering import INTERVALS_A_DAY, MINUTES_A_DAY, clock
from ..parsing.columns.samples import CellKind, ColumnSample
from .chunk import CELLS_AT_ONCE, Chunk, LocatedError, Table

_CLOCK = r"([012]?[0-9])[:h]([0-5][0-9])(?::00)? ?([ap]m)?"
_CLOCK_NAME = re.compile(
    rf"(?i)([^0-9]*?)(?<![-+]){_CLOCK}(?: ?(?:[-\u2013]|to) ?{_CLOCK})?([^0-9]*?)(?: \([0-9]\))?"
)
_NUMBERED_NAME = re.compile(
    r"(?i)(|h|hh|he|hr|hour|hour ending|hora|heure|stunde|q|qh|sp|period|interval)[ _]?([0-9]{1,4})"
)
_PAST_MIDNIGHT = re.compile(r"(?:^|[ T])(?!0?0:00|12:00(?::00)? ?AM)[0-9]{1,2}:[0-9]{2}")
_HEADING = "column heading"  # the new column, of the times that were headings


class TimeHeading(NamedTuple):
    """What the name of one column says."""

    quantity: str  # the rest of the name, such as "kWh" in "00:30 kWh"
    time: str  # a time of day or a date; empty for the extra hour of a long day


def time_headings(columns: Sequence[str]) -> dict[str, TimeHeading]:
    """The columns that are named by times, if there are several."""
    dates = {name: TimeHeading("value", name) for name in columns if DATE_LIKE.match(name)}
    return _clocks(columns) or _numbered(columns) or (dates if len(dates) > 1 else {})


def _clocks(columns: Sequence[str]) -> dict[str, TimeHeading]:
    slots: dict[str, TimeHeading] = {}
    earlier: dict[str, list[int]] = {}
    for name in columns:
        if found := _CLOCK_NAME.fullmatch(name):
            quantity = f"{found[1]} {found[8]}".strip(" _-()[]") or "value"
            hour, half = int(found[2]), (found[4] or "").lower()
            minutes = 60 * (hour % 12 + 12 * (half == "pm") if half else hour) + int(found[3])
            before = earlier.setdefault(quantity, [])
            if not minutes and before and before[0] <= before[-1]:  # the midnight that ends the day
                minutes = MINUTES_A_DAY
            slots[name] = TimeHeading(quantity, clock(minutes))
            before.append(minutes)
    counts = Counter(slot.quantity for slot in set(slots.values()))
    return {name: slot for name, slot in slots.items() if counts[slot.quantity] > 1}


def _numbered(columns: Sequence[str]) -> dict[str, TimeHeading]:
    """H1 to H24, 1 to 48, or 0030 to 2400. A numbered interval is dated by its start."""
    found = {name: parts for name in columns if (parts := _NUMBERED_NAME.fullmatch(name))}
    numbers = [int(parts[2]) for parts in found.values()]
    count = next((n for n in INTERVALS_A_DAY if len(numbers) in (n, n + n // 24)), 0)
    if not count or len({parts[1] for parts in found.values()}) > 1:
        return {}
    step, first = MINUTES_A_DAY // count, numbers[0]
    if first <= 1 and numbers == list(range(first, first + len(numbers))):
        minutes = range(0, step * count, step)
    else:
        minutes = [number // 100 * 60 + number % 100 for number in numbers]
        if minutes != list(range(minutes[0], minutes[0] + step * count, step)):
            return {}
    times = chain(map(clock, minutes), [""] * count)
    return {name: TimeHeading("value", time) for name, time in zip(found, times, strict=False)}


def unpivoted(table: Table, declared: Columns) -> tuple[Table, Columns]:
    """The table with a row for each time, and its columns. Any other table stays as it is."""
    rest = iter(table.chunks)
    first = next(rest, None)
    if first is None:
        return replace(table, chunks=()), declared
    table = replace(table, chunks=chain([first], rest))
    slots = {} if declared.value or declared.transfers else time_headings(list(first.columns))
    if not slots:
        return table, declared
    parser = CellParser(Rules())
    samples = {name: ColumnSample(cells, parser) for name, cells in first.columns.items()}
    days = any(map(DATE_LIKE.match, slots))
    times = [
        one
        for name, one in samples.items()
        if name not in slots and (one.mostly(DATE_LIKE) or names.time_rank(name) is not None)
    ]
    if days:
        fits = all(one.kind is CellKind.CLOCK for one in times)
    else:
        fits = not any(one.epochs or any(map(_PAST_MIDNIGHT.search, one.cells)) for one in times)
    quantities = [slot.quantity for n, slot in slots.items() if samples[n].kind is CellKind.NUMBER]
    if not fits or not quantities:
        return table, declared
    slots = {name: slot for name, slot in slots.items() if slot.quantity in quantities}
    note = f"The {len(slots):,} columns from {quote(next(iter(slots)))} on were read as times."
    time = declared.time and ((_HEADING, *declared.time) if days else (*declared.time, _HEADING))
    columns = replace(declared, time=time, value=tuple(dict.fromkeys(quantities)))
    chunks = (part for chunk in table.chunks for part in _long(chunk, slots))
    return replace(table, chunks=chunks, notes=[*table.notes, note]), columns


def _long(chunk: Chunk, slots: dict[str, TimeHeading]) -> Iterator[Chunk]:
    """The chunk with a row for each of its rows and times."""
    size = len(next(iter(chunk.columns.values())))
    by_quantity: dict[str, list[str]] = {}
    for name, slot in slots.items():
        if slot.time:
            by_quantity.setdefault(slot.quantity, []).append(name)
        elif any(extra := [cell.strip() for cell in as_text(chunk.columns[name]).to_pylist()]):
            raise LocatedError(
                chunk.place(next(row for row, cell in enumerate(extra) if cell)),
                f"The day runs on into {quote(name)}, so its intervals have no sure times. "
                "Export a row with its own time for each interval.",
            )
    headings = [[slots[name].time for name in group] for group in by_quantity.values()]
    if any(times != headings[0] for times in headings):
        raise LocatedError(
            chunk.place(0),
            "Columns are named by times that differ between quantities. Pass --value for each "
            "column to read as a feed, or export a row for each time.",
        )
    width, times = len(headings[0]), from_texts(headings[0])
    others = {name: cells for name, cells in chunk.columns.items() if name not in slots}
    values = {
        quantity: pa.concat_arrays([number_text(chunk.columns[name]) for name in group])
        for quantity, group in by_quantity.items()
    }
    step = CELLS_AT_ONCE // (len(others) + len(values) + 1)
    for start in range(0, size * width, step):
        rows, places = np.divmod(np.arange(start, min(start + step, size * width)), width)
        columns = {name: cells.take(from_numpy(rows)) for name, cells in others.items()}
        columns[_HEADING] = times.take(from_numpy(places))
        for quantity, cells in values.items():
            columns[quantity] = cells.take(from_numpy(places * size + rows))
        malformed = None if chunk.malformed is None else chunk.malformed[rows]
        yield Chunk(columns, lambda row, rows=rows: chunk.place(int(rows[row])), malformed)
