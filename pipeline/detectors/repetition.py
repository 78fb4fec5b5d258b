"""Runs of readings that say nothing new: of one value, or of two values by turns."""

from __future__ import annotations

from ...simd.compiling import kernel
from ...simd.records import Count, Record, Short, Single
from .durations import Durations


class Alternation(Record):
    """The present run of readings that take only two values."""

    last_move: Single
    readings: Short
    moves: Short
    longest: Short  # of the runs that have ended
    second_longest: Short
    rested_at: Single  # the value of the last long run of one value
    wavered_at: Single  # and the middle of the last long run of two


class StateRuns(Record):
    """What an on/off feed keeps about the states that it has rested in."""

    ended: Durations  # the runs of its resting state, in readings
    start: float  # of the present run
    readings: Count
    on_seconds: Single  # in the runs that have ended
    off_seconds: Single


@kernel
def note_alternation(state: Alternation, move: float) -> bool:
    """Take in a change, which is 0 for a repeat, and return whether a third value ended the run."""
    move = min(max(move, -3e38), 3e38)
    ended = move != 0.0 and abs(move + state.last_move) > 1e-4 * abs(move)
    if ended:
        if state.moves >= 3:  # fewer make a run of one value
            state.second_longest = max(state.second_longest, min(state.longest, state.readings))
            state.longest = max(state.longest, state.readings)
        state.readings, state.moves = 1, 0
    state.readings = min(state.readings + 1, 0xFFFF)
    if move != 0.0:
        state.last_move, state.moves = move, min(state.moves + 1, 0xFFFF)
    return ended
