"""When the level last changed, as the slower regime tracker sees it."""

from __future__ import annotations

from ....simd.compiling import kernel
from ....simd.records import Record, Single

# Tuned.
_SUSPECTED = 0.05  # a low chance of a jump is enough, as the next reading has yet to bear it out
_LEAP_GAIN = 0.25


class Changes(Record):
    changed_at: float  # NaN until a change is confirmed
    leap: Single  # the size of recent changes
    old_level: Single  # from the last value; 0 unless a change is suspected


@kernel
def confirm(state: Changes, time: float, leap: float) -> None:
    state.changed_at = time
    state.leap += (abs(leap) - state.leap) * (_LEAP_GAIN if state.leap else 1.0)


@kernel
def note(state: Changes, last_time: float, move: float, expected: float, jumped: float) -> None:
    """A jump becomes a change once the next reading stays nearer to it than to the old level."""
    if state.old_level != 0.0:
        if abs(move) < abs(move - state.old_level):
            confirm(state, last_time, state.old_level)
        state.old_level = 0.0
    elif jumped > _SUSPECTED:
        state.old_level = expected - move
