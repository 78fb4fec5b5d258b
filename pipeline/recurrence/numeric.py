"""A numeric feed's step: its unit, its lattice, and the leaps that its smooth models never see."""

from __future__ import annotations

import math

from ...scoring.distribution import Distribution
from ...scoring.persistence import MOVES_KEPT, PLACES, remember, usual_moves
from ...simd.compiling import kernel
from ...simd.lanes import Lanes, count, smallest, where
from ...simd.records import clear
from ..beliefs.cadence import share_within, short_gap
from ..beliefs.counters import RESET_BELOW
from ..beliefs.families import Family, uses
from ..beliefs.numeric import analogues, glitches, horizon, levels, resets, trackers
from ..beliefs.numeric.lattice import note_move, step_of
from ..beliefs.question import FORECAST, LIMIT_CHECK, OUTLOOK, Question
from ..fleet.draining import is_ledger
from ..fleet.row import NO, YES, Feed

_PROPORTION = 1e12  # moves are held this far above or below the unit, and squared in 32 bits
_DWARFED = 2.0**-12  # of the largest move learned, which the long-run means remember for ages
# Tuned. An undeclared counter has made so many moves, mostly up, and then falls to a small share.
_COUNTER_MOVES, _COUNTER_RISES, _COUNTER_FALL = 8, 0.7, 0.2
_SAWTOOTH_FALLS = 3  # among the kept moves, each at least half as deep as this one


@kernel
def _moving(feed: Feed, stay: float, moves: Lanes) -> Distribution:
    step, decimal = step_of(feed.lattice, feed.unit / _PROPORTION)
    last = feed.last_value
    low, high = min(feed.declared.minimum, last), max(feed.declared.maximum, last)
    return Distribution(last, stay, moves, feed.unit, step, decimal, low, high)


@kernel
def start(feed: Feed, question: Question, unit: float) -> None:
    if feed.persistence.kept:  # moves between 0 and 1, or in a unit that was given up
        clear(feed.persistence)
    levels.start(feed.model.levels, question, feed.persistence.changes)
    clear(feed.pending)  # they are in the old unit
    feed.unit, feed.octaves = max(unit, 1e-200), 0


@kernel
def _in_units(feed: Feed, change: float) -> float:
    size = min(max(abs(change) / feed.unit, 1.0 / _PROPORTION), _PROPORTION)
    return math.copysign(size, change) if change != 0.0 else 0.0


@kernel
def _falls_like_a_counter(feed: Feed, value: float) -> bool:
    past, declared = feed.persistence, feed.declared
    if declared.counter == NO or not uses(declared.without, Family.RESETS):
        return False
    if declared.counter == YES:
        return 0.0 <= value < RESET_BELOW * feed.last_value
    fell = 0.0 <= value < _COUNTER_FALL * feed.last_value
    rising = count(past.recent > 0.0) >= _COUNTER_RISES * past.kept
    return fell and past.kept >= _COUNTER_MOVES and rising


@kernel
def _no_sooner_than_usual(feed: Feed, question: Question) -> Question:
    """The same question, put off until the feed's next reading could well have come."""
    time, gap, pace, long_gap, feed_class, without = question
    shortest, _ = analogues.gaps_seen(feed.model.levels.analogues, feed.persistence.kept, 0)
    later = max(gap, min(shortest, long_gap), short_gap(feed.cadence) or pace)
    return Question(time + (later - gap), later, pace, long_gap, feed_class, without)


@kernel
def step(
    feed: Feed, question: Question, value: float, asked_for: int
) -> tuple[Distribution, Distribution]:
    model, past, last = feed.model.levels, feed.persistence, feed.last_value
    usual, share = usual_moves(past), 1.0
    modelled = question if asked_for == FORECAST else _no_sooner_than_usual(feed, question)
    forecast = levels.predict(model, past, usual, modelled)
    stay, moves = forecast.stretch.stay, forecast.moves
    if asked_for == OUTLOOK and is_ledger(feed):  # it moves by whole transfers, or not at all
        share = share_within(feed.cadence, question.gap)
        stay = 1.0 - (1.0 - stay) * share
    elif question.gap < modelled.gap:
        share, lattice = question.gap / modelled.gap, _moving(feed, stay, moves).step
        stay, moves = horizon.part_way(stay, moves, lattice / feed.unit, share)
    reset = resets.chance(feed.resets, question.time, question.gap)
    if feed.glitches.in_doubt:
        accumulates = model.trackers.classes[trackers.ACCUMULATOR]
        back = glitches.chance_of_return(feed.glitches, accumulates)
        back *= 1.0 if asked_for == LIMIT_CHECK else share
        stay, moves = glitches.with_leap(
            stay, moves, back, _in_units(feed, feed.glitches.before - last), 1.0
        )
    elif reset > 0.0 and last > 0.0:
        stay, moves = glitches.with_leap(stay, moves, reset, _in_units(feed, -last), 0.0)
    forecasts = _moving(feed, stay, moves), _moving(feed, past.stay, usual)
    if not math.isnan(value):
        _learn(feed, forecast, question, value)
    return forecasts


@kernel
def _is_a_leap(feed: Feed, question: Question, move: float, fell: bool) -> bool:
    """Falls that come every few moves, as in a sawtooth, are moves to learn like any other."""
    past = feed.persistence
    if fell and count(past.recent < 0.5 * move) < _SAWTOOTH_FALLS:
        return True
    return uses(question.without, Family.GLITCHES) and glitches.is_far_out(past, move)


@kernel
def _learn(feed: Feed, forecast: levels.NumericForecast, question: Question, value: float) -> None:
    model, past = feed.model.levels, feed.persistence
    change, fell = value - feed.last_value, _falls_like_a_counter(feed, value)
    if feed.last_value > 0.0:
        resets.learn(feed.resets, question.time, question.gap, fell)
    shifted = False
    if feed.glitches.in_doubt:
        shifted = not glitches.settle(feed.glitches, feed.last_value, value)
        change = change if shifted else value - feed.glitches.before
    elif _is_a_leap(feed, question, _in_units(feed, change), fell):
        feed.glitches.in_doubt, feed.glitches.before = True, feed.last_value
        feed.glitches.is_reset = fell
        return

    move = _in_units(feed, change)
    levels.learn(model, past, forecast, question, move)
    if shifted:
        # The models measure from the last value, so they follow a new level without learning it.
        leap = _in_units(feed, feed.last_value - feed.glitches.before)
        if not feed.glitches.is_reset:
            levels.note_shift(model, question, leap)
        remember(past, leap)
        analogues.remember(model.analogues, forecast.now)
    remember(past, move)
    if change == 0.0:
        return
    analogues.remember(model.analogues, forecast.now)
    if uses(question.without, Family.LATTICE):
        note_move(feed.lattice, value - change, value)
    if _has_changed_scale(feed, move):
        feed.unit = 0.0  # the next move starts the model afresh
        clear(feed.pending)
    while abs(move) > 1 << feed.octaves:
        feed.octaves += 1


@kernel
def _has_changed_scale(feed: Feed, move: float) -> bool:
    """Whether this move dwarfs all earlier ones, or ends a long run that one of them dwarfs.

    A long run fills all the kept moves, or three quarters of a young feed's.
    """
    past, dwarfed = feed.persistence, _DWARFED * (1 << feed.octaves)
    if abs(move) >= dwarfed:
        return abs(move) >= min((1 << feed.octaves) / _DWARFED, _PROPORTION)
    run = smallest(where(abs(past.recent) >= dwarfed, PLACES, past.kept))
    return run >= min(0.75 * feed.model.levels.moves, MOVES_KEPT)
