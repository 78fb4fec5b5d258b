"""Spans of time, such as "2026-03-14 00:00 to 01:00". A reading is at its start."""

from __future__ import annotations

import re

import pyarrow as pa

from .arrays import compute, matches

_CLOCK = r"\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_ZONE = r" ?(?:[A-Z]{1,5})?(?:[-+]\d\d?:?(?:\d\d)?)?(?: ?\(.*\))?"
_DATE = r"(?:\d{1,4}[-./]\d\d?[-./]\d{2,4}|(?:\d\d? \pL{3,9}|\pL{3,9} \d\d?,) \d{4})"
_TO = r"(?:\s+(?:to|until|bis|-|~)\s+|\s*[\x{2013}\x{2014}]\s*|/)"
_ENDS = (  # the second group is a zone that is written once for both ends
    rf"^(.*?{_CLOCK} ?(?:Z|[A-Z]{{3,5}}|[-+]\d\d:?\d\d)){_TO}.*{_CLOCK}{_ZONE}()$",
    rf"^(.*?{_CLOCK})(?:{_TO}|-{_DATE}[ T]).*?{_CLOCK}({_ZONE})$",
    rf"^({_DATE}){_TO}{_DATE}()$",
)
_GLUED = re.compile(r"[\sT]([0-9]{1,2}):([0-9]{2})-([0-9]{1,2}):([0-9]{2})$")
_SAMPLE = 64
_LARGEST_OFFSET = 14 * 60  # minutes


def starts(texts: pa.Array) -> pa.Array:
    """Each span as its start. Other cells stay as they are."""
    if not matches(texts, rf"{_CLOCK}.*{_TO}|{_DATE}\D.*{_DATE}").any():
        return texts
    for pattern in _ENDS:
        texts = compute.replace_substring_regex(texts, pattern, r"\1\2")
    return texts


def has_glued_spans(texts: pa.Array) -> bool:
    """Whether "00:00-00:30" is a span here. As an offset, it would not move with the clock."""
    found = (_GLUED.search(text.rstrip()) for text in texts[:_SAMPLE].to_pylist())
    spans = {(int(it[1]) * 60 + int(it[2]), int(it[3]) * 60 + int(it[4])) for it in found if it}
    ends, lengths = {end for _, end in spans}, {(end - start) % 1440 for start, end in spans}
    if any(end > _LARGEST_OFFSET for end in ends):
        return True
    return len(ends) > 2 or (len(ends) == 2 and len(lengths) == 1 and len(spans) == 2)


def without_glued_ends(texts: pa.Array) -> pa.Array:
    return compute.replace_substring_regex(texts, r"([\sT]\d\d?:\d\d)-\d\d?:\d\d\s*$", r"\1")
