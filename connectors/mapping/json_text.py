"""JSON as programs really write it."""

from __future__ import annotations

import re
from typing import Any

import msgspec

# Python, JavaScript, C and Arduino print these, though JSON has no such words. Strings are matched
# so that they are passed over.
_NOT_FINITE = re.compile(
    rb'("(?:[^"\\]++|\\.)*+"?)|(?<![\w.])(?i:[-+]?(?:(nan)(?:\(ind\))?|inf(?:inity)?|ovf))'
)


def decode_json(text: bytes) -> Any:
    """The document, in which a bare nan or inf, in any case, becomes that word as a string."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return msgspec.json.decode(_NOT_FINITE.sub(_quoted, text))


def _quoted(found: re.Match[bytes]) -> bytes:
    return found[1] or (b'"nan"' if found[2] else b'"inf"')
