"""What a feed has shown: the range of its readings, and the records of a few running means.

A statistic is out of character when it passes its own record by a margin. That needs no law for
it: of n alike stretches, the last holds the record with chance 1 / n, and beats it by a margin less
often still. So false alarms thin out as a feed ages.

A record is accepted only slowly, over a sixth of the feed's age, or a slow drift would carry the
record along with it. It fades over half a year.
"""

from __future__ import annotations

import math

from ...simd.compiling import kernel
from ...simd.records import Flag, Record, Short, Single, Small

# Chosen on the public feeds, with faults put in.
LEVEL_SPAN, PEAK_SPAN, TYPICAL_SPAN = 24, 32, 2000  # readings in a running mean
# Half an hour of passing clouds is no fault, so a fast feed's roughness spans more readings.
_ROUGHNESS_SECONDS, _LONGEST_SPAN = 9600.0, 160.0
_LAG_OF_AGE, _LONGEST_LAG, _FADING = 1 / 6, 20 * 24.0, 180 * 24.0  # hours
SETTLING = 48  # hours in which records are accepted at once, as a feed shows its first days
_YOUNG_HOURS, _YOUNG_MOVES = 34.0, 100.0  # at either, margins are doubled
_STARTING = 8  # moves that are left out, since many devices start with a false reading
_OUTER = 0.35  # of the level's band, at each end

_FARTHEST = 1e30  # from the origin; single precision holds sums of these


class Peak(Record):
    """A running mean that is watched for rising."""

    recent: Single
    typical: Single
    highest: Single
    accepted: Single


class SeenRange(Record):
    origin: float  # the values below are measured from it
    low: Single  # of the readings
    high: Single
    level: Single  # their running mean
    lowest_level: Single
    highest_level: Single
    accepted_low: Single
    accepted_high: Single
    rising: Single  # the share of moves that go up
    step: Single  # the mean size of a move
    roughness: Peak  # of a number; for an on/off feed, its flips in a day
    gaps: Peak  # their logarithm
    moves: Short
    gap_count: Short
    hours: Short  # for which the feed has been watched
    hour: Short  # of the last reading
    swings: Small  # of the level, from one end of its band to the other
    swung_high: Flag


@kernel
def youth(state: SeenRange, moves: int) -> float:
    """The factor on every margin, while the feed has yet to show a few days and many moves."""
    return 1.0 + (_YOUNG_HOURS / (state.hours + 0.5)) ** 2 + _YOUNG_MOVES / (moves + 1.0)


@kernel
def pass_hours(state: SeenRange, time: float) -> int:
    """Accept and fade the records, and return the hours since the last reading, up to a day."""
    hour = math.floor(time * (1.0 / 3600.0)) & 0xFFFF
    if hour == state.hour:
        return 0
    hours = min((hour - state.hour) & 0xFFFF, 24) if state.hours else 1
    state.hour, state.hours = hour, min(state.hours + hours, 0xFFFF)
    lag = min(_LAG_OF_AGE * state.hours, _LONGEST_LAG)
    accepted = 1.0 if state.hours <= SETTLING else min(hours / lag, 0.2)
    faded, level = hours / _FADING, state.level
    state.low += faded * (level - state.low)
    state.high += faded * (level - state.high)
    state.lowest_level += faded * (level - state.lowest_level)
    state.highest_level += faded * (level - state.highest_level)
    state.accepted_low += accepted * (state.lowest_level - state.accepted_low)
    state.accepted_high += accepted * (state.highest_level - state.accepted_high)
    for peak in (state.roughness, state.gaps):
        peak.highest += faded * (peak.recent - peak.highest)
        peak.accepted += accepted * (peak.highest - peak.accepted)
    return hours


@kernel
def note_peak(peak: Peak, observed: float, count: int, span: float) -> None:
    """`count` includes this one."""
    peak.recent += (observed - peak.recent) / min(count, span)
    peak.typical += (observed - peak.typical) / min(count, TYPICAL_SPAN)
    peak.highest = max(peak.highest, peak.recent)
    if count < span:
        peak.highest = peak.accepted = peak.recent


@kernel
def offset(state: SeenRange, value: float) -> float:
    return min(max(value - state.origin, -_FARTHEST), _FARTHEST)


@kernel
def note_move(state: SeenRange, value: float, move: float, last_move: float, pace: float) -> None:
    """Take in a reading that differs from the last."""
    state.moves = moves = min(state.moves + 1, 0xFFFF)
    state.rising += ((move > 0.0) - state.rising) / min(moves, TYPICAL_SPAN)
    if moves <= _STARTING:
        state.origin = value
        return
    moves -= _STARTING
    seen, width = offset(state, value), state.high - state.low
    if moves > LEVEL_SPAN:  # one wild reading at most doubles the range
        seen = min(max(seen, state.low - width), state.high + width)
    state.low, state.high = min(state.low, seen), max(state.high, seen)
    _note_level(state, seen, moves)
    # Noise shows as a move that the next one undoes. A step or a ramp does not count.
    size = min(abs(move), state.high - state.low)
    undone = min(size, abs(last_move)) if (move > 0.0) != (last_move > 0.0) else 0.0
    state.step += (size - state.step) / min(moves, TYPICAL_SPAN)
    span = min(max(_ROUGHNESS_SECONDS / max(pace, 1.0), PEAK_SPAN), _LONGEST_SPAN)
    note_peak(state.roughness, math.log(undone + 0.25 * state.step + 1e-37), moves, span)


@kernel
def _note_level(state: SeenRange, seen: float, moves: int) -> None:
    state.level = level = state.level + (seen - state.level) / min(moves, LEVEL_SPAN)
    state.lowest_level = min(state.lowest_level, level)
    state.highest_level = max(state.highest_level, level)
    if moves < LEVEL_SPAN:
        state.lowest_level = state.highest_level = state.accepted_low = state.accepted_high = level
    end = _OUTER * (state.accepted_high - state.accepted_low)
    if level < state.accepted_low + end if state.swung_high else level > state.accepted_high - end:
        state.swung_high = not state.swung_high
        state.swings = min(state.swings + (state.hours > 6), 255)
