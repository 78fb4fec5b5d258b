"""When the level last changed, as the slower regime tracker sees it."""

from __future__ import annotations

from ....simd.compiling import kernel
from ....simd.records import Record, Single


class Changes(Record):
    changed_at: float  # NaN until a change is confirmed
    leap: Single  # the size of recent changes
    old_level: Single  # from the last value; 0 unless a change is suspected


@kernel
def confirm(state: Changes, time: float, leap: float) -> None:
    state.changed_at = time
    state.leap += (abs(leap) - state.leap) * (0.25 if state.leap else 1.0)


@kernel
def note(state: Changes, last_time: float, move: float, expected: float, jumped: float) -> None:
    """A jump becomes a change once the next reading stays nearer to it than to the old level."""
    if state.old_level != 0.0:
        if abs(move) < abs(move - state.old_level):
            confirm(state, last_time, state.old_level)
        state.old_level = 0.0
    elif jumped > 0.05:  # a suspicion is enough, as the next reading has yet to bear it out
        state.old_level = expected - move
