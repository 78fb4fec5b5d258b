"""The body of a request as messages: one for each line, or for each item of an array."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from ....pipeline.readings import InputError
from ..cells.json_text import decode_json
from ..rules import TICKS_PER_SECOND
from ..wire.line_protocol import NAME, Points, line_numbers
from .documents import DEEPEST_NESTING
from .envelopes import UNREADABLE, Documents, Envelope, Messages, receipt

MOST_READINGS = 500_000
LONGEST_LINE = 2**16  # bytes
TICKS_A_SECOND = TICKS_PER_SECOND | {"n": 10**9, "u": 10**6, "m": 1 / 60, "h": 1 / 3600}

_MOST_COMMAS = 10 * MOST_READINGS


class TooLarge(InputError):
    """A body with more readings than one request may bring."""


def read_lines(body: bytes, origin: str, now: float) -> tuple[Messages, Sequence[int]]:
    """A message for each line that is not blank, and each one's line number."""
    _refuse_past(body.count(b"\n", 0, -1) + 1, MOST_READINGS)
    _refuse_past(body.count(b","), _MOST_COMMAS)
    lines = body.removeprefix(codecs.BOM_UTF8).split(b"\n")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    return _messages(body, [lines[number - 1] for number in numbers], numbers, origin, now), numbers


def read_json(body: bytes, origin: str, now: float) -> tuple[Messages, Sequence[int]]:
    """A message for one object, or for each in an array, and each one's place counted from 1."""
    _refuse_past(body.count(b","), _MOST_COMMAS)  # before any object is built
    text = body.removeprefix(codecs.BOM_UTF8).strip()
    try:
        items = decode_json(
            text if text.startswith(b"[") else b"[" + text + b"]", list[msgspec.Raw]
        )
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"The body is not one JSON value, or is nested over {DEEPEST_NESTING} deep. "
            "Send a reading on each line as application/x-ndjson."
        ) from error
    _refuse_past(len(items), MOST_READINGS)
    numbers = range(1, len(items) + 1)
    return _messages(body, list(map(bytes, items)), numbers, origin, now), numbers


def read_points(
    body: bytes, origin: str, now: float, precision: str | None = None
) -> tuple[Messages, Sequence[int]]:
    """A message for each line of line protocol. With no `precision`, times go by their size."""
    _refuse_past(body.count(b"\n", 0, -1) + 1, MOST_READINGS)
    _refuse_past(body.count(b"="), _MOST_COMMAS)
    text = body.removeprefix(codecs.BOM_UTF8)
    parsed = Points([text])
    _refuse_past(len(parsed.keys), MOST_READINGS)
    spans = zip(parsed.starts.tolist(), parsed.ends.tolist(), strict=True)
    payloads, points = [text[start:end].strip() for start, end in spans], []
    for payload, point in zip(payloads, parsed.records(), strict=True):
        if point and point["timestamp"] and precision:
            point["timestamp"] /= TICKS_A_SECOND[precision]
        sound = point and len(payload) <= LONGEST_LINE and _is_utf8(payload)
        points.append(point if sound else UNREADABLE)
    numbers = line_numbers(text, parsed.starts).tolist()
    messages = _messages(body, payloads, numbers, origin, now)
    return replace(messages, decoded=Documents(points, [NAME] * len(points))), numbers


def _is_utf8(line: bytes) -> bool:
    return line.isascii() or line.decode(errors="ignore").encode() == line


def _refuse_past(count: int, most: int) -> None:
    if count > most:
        raise TooLarge(f"A body may hold {MOST_READINGS:,} lines or readings. Split it.")


def _messages(
    body: bytes, payloads: list[bytes], numbers: Sequence[int], origin: str, now: float
) -> Messages:
    return Messages(
        payloads,
        lambda index: Envelope(origin, now, f"line {numbers[index]}"),
        receipts=[receipt(body)],
        together=True,
        longest=LONGEST_LINE,
    )
