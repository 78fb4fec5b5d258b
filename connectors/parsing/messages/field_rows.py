"""Records whose every field may be a feed: which fields are, and their rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, time
from functools import lru_cache
from typing import Any
from uuid import UUID

from ....pipeline.readings import LONGEST_FEED_NAME, Outcome
from .. import names
from ..cells.dates import CLOCK_LIKE, DATE_LIKE, ZONED
from ..cells.feeds import joined_name
from ..cells.json_text import as_object
from ..cells.parser import CellParser, ParsedCell
from ..cells.records import Record, flatten
from ..rules import Rules
from ..wire.line_protocol import series_name
from .envelopes import Findings, TextState
from .paths import ORIGIN, cell_at
from .patterns import ends_like, naming_fields
from .recognition import Recognised, is_online
from .settings import MessageMapping, several
from .shapes import Availability, Readings
from .systems import MODES

MOST_FIELDS = 1000
MOST_CHANNELS = 32  # a longer list is a waveform or raw bytes

_UNKNOWN, _LONE = Readings(texts=MODES), Readings(texts=MODES, typed=True)
_NUMERAL = re.compile(r"[0-9]+(\.[0-9]*)?(e\+[0-9]+)?")
_CLOCK_NOT_SET = ("1970-", "2000-01-01")
_NUMBER_LIKE = re.compile(r"\W{0,3}[0-9]")
_FAILURE = re.compile(r"(?i)\W*(err(or)?|fail(ed|ure)?|fault|invalid|time ?out|ovf|overflow)\W*")
_NO_VALUES = (bytes, date, time, UUID)
_UNDECODED = (
    "{} sent uplinks with no decoded payload. Give their devices a payload formatter or codec "
    "there."
)


class FieldRows:
    """Gathers a row for each field that is a reading."""

    def __init__(
        self, mapping: MessageMapping, findings: Findings, of_record: Sequence[int], logged: bool
    ) -> None:
        self.records: list[int] = []
        self.times: list[Any] = []
        self.feeds: list[str] = []
        self.values: list[Any] = []
        self._mapping, self._findings, self._of_record = mapping, findings, of_record
        self._logged = logged
        self._asked_for = naming_fields(several(mapping.include))
        self._words = {word.casefold() for word in mapping.on + mapping.off}

    def add_declared(self, at: int, stem: str, time: Any, fields: Record) -> None:
        if not 0 < len(fields) <= MOST_FIELDS:
            fields = {"": None}  # counted, as a reading of no feed
        for field, cell in fields.items():
            self._add(at, time, joined_name(stem, field), cell)

    def add_unknown(self, at: int, stem: str, time: Any, fields: Record) -> None:
        """The fields of a record from no known system."""
        if not 0 < len(fields) <= MOST_FIELDS:
            return self.add_declared(at, stem, time, fields)
        # A lone field is what the message is about, whatever its name.
        shape = _LONE if len(fields) == 1 else _UNKNOWN
        for field, cell in fields.items():
            self._add_field(at, time, joined_name(stem, field), field, cell, shape, False)
        return None

    def add_known(self, at: int, record: Record, found: Recognised, topic: str) -> None:
        shape, message = found.shape, self._of_record[at]
        self._findings.systems.setdefault(message, found.label)
        if isinstance(shape, Availability):
            device = str(cell_at(record, shape.feed)) if shape.feed else found.device
            self._findings.availability.append(message)
            self._add(at, None, joined_name(device, shape.ending), is_online(record, shape))
        elif isinstance(shape, Readings):
            self._add_readings(at, record, found, shape, topic)

    def _add_readings(
        self, at: int, record: Record, found: Recognised, shape: Readings, topic: str
    ) -> None:
        parts = (topic if path == ORIGIN else cell_at(record, path) for path in shape.feed)
        device = "/".join(str(part) for part in parts if part not in (None, "")) or found.device
        time = next((cell for p in shape.time if (cell := cell_at(record, p)) is not None), None)
        if not (shape.typed or self._logged):
            time = device_time(time, self._mapping)
        if shape.value or (not shape.fields and record.keys() == {"value"}):
            cell = record.get(shape.value or "value")
            return self._add_field(at, time, device, device, cell, shape, True)
        fields = _fields(as_object(cell_at(record, shape.fields)) if shape.fields else record)
        if not fields and shape.raw and cell_at(record, shape.raw):
            self._findings.notes.append(_UNDECODED.format(found.system))
            return self._add(at, time, device, [])
        if len(fields) > MOST_FIELDS:
            return self._add(at, time, "", None)
        tags = as_object(cell_at(record, shape.tags)) if shape.tags else None
        for field, cell in fields.items():
            if cell is None or cell == "":  # these systems send what they do not know as null
                continue
            name = joined_name(device, field) if tags is None else series_name(device, field, tags)
            self._add_field(at, time, name, field, cell, shape, True)
        return None

    def _add_field(
        self, at: int, time: Any, name: str, field: str, cell: Any, shape: Readings, known: bool
    ) -> None:
        if not name or len(name) > LONGEST_FEED_NAME or len(field) > LONGEST_FEED_NAME:
            return self._add(at, time, "", None)
        if not (self._asked_for and ends_like(self._asked_for, self._mapping.prefix + name)):
            if _is_left_out(shape, field) or (not shape.typed and _is_no_value(field, cell)):
                return None
            if type(cell) is str and self._is_text_state(cell[:100], field, shape, known):
                state = TextState(name, cell[:100], self._of_record[at])
                return self._findings.text_states.append(state)
        return self._add(at, time, name, cell)

    def _is_text_state(self, text: str, field: str, shape: Readings, known: bool) -> bool:
        if text.casefold() in self._words or text in self._mapping.missing:
            return False
        parsed = _parse(text)
        if parsed.outcome != Outcome.NOT_A_NUMBER:
            return parsed.worded and not parsed.outcome and ends_like(shape.texts, field)
        # A mistyped number, or a word for a failed measurement, is counted as a drop.
        return not (_FAILURE.fullmatch(text) or (not known and _NUMBER_LIKE.match(text)))

    def _add(self, at: int, time: Any, name: str, cell: Any) -> None:
        self.records.append(at)
        self.times.append(time)
        self.feeds.append(name)
        self.values.append(cell)


def device_time(cell: Any, mapping: MessageMapping) -> Any:
    """The time on a device's own clock, or None if that is not set or its zone is unknown."""
    text = str(cell)[:64]
    if cell is None or text.startswith(_CLOCK_NOT_SET):
        return None
    if mapping.time_format:
        return cell
    if _NUMERAL.fullmatch(text):
        return cell if float(text) >= 1e9 else None  # a smaller number counts from a restart
    dated = not CLOCK_LIKE.match(text) or DATE_LIKE.match(text)
    return cell if dated and (mapping.zone or ZONED.search(text)) else None


def is_text(cell: Any) -> bool:
    """Whether it is a string that is no number, on/off word or marker for no value."""
    return type(cell) is str and _parse(cell[:100]).outcome == Outcome.NOT_A_NUMBER


@lru_cache(4096)
def _parse(text: str) -> ParsedCell:
    return CellParser(Rules()).parse(text)


def _fields(record: Record, depth: int = 4) -> Record:
    """The nested fields under dotted names, with a field for each place in a short list."""
    flat = flatten(record)
    if list not in map(type, flat.values()):
        return flat
    fields = {}
    for name, cell in flat.items():
        if type(cell) is not list:
            fields[name] = cell
        elif len(cell) <= MOST_CHANNELS and depth:
            fields |= _fields({f"{name}.{place}": it for place, it in enumerate(cell)}, depth - 1)
    return fields


@lru_cache(1 << 16)
def _is_left_out(shape: Readings, field: str) -> bool:
    if ends_like(shape.skip, field) or (shape.only and not ends_like(shape.only, field)):
        return True
    return not (shape.typed or shape.value) and names.means_identifier(_leaf(field))


def _is_no_value(field: str, cell: Any) -> bool:
    if type(cell) is float or type(cell) is int:
        return cell >= 1e9 and names.mentions_time(_leaf(field))
    return isinstance(cell, _NO_VALUES) or (type(cell) is str and bool(DATE_LIKE.match(cell[:64])))


def _leaf(field: str) -> str:
    return field.rpartition("/")[2].rpartition(".")[2]
