"""From records to columns of cells, with a row for each reading."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ....pipeline.readings import LONGEST_FEED_NAME
from ..cells.records import Record, flatten
from . import devices
from .documents import pluck
from .envelopes import Messages
from .fields import ORIGIN, Fields, recognise
from .settings import MessageMapping, several

MOST_FIELDS = 1000  # in a record whose every field is a feed

_LONGEST_KEY = 64  # the keys that are looked at stay in a cache
_ZONED = re.compile(r".*(Z|[-+][0-9]{2}:?[0-9]{2})|[0-9.]{10,}")
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}")


@dataclass(slots=True)
class ReadingRows:
    records: Sequence[int]  # the record of each row
    columns: dict[str, list[Any]]  # a time of None is the envelope's to give

    def take(self, rows: Sequence[int]) -> ReadingRows:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return ReadingRows([self.records[row] for row in rows], columns)


def transfer_columns(mapping: MessageMapping) -> tuple[dict[str, str], dict[str, str]]:
    """The path of each column of amounts received, and of amounts paid."""
    received, paid = several(mapping.transfer_in), several(mapping.transfer_out)
    return {f"in {path}": path for path in received}, {f"out {path}": path for path in paid}


def reading_rows(
    records: list[Record], of_record: Sequence[int], messages: Messages, mapping: MessageMapping
) -> Iterator[ReadingRows]:
    """Records with the same fields are read together."""
    for fields, places in _by_fields(records, of_record, messages, mapping):
        alike = records if len(places) == len(records) else [records[at] for at in places]
        parts = [
            [messages.envelope(of_record[at]).origin for at in places]
            if path == ORIGIN
            else _names(pluck(alike, path))
            for path in fields.feed
        ]
        feeds = parts[0] if len(parts) == 1 else list(map(_joined, *parts))
        times = _times(alike, fields, mapping, messages.logged)
        cells = ReadingRows(places, {"time": times, "feed": feeds})
        if mapping.has_transfers:
            received, paid = transfer_columns(mapping)
            marks = {"id": mapping.transfer_id, "failed": mapping.transfer_failed}
            paths = received | paid | marks
            cells.columns |= {name: pluck(alike, path) for name, path in paths.items() if path}
        elif fields.value:
            cells.columns["value"] = pluck(alike, fields.value)
        else:
            cells = _feed_per_field(cells, alike, fields, several(mapping.value))
        yield cells


def _by_fields(
    records: list[Record], of_record: Sequence[int], messages: Messages, mapping: MessageMapping
) -> Iterator[tuple[Fields, Sequence[int]]]:
    for keys, places in _by_shape(records):
        short_keys = tuple(key for key in keys[:MOST_FIELDS] if len(key) <= _LONGEST_KEY)
        fields = _declared(recognise(short_keys, messages.topical, messages.logged), mapping)
        taken = {fields.time, fields.value, *several(mapping.value)}
        free = tuple(key for key in short_keys if key not in taken)
        named = mapping.feed or mapping.has_transfers or (len(fields.feed) > 1 and messages.topical)
        offered = () if named else devices.choices(free, messages.topical)
        if not offered:
            yield fields, places
            continue
        stem = (ORIGIN,) if messages.topical else ()
        alike: dict[tuple[tuple[str, ...], bool], list[int]] = {}
        for at in places:
            topic = messages.envelope(of_record[at]).origin if messages.topical else ""
            alike.setdefault(devices.identity(records[at], offered, topic), []).append(at)
        for (paths, in_topic), own in alike.items():
            feed = stem + paths if paths and not in_topic else fields.feed
            yield fields._replace(feed=feed, identity=paths), own


def _by_shape(records: list[Record]) -> list[tuple[tuple[str, ...], Sequence[int]]]:
    shapes = list(map(tuple, records))
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return [(shapes[0], range(len(shapes)))]
    places: dict[tuple[str, ...], list[int]] = {}
    for place, shape in enumerate(shapes):
        places.setdefault(shape, []).append(place)
    return list(places.items())


def _declared(found: Fields, mapping: MessageMapping) -> Fields:
    value = found.value
    if mapping.value:
        value = mapping.value if isinstance(mapping.value, str) else None
    date = None if mapping.time else found.date
    return Fields(mapping.time or found.time, several(mapping.feed) or found.feed, value, date)


def _names(cells: list[Any]) -> list[str]:
    return [cell if type(cell) is str else str(cell) if type(cell) is int else "" for cell in cells]


def _joined(*parts: str) -> str:
    return "/".join(parts) if all(0 < len(part) <= LONGEST_FEED_NAME for part in parts) else ""


def _times(
    records: list[Record], fields: Fields, mapping: MessageMapping, logged: bool
) -> list[Any]:
    if fields.time is None:
        return [None] * len(records)
    times = pluck(records, fields.time)
    if mapping.time:  # a declared time that is absent is a fault, and no cause to stamp on arrival
        return ["" if time is None else time for time in times]
    if fields.date:
        return list(map(_on_date, pluck(records, fields.date), times))
    of_a_device = not fields.value and (fields.feed == (ORIGIN,) or fields.identity)
    if logged or not of_a_device or mapping.zone or mapping.time_format:
        return times
    # A device's own clock, such as Tasmota's, shows local time and does not say of where.
    return [time if _ZONED.fullmatch(str(time)[:64]) else None for time in times]


def _on_date(date: Any, time: Any) -> Any:
    return f"{date} {time}" if _TIME_OF_DAY.match(str(time)[:64]) else time


def _feed_per_field(
    cells: ReadingRows, records: list[Record], fields: Fields, declared: tuple[str, ...]
) -> ReadingRows:
    rows, feeds, values = [], [], []
    taken = {fields.time, fields.date, *fields.feed, *fields.identity}
    for row, (record, stem) in enumerate(zip(records, cells.columns["feed"], strict=True)):
        if declared:
            found = [(path, pluck([record], path)[0]) for path in declared]
        else:
            found = [field for field in flatten(record).items() if field[0] not in taken]
        if not 0 < len(found) <= MOST_FIELDS:
            found = [("", None)]  # counted, as a reading of no feed
        for name, value in found:
            rows.append(row)
            feeds.append(_joined(stem, name))
            values.append(value)
    spread = cells.take(rows)
    spread.columns |= {"feed": feeds, "value": values}
    return spread
