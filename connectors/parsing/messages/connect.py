"""Kafka Connect's JSON with its schema, and Debezium's change events."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .. import names
from ..cells.json_text import as_object
from ..cells.records import Record
from ..wire.numbers import scaled_decimal
from .envelopes import UNREADABLE, Findings, Messages
from .fields import recognise
from .paths import ORIGIN, cell_at, with_outer_fields
from .settings import MessageMapping

TELLING_FIELDS = {"schema", "op", "__deleted"}

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"
_DAYS_OR_CLOCKS = re.compile(r".*\.(Date|Year|(Micro|Nano)?Time)")
_BASE64 = re.compile(r"(?![A-Z]?[a-z]+\Z|[A-Z]+\Z|[0-9]+\Z)([\w+/]{4}){0,8}[\w+/]{2}[\w+/=]{2}")
_NO_SCALE = (
    "Debezium sent what may be decimals in base64, with no schema to give their scale. Set the "
    "connector's decimal.handling.mode to string, or value.converter.schemas.enable to true."
)


def opened(
    documents: Sequence[Any], messages: Messages, mapping: MessageMapping, findings: Findings
) -> list[Any]:
    """Each envelope as the row in it, or as no record if it tells of no row."""
    rows = list(documents)
    typed = messages.decoded.formats if messages.decoded else [""] * len(rows)
    for message, whole in enumerate(documents):
        if type(whole) is not dict or TELLING_FIELDS.isdisjoint(whole):
            continue
        event, schema = whole, whole.get("schema")
        if described := whole.keys() == {"schema", "payload"} and not isinstance(schema, str):
            findings.systems[message] = "Kafka Connect"
            try:
                event = whole["payload"] = _typed(whole["payload"], schema)
            except (ValueError, ArithmeticError, LookupError, TypeError, AttributeError):
                rows[message] = UNREADABLE
                continue
        row = [] if event is None else event
        if type(event) is dict and (_is_change(event) or "__deleted" in event):
            findings.systems[message] = "Debezium"
            row = _changed_row(event)
            if row and not (described or typed[message]):
                row = _without_base64(row, mapping, findings)
            if row and not mapping.records:
                row = _with_defaults(row, event, messages.envelope(message).origin, mapping)
            if not row:
                row, findings.systems[message] = [], "Debezium, no reading"
        if type(row) is not dict or row is whole:
            rows[message] = row
        elif not mapping.records:  # declared paths may lead through the envelope
            paths = mapping.context_paths + mapping.value_paths
            rows[message] = with_outer_fields(row, (event, whole), paths)
        elif cell_at(whole, mapping.records) is None:
            rows[message] = event
    return rows


def _is_change(event: Record) -> bool:
    return "op" in event and isinstance(event.get("source"), dict)


def _changed_row(event: Record) -> Record:
    """The row after an insert, an update or a snapshot. A delete measures nothing."""
    if not _is_change(event):  # flattened by ExtractNewRecordState
        row = {name: cell for name, cell in event.items() if not name.startswith("__")}
        return {} if event["__deleted"] in (True, "true") else row
    row = event.get("after") if event["op"] in ("c", "u", "r") else None
    return as_object(row)  # MongoDB's is JSON within a string


def _with_defaults(row: Record, event: Record, key: str, mapping: MessageMapping) -> Record:
    """A row that names no feed goes by its table and key, and one with no time by its commit."""
    found = recognise(tuple(name for name in row if len(name) <= 64)[:1000], False, False)
    source, added = event["source"] if _is_change(event) else {}, {}
    if not (mapping.time or found.time):
        added["time"] = source.get("ts_ms") or event.get("__source_ts_ms") or event.get("ts_ms")
    table = str(source.get("table") or source.get("collection") or "")
    if table and not mapping.feed and found.feed == (ORIGIN,):
        parts = as_object(key) or {"": key}
        parts = parts["payload"] if isinstance(parts.get("payload"), dict) else parts
        # Where rows have times, the key numbers the readings. With no key, the origin is the topic.
        whole = mapping.time or found.time or key.endswith(f".{table}")
        added["feed"] = table if whole else "/".join([table, *map(str, parts.values())])
    return row | added


def _without_base64(row: Record, mapping: MessageMapping, findings: Findings) -> Record:
    """A decimal that carries its scale is decoded. One that does not is counted as no number."""
    for name, cell in row.items():
        if type(cell) is dict and cell.keys() == {"scale", "value"}:
            with suppress(ValueError, ArithmeticError, TypeError):
                row[name] = scaled_decimal(b64decode(cell["value"]), cell["scale"])
        elif type(cell) is str and _BASE64.fullmatch(cell) and _may_be_value(name, mapping):
            row[name] = []
            findings.notes.append(_NO_SCALE)
    return row


def _may_be_value(name: str, mapping: MessageMapping) -> bool:
    declared = any(path.rpartition(".")[2] == name for path in mapping.context_paths)
    return not (declared or names.means_feed(name) or names.may_mean_feed(name))


def _typed(cell: Any, schema: Any) -> Any:
    """The payload with its decimals decoded, and without dates that would pass for numbers."""
    if cell is None or not schema:
        return cell
    name = schema.get("name") or ""
    if name == _VARIABLE_DECIMAL:
        return scaled_decimal(b64decode(cell["value"], validate=True), cell["scale"])
    if name == _DECIMAL and type(cell) is str:
        return scaled_decimal(b64decode(cell, validate=True), int(schema["parameters"]["scale"]))
    if schema["type"] == "array":
        return [_typed(item, schema["items"]) for item in cell]
    if schema["type"] == "struct":
        for field in schema["fields"]:
            key, kind = field["field"], field.get("name")
            if kind and _DAYS_OR_CLOCKS.fullmatch(kind):
                cell.pop(key, None)
            elif key in cell and (kind or field["type"] in ("struct", "array")):
                cell[key] = _typed(cell[key], field)
    return cell
