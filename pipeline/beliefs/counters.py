"""How much a counter has gone up, across resets and glitches."""

from __future__ import annotations

from ...simd.compiling import kernel
from ...simd.records import Count, Flag, Record

RESET_BELOW = 0.9  # of the peak; a smaller dip is a meter's jitter


class Counter(Record, permanent=True):
    increase: float
    peak: float
    resets: Count
    fallen: Flag  # the last reading looked like a reset, and the next one will tell


@kernel
def note_count(counter: Counter, last: float, value: float) -> None:
    """800, 0, 1 is a reset and a rise of 1. 800, 0, 801 is a glitch and a rise of 1."""
    if counter.fallen and value < RESET_BELOW * counter.peak:
        counter.resets += 1
        counter.peak = max(last, 0.0)
        counter.increase += counter.peak
    counter.fallen = counter.peak > 0.0 and value < RESET_BELOW * counter.peak
    counter.increase += max(value - counter.peak, 0.0)
    counter.peak = max(counter.peak, value)
