"""From payloads to records: JSON objects, lists of them, line protocol, or bare values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

import msgspec
import numpy as np

from ..cells.json_text import decode_json
from ..cells.records import Record
from ..wire import line_protocol
from . import connect
from .envelopes import LONGEST_MESSAGE, UNREADABLE, Findings, Messages
from .paths import KEY, cell_at, find_all, with_outer_fields
from .recognition import WRAPPER_FIELDS, ignored_topic, without_wrapper
from .settings import MessageMapping

DEEPEST_NESTING = 64

_ALL_BUT_BRACKETS = re.compile(rb'"(?:[^"\\]|\\.)*+"?|[^"\[\]{}]+', re.DOTALL)
_BROKEN = b"{"  # stands for a payload that is past the limits
_FRAMED = (
    "Some messages begin as those of a schema registry do. To read Avro or Protobuf from Kafka, "
    'set schema_registry = "URL".'
)
_decode = msgspec.json.Decoder().decode


def read_records(
    messages: Messages, mapping: MessageMapping, findings: Findings
) -> tuple[list[Record], Sequence[int], list[int]]:
    """The records, the message of each, and the message of each thing that is no record."""
    documents = _decoded(messages, findings)
    if messages.topical and not mapping.has_paths:
        for message in range(len(documents)):
            if found := ignored_topic(messages.envelope(message).origin):
                documents[message], findings.systems[message] = [], found.label
    fields = set[str]().union(*[it for it in documents if type(it) is dict])
    if fields & connect.TELLING_FIELDS:
        documents = connect.opened(documents, messages, mapping, findings)
    if fields & WRAPPER_FIELDS and not mapping.has_paths:
        documents = [without_wrapper(it) if type(it) is dict else it for it in documents]
    bare = not (mapping.value or mapping.has_transfers)
    if mapping.records:
        documents = [_within(it, mapping.records, mapping.context_paths) for it in documents]
    if set(map(type, documents)) == {dict}:
        return documents, range(len(documents)), []
    records, of_record, unread = [], [], []
    for message, document in enumerate(documents):
        if bare and not isinstance(document, dict | list) and document is not UNREADABLE:
            document = {"value": document}
        for item in document if isinstance(document, list) else (document,):
            if isinstance(item, dict):
                records.append(item)
                of_record.append(message)
            else:
                unread.append(message)
    return records, of_record, unread


def json_document(text: bytes) -> Any:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if _fits(text, LONGEST_MESSAGE):
            return decode_json(text)
    return UNREADABLE


def _within(document: Any, path: str, context: Sequence[str]) -> Any:
    """The records at the path, each with the outer fields that are declared and that it lacks."""
    if document == []:
        return []
    start = path.partition("*")[0].rpartition(".")[0] if "*" in path else path
    if (cell_at(document, start) if start else document) in (None, UNREADABLE):
        return UNREADABLE
    records = []
    for cell, _, keys, outer in find_all(document, path):
        for item in cell if isinstance(cell, list) else [_as_record(cell)]:
            if isinstance(item, dict):
                item = item | {KEY: "/".join(keys)} if keys else item
                item = with_outer_fields(item, outer, context)
            records.append(item)
    return records


def _as_record(cell: Any) -> Record:
    return cell if isinstance(cell, dict) else {"value": cell}


def _decoded(messages: Messages, findings: Findings) -> list[Any]:
    if not (given := messages.decoded):
        return _documents(messages.payloads, messages.longest, findings)
    documents = list(given.documents)
    findings.notes += given.notes
    if None in documents:  # the others are decoded as `null`, which keeps their places
        pairs = list(zip(messages.payloads, documents, strict=True))
        rest = [payload if document is None else b"null" for payload, document in pairs]
        others = _documents(rest, messages.longest, findings)
        documents = [b if a is None else a for a, b in zip(documents, others, strict=True)]
    return documents


def _documents(payloads: Sequence[bytes], longest: int, findings: Findings) -> list[Any]:
    short = min(2 * DEEPEST_NESTING, longest)  # too short to close that many brackets
    if max(map(len, payloads), default=0) > short:
        payloads = [it if len(it) <= short or _fits(it, longest) else _BROKEN for it in payloads]
    documents: list[Any] = []
    decoded, texts = map(_decode, payloads), dict[int, str]()
    while len(documents) < len(payloads):
        try:
            documents.extend(decoded)  # keeps what came before a failure, and can go on after it
        except (msgspec.DecodeError, UnicodeDecodeError):
            document = _lenient(payloads[len(documents)], findings)
            if type(document) is str and "=" in document:
                texts[len(documents)] = document
            is_binary = type(document) is str and not document.isprintable()
            documents.append(UNREADABLE if is_binary else document)
    for message, points in _points(texts).items() if texts else ():
        documents[message], findings.systems[message] = points, line_protocol.NAME
    return documents


def _lenient(payload: bytes, findings: Findings) -> Any:
    """What is not strictly JSON: a document with a bare nan in it, or plain text."""
    if payload.startswith(b"\0") and len(payload) > 5:  # JSON needs no schema to be read
        if payload[5:6] == b"{" and (document := json_document(payload[5:])) is not UNREADABLE:
            return document
        findings.notes.append(_FRAMED)
        return UNREADABLE
    try:
        text = payload.decode("utf-8-sig").strip()
        if not text.startswith(("{", "[", '"')):
            return text
        return decode_json(text.encode().removesuffix(b"\0"))  # C ends its strings with one
    except (msgspec.DecodeError, UnicodeDecodeError):
        return UNREADABLE


def _points(texts: dict[int, str]) -> dict[int, list[Record | None]]:
    """The lines of each message that has a point among them. All are parsed in one pass."""
    payloads = [text.encode() for text in texts.values()]
    points = line_protocol.Points(payloads)
    starts = np.cumsum([0, *(len(payload) + 1 for payload in payloads)])
    records, edges = points.records(), pairwise(points.starts.searchsorted(starts).tolist())
    lines = (records[start:stop] for start, stop in edges)
    return {message: its for message, its in zip(texts, lines, strict=True) if any(its)}


def _fits(text: bytes, longest: int) -> bool:
    if len(text) > longest:
        return False
    if text.count(b"[") + text.count(b"{") <= DEEPEST_NESTING:
        return True
    steps = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", text))
    return max(accumulate(steps), default=0) <= DEEPEST_NESTING
