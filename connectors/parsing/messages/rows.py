"""From records to columns of cells, with a row for each reading."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import UUID

from ..cells.feeds import joined_name
from ..cells.records import Record, flatten
from . import devices
from .envelopes import Findings, Messages, UnusedLabel
from .field_rows import MOST_FIELDS, FieldRows, device_time, is_text
from .fields import Fields, recognise
from .paths import KEY, ORIGIN, cell_at, find_all, pluck
from .recognition import deciding_fields, recognise_system
from .settings import MessageMapping, several

Group = tuple[tuple[str, ...], Sequence[int]]  # some fields, and the records that have them

_LONGEST_KEY = 64  # the keys that are looked at stay in a cache
_MOST_COMPARED = 200  # records of a group that are looked at for advice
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
    records: list[Record],
    of_record: Sequence[int],
    messages: Messages,
    mapping: MessageMapping,
    findings: Findings,
) -> Iterator[ReadingRows]:
    """Records with the same fields are read together."""
    spread = FieldRows(mapping, findings, of_record, messages.logged)
    groups = _by_shape(records)
    if not mapping.has_paths:
        groups = list(_of_no_system(groups, records, of_record, messages, spread))
    found = _by_fields(groups, records, of_record, messages, mapping)
    for fields, places in _by_qualifiers(found, records):
        alike = records if len(places) == len(records) else [records[at] for at in places]
        parts = [
            [messages.envelope(of_record[at]).origin for at in places]
            if path == ORIGIN
            else _names(pluck(alike, path))
            for path in fields.feed
        ]
        feeds = parts[0] if len(parts) == 1 else list(map(joined_name, *parts))
        findings.unused_labels += _unused_labels(fields, alike, feeds)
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
            for row in zip(places, alike, feeds, times, strict=True):
                _add_fields(spread, *row, fields, several(mapping.value))
            continue
        yield cells
    if spread.records:
        columns = {"time": spread.times, "feed": spread.feeds, "value": spread.values}
        yield ReadingRows(spread.records, columns)


def _of_no_system(
    groups: list[Group],
    records: list[Record],
    of_record: Sequence[int],
    messages: Messages,
    spread: FieldRows,
) -> Iterator[Group]:
    """Hand the records of known systems to `spread`, and give the others."""
    for keys, places in groups:
        fields, first = deciding_fields(keys), records[places[0]]
        # With no topics, the fields alone decide, so one record speaks for its group.
        if "feed" in keys or not (messages.topical or recognise_system(first, fields, "")):
            yield keys, places
            continue
        others = []
        for at in places:
            topic = messages.envelope(of_record[at]).origin if messages.topical else ""
            if found := recognise_system(records[at], fields, topic):
                spread.add_known(at, records[at], found, topic)
            else:
                others.append(at)
        if others:
            yield keys, others


def _by_fields(
    groups: list[Group],
    records: list[Record],
    of_record: Sequence[int],
    messages: Messages,
    mapping: MessageMapping,
) -> Iterator[tuple[Fields, Sequence[int]]]:
    for keys, places in groups:
        short_keys = tuple(key for key in keys[:MOST_FIELDS] if len(key) <= _LONGEST_KEY)
        fields = _declared(recognise(short_keys, messages.topical, messages.logged), mapping)
        taken = {fields.time, fields.value, *several(mapping.value)}
        free = tuple(key for key in short_keys if key not in taken)
        if mapping.feed or mapping.has_transfers or "feed" in free:
            yield fields, places
        else:
            alike = records if len(places) == len(records) else [records[at] for at in places]
            yield from _by_device(fields, free, places, alike, of_record, messages)


def _by_device(
    fields: Fields,
    free: tuple[str, ...],
    places: Sequence[int],
    alike: list[Record],
    of_record: Sequence[int],
    messages: Messages,
) -> Iterator[tuple[Fields, Sequence[int]]]:
    """Split records of one shape by the fields that name their device. Each decides alone."""
    naming = [path for path in fields.feed if path not in (ORIGIN, KEY)]
    if any(map(devices.is_device_key, naming)):
        yield fields, places
        return
    # A radio's channel is part of its name.
    keys = [key for key in devices.with_inner_keys(free, alike) if key not in naming]
    keys += [key for key in naming if key == "channel" and "model" in free]
    offered = devices.choices(tuple(keys), messages.topical)
    candidates = list(dict.fromkeys(chain.from_iterable(offered)))
    fields = fields._replace(labels=tuple(dict.fromkeys(each.path for each in candidates)))
    # Most sources need no look at each record.
    unsettled = (devices.may_leave_device_open(key, pluck(alike, key)) for key in naming)
    if not any(any(map(each.is_name, pluck(alike, each.path))) for each in candidates) or not (
        devices.is_radio(fields.labels) or all(unsettled)
    ):
        yield fields, places
        return
    groups: dict[tuple[tuple[str, ...], tuple[str, ...]], list[int]] = {}
    for at, record in zip(places, alike, strict=True):
        envelope = messages.envelope(of_record[at])
        origin = envelope.origin if ORIGIN in fields.feed else ""
        paths, in_origin = devices.identity(record, offered, origin)
        if devices.is_radio(paths) and not messages.topical:
            feed = paths
        elif not all(devices.leaves_device_open(key, record[key]) for key in naming) or (
            origin and (envelope.keyed or messages.listing)  # a key or a polled target is a device
        ):
            feed, paths = fields.feed, ()
        elif paths and not in_origin:
            feed = (*(it for it in fields.feed if type(record.get(it)) is not dict), *paths)
        else:
            feed = fields.feed
        groups.setdefault((feed, paths), []).append(at)
    for (feed, paths), own in groups.items():
        yield fields._replace(feed=feed, identity=paths), own


def _by_qualifiers(
    groups: Iterable[tuple[Fields, Sequence[int]]], records: list[Record]
) -> Iterator[tuple[Fields, Sequence[int]]]:
    for fields, places in groups:
        if not fields.qualifiers:
            yield fields, places
            continue
        alike: dict[tuple[str, ...], list[int]] = {}
        for at in places:
            texts = tuple(key for key in fields.qualifiers if is_text(records[at][key]))
            alike.setdefault(texts, []).append(at)
        for texts, own in alike.items():
            yield fields._replace(feed=fields.feed + texts), own


def _unused_labels(fields: Fields, alike: list[Record], feeds: list[str]) -> Iterator[UnusedLabel]:
    if not any(map(devices.is_device_key, fields.identity)):
        some = slice(_MOST_COMPARED)
        for path in fields.labels:
            if path not in fields.feed + fields.identity:
                yield UnusedLabel(path, fields.feed, feeds[some], pluck(alike[some], path))


def _by_shape(records: list[Record]) -> list[Group]:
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
        single = isinstance(mapping.value, str) and "*" not in mapping.value
        value = str(mapping.value) if single else None
    date = None if mapping.time else found.date
    feed = several(mapping.feed) or tuple(p for p in found.feed if p != KEY or mapping.time != KEY)
    qualifiers = () if mapping.feed or mapping.value or mapping.has_transfers else found.qualifiers
    return Fields(mapping.time or found.time, feed, value, date, qualifiers=qualifiers)


def _names(cells: list[Any]) -> list[str]:
    return [
        cell if type(cell) is str else str(cell) if type(cell) in (int, UUID) else ""
        for cell in cells
    ]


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
    unnamed = fields.feed[0] == ORIGIN and (len(fields.feed) == 1 or fields.identity)
    of_a_device = not fields.value and (unnamed or devices.is_radio(fields.identity))
    return times if logged or not of_a_device else [device_time(time, mapping) for time in times]


def _on_date(date: Any, time: Any) -> Any:
    return f"{date} {time}" if _TIME_OF_DAY.match(str(time)[:64]) else time


def _add_fields(
    spread: FieldRows,
    at: int,
    record: Record,
    stem: str,
    time: Any,
    fields: Fields,
    declared: tuple[str, ...],
) -> None:
    if not declared:
        taken = {fields.time, fields.date, KEY, *fields.feed, *fields.identity}
        found = {name: cell for name, cell in flatten(record).items() if name not in taken}
        return spread.add_unknown(at, stem, time, found)
    found = {}
    for path in declared:
        matches = find_all(record, path) if "*" in path else ()
        for match in matches:
            found |= flatten({".".join(match.steps): match.cell})
        if not matches:
            found[path] = cell_at(record, path)
    return spread.add_declared(at, stem, time, found)
