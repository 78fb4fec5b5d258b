"""From payloads to records: JSON objects, lists of them, or bare values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any

import msgspec

from ..cells.json_text import decode_json
from ..cells.records import Record

DEEPEST_NESTING = 64

_ALL_BUT_BRACKETS = re.compile(rb'"(?:[^"\\]|\\.)*+"?|[^"\[\]{}]+', re.DOTALL)
_UNREADABLE = object()
_BROKEN = b"{"  # stands for a payload that is past the limits
_decode = msgspec.json.Decoder().decode


def read_records(
    payloads: Sequence[bytes], longest: int, within: str | None, bare: bool
) -> tuple[list[Record], Sequence[int], list[int]]:
    """The records, the message of each, and the message of each thing that is no record.

    `within` is the path to the records in a message. With `bare`, a lone value is a record too.
    """
    documents = _documents(payloads, longest)
    if within:
        documents = [found or _none_in(found) for found in pluck(documents, within)]
    if set(map(type, documents)) == {dict}:
        return documents, range(len(documents)), []
    records, messages, unread = [], [], []
    for message, document in enumerate(documents):
        if bare and not isinstance(document, dict | list) and document is not _UNREADABLE:
            document = {"value": document}
        for item in document if isinstance(document, list) else (document,):
            if isinstance(item, dict):
                records.append(item)
                messages.append(message)
            else:
                unread.append(message)
    return records, messages, unread


def pluck(records: Sequence[Any], path: str) -> list[Any]:
    """What each record holds at the path, or None. A name with a dot in it is tried first."""
    try:
        return list(map(itemgetter(path), records))
    except (KeyError, TypeError):
        return [_descend(record, path) for record in records]


def _none_in(found: Any) -> Any:
    return found if found == [] else _UNREADABLE


def _descend(cell: Any, path: str) -> Any:
    if isinstance(cell, dict) and path in cell:
        return cell[path]
    for step in path.split("."):
        if isinstance(cell, dict):
            cell = cell.get(step)
        elif isinstance(cell, list) and step.isdecimal() and int(step) < len(cell):
            cell = cell[int(step)]
        else:
            return None
    return cell


def _documents(payloads: Sequence[bytes], longest: int) -> list[Any]:
    short = min(2 * DEEPEST_NESTING, longest)  # too short to close that many brackets
    if max(map(len, payloads), default=0) > short:
        payloads = [it if len(it) <= short or _fits(it, longest) else _BROKEN for it in payloads]
    documents: list[Any] = []
    decoded = map(_decode, payloads)
    while len(documents) < len(payloads):
        try:
            documents.extend(decoded)  # keeps what came before a failure, and can go on after it
        except (msgspec.DecodeError, UnicodeDecodeError):
            documents.append(_lenient(payloads[len(documents)]))
    return documents


def _lenient(payload: bytes) -> Any:
    """What is not strictly JSON: a document with a bare nan in it, or plain text."""
    try:
        text = payload.decode().strip()
        if text.startswith(("{", "[", '"')):
            return decode_json(payload)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _UNREADABLE
    return text if text.isprintable() else _UNREADABLE


def _fits(text: bytes, longest: int) -> bool:
    if len(text) > longest:
        return False
    if text.count(b"[") + text.count(b"{") <= DEEPEST_NESTING:
        return True
    steps = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", text))
    return max(accumulate(steps), default=0) <= DEEPEST_NESTING
