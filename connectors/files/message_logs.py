"""Logs of the messages of known systems, which give the feeds that the live service does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ...pipeline.wording import listing
from ..parsing import Columns
from ..parsing.cells.arrays import as_text
from ..parsing.cells.records import Record, to_column
from ..parsing.messages import MessageMapping
from ..parsing.messages.envelopes import Findings
from ..parsing.messages.field_rows import FieldRows
from ..parsing.messages.recognition import (
    Recognised,
    deciding_fields,
    recognise_system,
    without_wrapper,
)
from ..parsing.messages.shapes import Readings
from .chunk import Chunk, Table
from .options import FileOptions

SAMPLE_MESSAGES = 50
_MOST_NOTES = 3

Messages = tuple[Sequence[Any], Callable[[int], str]]  # with the place of each

# Many tables have a time, a model and an id. Nearly every radio sensor also sends one of these.
_OF_RADIOS = {"mic", "battery_ok", "temperature_C", "temperature_F"}


def logged_system(first: Sequence[Any], options: FileOptions) -> str | None:
    """The system that sent most of a file's first messages, unless columns are declared."""
    if options.columns != Columns():
        return None
    records = [record for message in first for record in _records(message)]
    found = list(filter(None, map(_recognised, records)))
    # A lone value, as in Home Assistant's states, is a column like any other.
    systems = [it.system for it in found if isinstance(it.shape, Readings) and not it.shape.value]
    if not systems or 2 * len(found) <= len(records):
        return None
    unsure = systems[0] == "rtl_433" and _OF_RADIOS.isdisjoint(chain.from_iterable(records))
    return None if unsure else systems[0]


def read_log(system: str, parts: Iterable[Messages], options: FileOptions) -> Table:
    rules, notes = options.rules, list[str]()
    mapping = MessageMapping(on=rules.on, off=rules.off, missing=rules.missing)
    chunks = (_chunk(messages, place, mapping, notes) for messages, place in parts)
    return Table(f"a log of messages from {system}", filter(None, chunks), notes)


def as_log(table: Table, options: FileOptions) -> Table:
    """A CSV as a log, if its rows are messages, as those of `rtl_433 -F csv` are."""
    rest = iter(table.chunks)
    if (first := next(rest, None)) is None:
        return table
    chunks = chain([first], rest)
    fits = _recognised(dict.fromkeys(first.columns))
    if fits and (system := logged_system(_rows(first, SAMPLE_MESSAGES), options)):
        log = read_log(system, ((_rows(chunk), chunk.place) for chunk in chunks), options)
        return Table(log.description, log.chunks, log.notes, table.facts)
    return Table(table.description, chunks, table.notes, table.facts)


def _rows(chunk: Chunk, most: int | None = None) -> list[Record]:
    columns = (
        map(str.strip, as_text(cells[:most]).to_pylist()) for cells in chunk.columns.values()
    )
    rows = zip(*columns, strict=True)
    records = [
        {n: cell for n, cell in zip(chunk.columns, row, strict=True) if cell} for row in rows
    ]
    for row in () if chunk.malformed is None else np.flatnonzero(chunk.malformed[:most]).tolist():
        records[row] = {}
    return records


def _records(message: Any) -> Iterator[Record]:
    """Anything that is no object gives an empty record."""
    within = without_wrapper(message) if type(message) is dict else None
    return (it if type(it) is dict else {} for it in (within if type(within) is list else [within]))


def _recognised(record: Record) -> Recognised | None:
    return None if "feed" in record else recognise_system(record, deciding_fields(record), "")


def _chunk(
    messages: Sequence[Any], place: Callable[[int], str], mapping: MessageMapping, notes: list[str]
) -> Chunk | None:
    """A row for each reading. A message of no system is one row with no feed."""
    findings = Findings()
    rows = FieldRows(mapping, findings, range(len(messages)), logged=True)
    broken = np.zeros(len(messages), np.bool_)
    for at, message in enumerate(messages):
        for record in _records(message):
            if found := _recognised(record):
                rows.add_known(at, record, found, "")
            else:
                rows.add_declared(at, "", None, {})
                broken[at] = not record
    if findings.text_states and len(notes) < _MOST_NOTES:
        feeds = sorted({state.feed for state in findings.text_states})
        findings.notes.append(f"Text states were left out of {listing(feeds, 4)}.")
    notes += sorted(set(findings.notes).difference(notes))
    if not rows.records:
        return None
    cells = {"time": rows.times, "feed": rows.feeds, "value": rows.values}
    columns = {name: to_column(column) for name, column in cells.items()}
    return Chunk(columns, lambda row: place(rows.records[row]), broken[rows.records])
