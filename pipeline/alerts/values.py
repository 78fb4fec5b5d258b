"""Judge a feed's values, so that one cause raises one alert.

A jump also moves the level, and new noise also makes jumps. So whichever of `jumped`, `drifted` and
`noisy` comes first stands for the whole episode, which ends once none of them has held for a while.
Only a graver finding takes its place: a drift after noise, or a new or wild jump after either.
"""

from __future__ import annotations

import numpy as np

from ...simd.compiling import kernel, subroutine
from ..beliefs.clock import DAY
from ..beliefs.drain.flow import FALLS
from ..beliefs.numeric.trackers import ACCUMULATOR
from ..detectors import durations, envelope
from ..detectors.repetition import note_alternation
from ..detectors.state import HISTORY, Log, clear_alert, is_active, raise_alert
from ..fleet import draining
from ..fleet.row import YES, Feed
from .kinds import drifted, frozen, idle, jumped, noisy, saturated

EPISODE = jumped.ALERT.mask | drifted.ALERT.mask | noisy.ALERT.mask

_CALM_HOURS, _CALM_MOVES = 24, 24  # both must pass for an episode to end
_EASE = 0.4  # of the margins, for an episode to go on
_FAR_TAIL = 1e-5  # so wild a jump is news even during an episode of drift or noise
_FEWEST_MOVES = 40
_ONE_WAY = 0.1  # a meter or a wallet makes fewer than this share of its moves the other way
_ORDINARY = 3.0  # times the mean move
_SELDOM = 0.25  # a feed that moves at fewer than this share of its readings rests between moves


@kernel
def _is_a_total(feed: Feed) -> bool:
    """A declared total may go anywhere, and stays put when nothing happens."""
    declared = feed.declared
    wallet = declared.drains == YES or feed.summed
    return wallet or declared.counter == YES or declared.feed_class == ACCUMULATOR


@kernel
def _goes_both_ways(feed: Feed) -> bool:
    return _ONE_WAY < feed.health.envelope.rising < 1.0 - _ONE_WAY and not _is_a_total(feed)


@kernel
def _drains(feed: Feed) -> bool:
    """A noisy gauge moves both ways, yet its level keeps to no band, and a leap up is a top-up."""
    return draining.direction(feed) == FALLS


@kernel
def note_number(feed: Feed, slot: int, last: float, expected: float, tail: float, log: Log) -> None:
    """`tail` is the chance that the forecast gave to a reading so far out."""
    health, time, move = feed.health, feed.cadence.last_time, feed.last_value - last
    pair = health.alternation
    last_move, wavered_long = pair.last_move, frozen.has_wavered_long(feed)
    third_value = note_alternation(pair, move)
    if move == 0.0:
        health.run_readings += 1
        if health.run_readings > frozen.FEWEST_IF_RESTLESS:
            _judge_run(feed, slot, log)
        return
    _end_run(feed, last)
    if third_value and wavered_long:  # as a television does on standby
        pair.wavered_at = last - 0.5 * last_move
    at_rest = abs(last + 0.5 * move - pair.wavered_at) < 0.25 * abs(move)
    if not third_value and frozen.wavers(feed) and not at_rest:
        raise_alert(health, slot, frozen.BIT, time, frozen.gather(feed, time), log)
    else:
        clear_alert(health, frozen.BIT)
        _judge_move(feed, slot, move, last_move, expected, tail, log)


@kernel
def _end_run(feed: Feed, value: float) -> None:
    health = feed.health
    if not is_active(health, frozen.BIT):
        health.heard_off = health.heard_off or value == 0.0
        if health.run_readings >= frozen.FEWEST_REPEATS and value != 0.0:
            at_top = envelope.offset(health.envelope, value) >= health.envelope.high  # a full valve
            if at_top or health.run_readings >= health.runs.longest[1]:
                health.alternation.rested_at = value
    clear_alert(health, idle.BIT)
    durations.note(health.runs, health.run_readings, health.run_readings)
    health.run_start, health.run_readings = feed.cadence.last_time, 1


@kernel
def _has_rested_here(feed: Feed) -> bool:
    health = feed.health
    if feed.last_value == 0.0:  # a solar meter that starts at noon has yet to show its first night
        return health.heard_off or health.run_start < health.first_time + 2 * DAY
    return np.float32(feed.last_value) == health.alternation.rested_at


@kernel
def _is_at_rest(feed: Feed) -> bool:
    health = feed.health
    seldom = feed.model.levels.moves < _SELDOM * (feed.readings - health.run_readings)
    one_way = health.envelope.moves >= durations.KEPT and not _goes_both_ways(feed)
    declared = _is_a_total(feed) or feed.declared.on_change == YES
    return _has_rested_here(feed) or seldom or one_way or declared


@kernel
def _has_reached_a_bound(feed: Feed) -> bool:
    """Whether it came to an end of its range by an ordinary move, as a battery does when full."""
    shown, last_move = feed.health.envelope, feed.health.alternation.last_move
    seen = np.float32(envelope.offset(shown, feed.last_value))
    return not shown.low < seen < shown.high and abs(last_move) <= _ORDINARY * shown.step


@subroutine
def _judge_run(feed: Feed, slot: int, log: Log) -> None:
    health, time = feed.health, feed.cadence.last_time
    if feed.readings - health.run_readings < HISTORY or health.runs.count < durations.KEPT:
        return
    if _is_at_rest(feed):
        if idle.is_long(feed, health.runs, health.run_readings, health.run_start):
            raise_alert(health, slot, idle.BIT, time, idle.gather(feed, time), log)
        return
    if _has_reached_a_bound(feed) and time < health.run_start + DAY:
        return
    # A sensor that fails to -127 has been reported for the jump, and that alert stays.
    reported = is_active(health, jumped.BIT) and health.episode.value == feed.last_value
    if frozen.repeats(feed) and not reported:
        raise_alert(health, slot, frozen.BIT, time, frozen.gather(feed, time), log)


@kernel
def _judge_move(
    feed: Feed, slot: int, move: float, last_move: float, expected: float, tail: float, log: Log
) -> None:
    health, episode, time = feed.health, feed.health.episode, feed.cadence.last_time
    known, two_sided = health.envelope.moves >= _FEWEST_MOVES, _goes_both_ways(feed)
    begun = health.active & EPISODE != 0
    jump = known and jumped.holds(feed, tail, two_sided) and not _has_rested_here(feed)
    jump = jump and not (move > 0.0 and _drains(feed))
    news = not begun or episode.calm_moves == _CALM_MOVES or tail < _FAR_TAIL
    if jump and news and not is_active(health, jumped.BIT):
        health.active &= ~EPISODE
        jumped.keep_evidence(feed, expected)
        raise_alert(health, slot, jumped.BIT, time, jumped.gather(feed, time), log)
    envelope.note_move(health.envelope, feed.last_value, move, last_move, feed.cadence.pace)
    drifted.note_tail(feed, tail)
    drift = known and two_sided and drifted.holds(feed, _EASE if begun else 1.0)
    drift = drift and not _drains(feed)
    noise = known and two_sided and noisy.holds(feed, _EASE if begun else 1.0)
    outgrown = is_active(health, noisy.BIT) and drift and drifted.holds(feed, 1.0)
    if outgrown or (drift and not (begun or jump)):
        clear_alert(health, noisy.BIT)
        drifted.keep_evidence(feed)
        raise_alert(health, slot, drifted.BIT, time, drifted.gather(feed, time), log)
    elif noise and not (begun or jump):
        raise_alert(health, slot, noisy.BIT, time, noisy.gather(feed, time), log)
    if jump or drift or noise:
        episode.calm_hours = episode.calm_moves = 0
    elif begun:
        episode.calm_moves = min(episode.calm_moves + 1, _CALM_MOVES)
        if episode.calm_moves == _CALM_MOVES and episode.calm_hours >= _CALM_HOURS:
            health.active &= ~EPISODE


@kernel
def note_state(feed: Feed, slot: int, last: float, gap: float, log: Log) -> None:
    """For an on/off feed: whether it chatters, or has kept to its resting state for too long."""
    health, runs, time = feed.health, feed.model.on_off.runs, feed.cadence.last_time
    noisy.note_state(feed, slot, feed.last_value != last, gap, log)
    if runs.readings == 0:
        runs.start, runs.readings = time - gap, 1
    if feed.last_value != last:
        runs.on_seconds += (time - runs.start) * last
        runs.off_seconds += (time - runs.start) * (1.0 - last)
        if last == 0.0 or saturated.rests_on(feed):
            durations.note(runs.ended, runs.readings, runs.readings)
        runs.start, runs.readings = time, 0
        clear_alert(health, idle.BIT)
        clear_alert(health, frozen.BIT)
    runs.readings += 1
    resting = feed.last_value == 0.0 or saturated.rests_on(feed)
    if resting and runs.ended.count >= durations.KEPT:
        if not idle.is_long(feed, runs.ended, runs.readings, runs.start):
            return
        if feed.declared.detector == YES:
            raise_alert(health, slot, frozen.BIT, time, frozen.gather(feed, time), log)
        else:
            raise_alert(health, slot, idle.BIT, time, idle.gather(feed, time), log)
