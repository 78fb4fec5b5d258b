"""JSON as programs really write it."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import msgspec

# Python, JavaScript, C and Arduino print these words, and loops leave a last comma. Strings are
# matched so that they are passed over.
_FAULTS = re.compile(
    rb'("(?:[^"\\]++|\\.)*+"?)|(?<![\w.])(?i:[-+]?(?:(nan)(?:\(ind\))?|inf(?:inity)?|ovf))'
    rb"|(,)(?=\s*+[\]}])"
)


def decode_json(text: bytes, kind: Any = Any) -> Any:
    """The document, in which a bare nan or inf becomes a string, and a last comma is allowed."""
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return msgspec.json.decode(_FAULTS.sub(_mended, text), type=kind)


def as_object(cell: Any) -> dict[str, Any]:
    """The cell if it is an object, or the one that it holds as JSON text; else an empty one."""
    if type(cell) is str:
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            cell = msgspec.json.decode(cell)
    return cell if type(cell) is dict else {}


def _mended(found: re.Match[bytes]) -> bytes:
    if found[3]:
        return b" "
    return found[1] or (b'"nan"' if found[2] else b'"inf"')
