"""InfluxDB line protocol: `measurement,tag=a field=1.5,other=2i 1700000000000000000`.

Separators that are escaped, or within a string, are first masked with bytes that UTF-8 never has.
Arrow can then split all lines at once.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..cells.arrays import compute, distinct, from_numpy, from_texts, matches, select, to_numpy
from ..cells.feeds import shortened
from ..cells.records import Record

NAME = "InfluxDB line protocol"

_ESCAPABLE = [b"\\", b'"', b",", b"=", b" ", b"\t"]  # the backslash first, as it escapes itself
_SEPARATORS, _MASKS = b"".join(_ESCAPABLE) + b"\n\v\f\r", bytes(range(0xF6, 0x100))
_MASK, _UNMASK = bytes.maketrans(_SEPARATORS, _MASKS), bytes.maketrans(_MASKS, _SEPARATORS)
_QUOTED = re.compile(rb'"(?<==")([^"]*+)"(?![^, \r\n])')
_ESCAPE = re.compile(r'\\([ ,="\\])')

_BOOLEANS: dict[bytes, bool] = dict.fromkeys(b"true True TRUE t T".split(), True)
_BOOLEANS |= dict.fromkeys(b"false False FALSE f F".split(), False)
_TEXT, _KEY = r"[^\s\v,]+", r"[^\s\v,=]+"
_NUMBER = r"[-+]?([0-9]{1,20}[iu]|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)|(?i:nan|[-+]?inf)"
_STRING = r'"[^\s\v,="]*"'
_FIELD = rf"{_KEY}=({_NUMBER}|{_STRING}|{b'|'.join(_BOOLEANS).decode()})"
_POINT = rf"^{_TEXT}(,{_KEY}={_TEXT})* +{_FIELD}(,{_FIELD})*( +-?[0-9]{{1,19}})?$"
_NO_POINT = "^($|#|CREATE DATABASE |CREATE RETENTION POLICY )"  # comments, and exports' DDL
_STAND_IN, _NOTHING = from_texts(["? ?=0", ""])


class Points:
    """The lines of some texts, but for comments and blank ones, as columns of masked bytes.

    `starts`, `ends`, `valid`, `series` and `stamps` have an entry for each line. `lines`, `keys`
    and `values` have one for each field. A line that is no point has one field of no meaning.
    """

    def __init__(self, texts: Sequence[bytes]) -> None:
        masked = b"\n".join([*map(_masked, texts), b""])
        edges = np.r_[0, np.flatnonzero(np.frombuffer(masked, np.uint8) == ord("\n")) + 1]
        buffers = [None, pa.py_buffer(edges.astype(np.int32)), pa.py_buffer(masked)]
        lines = pa.Array.from_buffers(pa.string(), len(edges) - 1, buffers)
        lines = compute.ascii_trim_whitespace(lines)
        kept = ~matches(_raw(lines), _NO_POINT)
        lines, self.starts, self.ends = select(lines, kept), edges[:-1][kept], edges[1:][kept]
        self.valid = matches(_raw(lines), _POINT)
        if not self.valid.all():
            lines = compute.if_else(from_numpy(self.valid), lines, _STAND_IN)

        parts = compute.ascii_split_whitespace(lines)
        fields = compute.split_pattern(_items(parts, 1), ",")
        pairs = compute.split_pattern(fields.values, "=")
        self.series, self.stamps = _raw(_items(parts, 0)), _items(parts, 2)
        self.lines: NDArray[np.int64] = to_numpy(compute.list_parent_indices(fields))
        self.keys, self.values = _raw(_items(pairs, 0)), _raw(_items(pairs, 1))

    def records(self) -> list[Record | None]:
        """Each line in the shape of Telegraf's JSON, or None if it is no point."""
        fields = list(zip(_each(self.keys, unescaped), _each(self.values, value_of), strict=True))
        spans = pairwise(self.lines.searchsorted(np.arange(len(self.valid) + 1)).tolist())
        columns = _each(self.series, split_series), spans, self.stamps.to_pylist(), self.valid
        return [
            {
                "name": name,
                "tags": tags,
                "fields": dict(fields[start:stop]),
                "timestamp": int(stamp) if stamp else None,
            }
            if valid
            else None
            for (name, tags), (start, stop), stamp, valid in zip(*columns, strict=True)
        ]


def line_numbers(text: bytes, offsets: NDArray[np.intp]) -> NDArray[np.intp]:
    """Counted from 1, and with the line feeds within strings."""
    return 1 + np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")).searchsorted(offsets)


def begins_with_points(text: bytes) -> bool:
    """A title such as "Logger id=7" is a point too, so most of the first lines must be."""
    valid = Points([text[:10_000]]).valid[:5].tolist() if b"=" in text else []
    return 2 * sum(valid) > len(valid) or (len(text) > 10_000 and valid == [True, False])


def series_name(measurement: str, field: str, tags: Mapping[str, Any]) -> str:
    """As a Flux result is named, so that an export and the live points give the same feeds."""
    return shortened("/".join([measurement, field, *(str(tags[key]) for key in sorted(tags))]))


def split_series(series: bytes) -> tuple[str, dict[str, str]]:
    """The measurement and the tags."""
    measurement, *tags = series.split(b",")
    pairs = (tag.partition(b"=") for tag in tags)
    return unescaped(measurement), {unescaped(key): unescaped(text) for key, _, text in pairs}


def value_of(written: bytes) -> float | int | bool | str:
    if written.startswith(b'"'):
        return unescaped(written[1:-1])
    if written in _BOOLEANS:
        return _BOOLEANS[written]
    return int(written[:-1]) if written[-1] in b"iu" else float(written)


def unescaped(masked: bytes) -> str:
    text = masked.translate(_UNMASK).decode(errors="replace")
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _masked(text: bytes) -> bytes:
    for sign in _ESCAPABLE if b"\\" in text else ():
        text = text.replace(b"\\" + sign, b"\\" + sign.translate(_MASK))
    parts = _QUOTED.split(text)
    parts[1::2] = map(bytes.translate, parts[1::2], repeat(_MASK))
    return b'"'.join(parts)


def _raw(texts: pa.Array) -> pa.Array:
    """Masked text is not UTF-8, which only Arrow's functions for ASCII overlook."""
    return texts.view(pa.binary())


def _items(lists: pa.Array, place: int) -> pa.Array:
    """Each list's item at this place, or an empty text if it is shorter."""
    edges = to_numpy(lists.offsets)
    wanted = edges[:-1] + place
    present = wanted < edges[1:]
    items = lists.values.take(from_numpy(wanted * present))
    return items if present.all() else compute.if_else(from_numpy(present), items, _NOTHING)


def _each(cells: pa.Array, read: Callable[[bytes], Any]) -> list[Any]:
    """Every cell as read. Equal ones are read once."""
    written, codes = distinct(cells)
    results = list(map(read, written))
    return [results[code] for code in codes.tolist()]
