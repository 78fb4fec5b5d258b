"""What a row keeps about its device."""

from __future__ import annotations

from ...simd.records import Count, Record


class Presence(Record):
    last_text: float  # the time of the latest text state, such as "heat", or 0
    cause: Count  # the key of the cause that a silence was put down to, or 0
    cause_since: Count  # the start of that silence, in Unix seconds modulo 2**32
