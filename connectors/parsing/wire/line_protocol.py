"""InfluxDB line protocol: `measurement,tag=a field=1.5,other=2i 1700000000000000000`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ..cells.feeds import shortened
from ..cells.records import Record

NAME = "InfluxDB line protocol"

_KEY = r"(?:[^\s,=\\]|\\.)++"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_NUMBER = r"[-+]?(?:[0-9]{1,20}[iu]|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)"
_BOOLEANS: dict[str, bool] = dict.fromkeys(("true", "True", "TRUE", "t", "T"), True)
_BOOLEANS |= dict.fromkeys(("false", "False", "FALSE", "f", "F"), False)
_VALUE = rf"{_NUMBER}|{_STRING}|{'|'.join(_BOOLEANS)}|(?i:nan|[-+]?inf)"
_FIELD = re.compile(rf"({_KEY})=({_VALUE})(?:,|\Z)", re.DOTALL)
_TAG = re.compile(rf",({_KEY})=((?:[^\s,\\]|\\.)++)")
_POINT = re.compile(
    rf"((?:[^\s,\\]|\\.)++)((?:,{_KEY}=(?:[^\s,\\]|\\.)++)*+) ++"
    rf"((?:{_KEY}=(?:{_VALUE})(?:,(?=\S)|(?= |\Z)))++)(?: ++(-?[0-9]{{1,19}}))?",
    re.DOTALL,
)
# A line ends at a line feed, unless that is within a string field.
_LINE = re.compile(rf"(?:[^\n=]++|={_STRING}(?![^, \r\n])|=)*+\n?", re.DOTALL)
_NO_POINTS = ("#", "CREATE DATABASE ", "CREATE RETENTION POLICY ")  # comments, and exports' DDL
_ESCAPE = re.compile(r'\\([ ,="\\])')
_LONGEST_CACHED = 1000


def lines_in(text: str) -> Iterator[tuple[int, str]]:
    """The lines that should be points, each with its number counted from 1."""
    number = 1
    for whole in _LINE.findall(text) if '="' in text else text.split("\n"):
        if (line := whole.strip()) and not line.startswith(_NO_POINTS):
            yield number, line
        number += whole.count("\n") or 1


def parse_point(line: str) -> Record | None:
    """The point in the shape of Telegraf's JSON, or None if the line is none."""
    if not (found := _POINT.fullmatch(line)):
        return None
    name, tags, fields, stamp = found.groups()
    return {
        "name": _unescaped(name),
        "tags": _tags(tags) if len(tags) <= _LONGEST_CACHED else _tags.__wrapped__(tags),
        "fields": {_unescaped(key): _value(text) for key, text in _FIELD.findall(fields)},
        "timestamp": stamp and int(stamp),
    }


def is_line_protocol(line: str) -> bool:
    return _POINT.fullmatch(line) is not None


def begins_with_points(text: str) -> bool:
    """A title such as "Logger id=7" is a point too, so most of the first lines must be."""
    points = [is_line_protocol(line) for _, line in lines_in(text[:10_000])][:5]
    return 2 * sum(points) > len(points) or (len(text) > 10_000 and points == [True, False])


def series_name(measurement: str, field: str, tags: Mapping[str, Any]) -> str:
    """As a Flux result is named, so that an export and the live points give the same feeds."""
    return shortened("/".join([measurement, field, *(str(tags[key]) for key in sorted(tags))]))


@lru_cache(1 << 14)
def _tags(text: str) -> dict[str, str]:
    return {_unescaped(key): _unescaped(value) for key, value in _TAG.findall(text)}


def _value(text: str) -> float | int | bool | str:
    if text[0] == '"':
        return _unescaped(text[1:-1])
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    return int(text[:-1]) if text[-1] in "iu" else float(text)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
