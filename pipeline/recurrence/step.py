"""The per-reading recurrence: forecast, score, then learn. Every interface runs this one loop."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ...scoring.by_age import AGES
from ...scoring.distribution import (
    LEVELS,
    QUANTILES,
    Distribution,
    mean,
    probability_below,
    quantiles,
    tail_chance,
)
from ...scoring.tally import count_pit, score
from ...simd.compiling import entry, kernel
from ...simd.lanes import Lanes, pack
from ...simd.records import prefetch
from ..alerts import watch
from ..alerts.kinds import approaching, drifted, miscalibrated, offline, saturated
from ..alerts.kinds import threshold as limits
from ..beliefs.cadence import hold
from ..beliefs.on_off import role, switch
from ..beliefs.question import BELIEF, FORECAST, LIMIT_CHECK, OUTLOOK
from ..detectors.state import Log, is_active, log_cleared
from ..fleet.downtime import UNDATED, Outages, after_a_chance, unheard
from ..fleet.draining import is_ledger
from ..fleet.row import NO, YES, Feed, feed_at
from ..readings import TEXT_STATE, Outcome
from . import drain, outlook, pending
from .arguments import ABOVE, AGE, BELOW, HELD, ON_CHANGE, ROLE, BeliefQuery, RowColumns
from .belief import begin, follow, forecast_then_learn, reports_changes
from .predictions import keep, prediction_at
from .sorting import ByFeed

Floats = NDArray[np.float64]

_READ, _LOOK, _CHECK, _OUTLOOK, _FORESEE = range(5)


@kernel
def refusal_of(feed: Feed, time: float, value: float) -> int:
    if feed.declared.on_off == YES and value != 0.0 and value != 1.0:
        return Outcome.OUT_OF_RANGE.value
    if not feed.declared.minimum <= value <= feed.declared.maximum:
        return Outcome.OUT_OF_RANGE.value
    if feed.declared.rearm and value == 0.0:
        return Outcome.REARM.value
    if feed.readings > 0 and time < feed.cadence.last_time:
        return Outcome.LATE.value
    if feed.readings > 0 and time == feed.cadence.last_time and value == feed.last_value:
        return Outcome.DUPLICATE.value
    return Outcome.ACCEPTED.value


@kernel
def _is_state(value: float) -> bool:
    return value == 0.0 or value == 1.0


@kernel
def _takes_no_words(feed: Feed) -> bool:
    """A thermometer's "offline" is no reading of 0. Booleans may be declared numbers, though."""
    booleans = feed.declared.on_off == NO and _is_state(feed.last_value)
    return feed.numeric and not feed.said_on_off and not booleans


@kernel
def _disproves_words(feed: Feed, value: float) -> bool:
    """Whether a feed that began with a word is one of numbers. A switch may send one stray."""
    return not _is_state(value) and (feed.readings == 1 or not _is_state(feed.last_value))


@kernel
def as_lanes(levels: Floats) -> Lanes:
    """Seven levels, and one more to fill the vector."""
    return pack((levels[0], levels[1], levels[2], levels[3], levels[4], levels[5], levels[6], 0.5))


@kernel
def write_forecast(row: Floats, expected: float, predicted: Lanes) -> None:
    row[0] = expected
    for level in range(len(QUANTILES)):
        row[1 + level] = predicted[level]


@kernel
def _own_role(feed: Feed, age: float) -> float:
    """The z of the dissipative role that an on/off feed is by itself."""
    if not saturated.is_own_role(feed):
        return math.nan
    switch, cadence = feed.model.on_off.switch, feed.cadence
    life = cadence.last_time - feed.health.first_time
    rate = role.learned_rate(switch.on.left + switch.off.left, life, cadence.pace)
    z = role.POLE * (2.0 * feed.last_value - 1.0)
    return role.relax(z, 0.0, rate, max(age - hold(cadence), 0.0))


@kernel
def _look(feed: Feed, look: Floats, dist: Distribution, age: float, threshold: float) -> None:
    look[AGE], look[ROLE] = age, _own_role(feed, age)
    look[HELD] = feed.last_value if age <= hold(feed.cadence) else math.nan
    look[ON_CHANGE] = reports_changes(feed)
    write_tails(look, dist, threshold)


@kernel
def write_tails(look: Floats, dist: Distribution, threshold: float) -> None:
    look[BELOW] = probability_below(dist, threshold, False)
    look[ABOVE] = 1.0 - probability_below(dist, threshold, True)


@kernel
def _is_informative(feed: Feed) -> bool:
    """Where every reading is a flip, forecasting it shows no skill."""
    return feed.numeric or not switch.mostly_flips(feed.model.on_off.switch)


@kernel
def _score(
    feed: Feed,
    slot: int,
    gap: float,
    dist: Distribution,
    expected: float,
    predicted: Lanes,
    usual: Lanes,
    log: Log,
) -> float:
    """Score the reading that the feed has just taken in, and return its `tail_chance`."""
    tally, value = feed.tally, feed.last_value
    informative = _is_informative(feed)
    ours, theirs = score(tally, value, gap, expected, predicted, dist.last, usual, informative)
    below, at_or_below = probability_below(dist, value, False), probability_below(dist, value, True)
    count_pit(tally, below, at_or_below)
    watch.note_scores(feed, slot, below, at_or_below, ours, theirs, log)
    return tail_chance(dist, value, below, at_or_below)


@kernel
def _take_undated(feed: Feed, slot: int, time: float, value: float, log: Log) -> None:
    """With no gap to forecast across, there is nothing to score or to learn."""
    last, gap, was_numeric = feed.last_value, time - feed.cadence.last_time, feed.numeric
    follow(feed, time, value)
    if feed.numeric and not was_numeric:
        watch.become_numeric(feed)
    watch.note_undated(feed, last, gap)
    drain.note_reading(feed, slot, last, math.nan, log)


@entry
def advance(
    table: NDArray[np.uint8],
    slots: NDArray[np.intp],
    readings: ByFeed,
    columns: RowColumns,
    query: BeliefQuery,
    looks: Floats,
    outages: Outages,
    log: Log,
) -> None:
    """Take each feed through its readings, and look at it on each tick between them.

    `slots` has an entry for each feed of `readings`. Readings, looks, checks of a declared
    limit and outlooks to be scored all need the model. They share one loop, so that it is
    compiled once.
    """
    _, starts, rows, times, values = readings
    worded, outcomes, forecasts, holds, provenance, summed, predictions = columns
    ticks, ages, until = query.ticks, query.ages, query.silent_until
    levels = as_lanes(query.levels)
    looking_for = FORECAST if query.reading_arrives else OUTLOOK if query.outlook else BELIEF
    for place, slot in enumerate(slots):
        feed = feed_at(table, slot)
        position, end, tick = int(starts[place]), int(starts[place + 1]), 0
        if end > position or len(ticks):  # passing time alone reads too little of a row
            prefetch(feed_at(table, slots[min(place + 1, len(slots) - 1)]), "history")
        origin = feed.cadence.last_time + ages[place] if len(ages) else 0.0
        heard, tail, age = False, math.nan, pending.NO_AGE
        if feed.drift_excused and end > position:  # the detectors go on as if it had been raised
            feed.health.active |= 1 << drifted.BIT
            feed.drift_excused = False
        was_active, had_rows, changed_at = int(feed.health.active), log[0, 0], 0.0
        foresee_from = math.nan  # the time of a check that still needs the outlook
        while True:
            if feed.health.active != was_active or log[0, 0] != had_rows:
                log_cleared(feed.health, slot, was_active, had_rows, changed_at, log)
                was_active, had_rows = int(feed.health.active), log[0, 0]
            missed = 0.0
            coming, check = (
                times[position] if position < end else until,
                limits.next_check(feed),
            )
            ending = coming if position < end else math.inf
            if check < coming and len(outages):
                check = after_a_chance(feed, outages, check, ending)
            if age != pending.NO_AGE:
                task, time, value, row = _OUTLOOK, feed.cadence.last_time + AGES[age], math.nan, 0
            elif not math.isnan(foresee_from):
                start = feed.cadence.last_time if is_ledger(feed) else foresee_from
                task, time, value, row = _FORESEE, start + feed.declared.within, math.nan, 0
            elif check < coming or (
                heard and check == feed.cadence.last_time and not feed.health.checks
            ):
                task, time, value, row = _CHECK, check + limits.foresight(feed), math.nan, 0
            elif tick < len(ticks) and (position == end or ticks[tick] < coming):
                task, time, value, row = _LOOK, origin + ticks[tick], math.nan, tick
                tick += 1
                if feed.readings == 0:
                    continue
            elif position < end:
                task, time, value, row = _READ, coming, values[position], int(rows[position])
                position, changed_at = position + 1, time
                if value == TEXT_STATE and worded[row]:
                    watch.note_text(feed, slot, time, outages, log)
                    continue
                refusal = refusal_of(feed, time, value)
                if worded[row] and _takes_no_words(feed):
                    refusal = Outcome.NOT_A_NUMBER.value
                if refusal:  # writing every outcome would make threads fight over cache lines
                    outcomes[row] = refusal
                    continue
                heard, source = True, provenance[row] if len(provenance) else 0
                if feed.declared.availability:
                    offline.note(feed, slot, time, value, worded[row], log)
                feed.summed = summed
                if feed.readings == 0:
                    begin(feed, time, value, worded[row])
                    watch.begin(feed, time, value)
                    feed.provenance = source
                    if len(holds):
                        holds[row] = hold(feed.cadence)
                    continue
                if feed.said_on_off and _disproves_words(feed, value):
                    feed.said_on_off = False
                watch.pass_time(feed, slot, time, outages, time, log)
                scored, misses = pending.settle(feed, time, value)
                miscalibrated.note_outlooks(feed, scored, misses)
                missed = unheard(feed, outages, time) if len(outages) else 0.0
                undated, feed.provenance = (feed.provenance | source) & UNDATED, source
                if undated:
                    _take_undated(feed, slot, time, value, log)
                    if len(holds):
                        holds[row] = hold(feed.cadence)
                    continue
            else:
                break

            gap, was_numeric = max(time - feed.cadence.last_time, 0.0), feed.numeric
            asked_for = (FORECAST, looking_for, LIMIT_CHECK, OUTLOOK, OUTLOOK)[task]
            dist, usual = forecast_then_learn(feed, time, gap, value, asked_for, missed)
            if asked_for != FORECAST:
                aged = outlook.at_age(feed, gap, dist, asked_for)
                dist = aged.value
                if task == _OUTLOOK:
                    pending.take(feed, age, aged)
                    age = pending.age_to_take(feed)
                    continue
            if task in (_CHECK, _FORESEE):
                changed_at = check if task == _CHECK else foresee_from
                past = probability_below(dist, feed.declared.below, False)
                past += 1.0 - probability_below(dist, feed.declared.above, True)
                if task == _FORESEE:
                    approaching.note_outlook(feed, slot, foresee_from, past, log)
                    foresee_from = math.nan
                    continue
                limits.note_check(feed, slot, check, past, log)
                if feed.declared.within and not approaching.check(feed, slot, check, log):
                    foresee_from = check
                continue
            expected = mean(dist)
            predicted, theirs = quantiles(dist, usual, levels if task == _LOOK else LEVELS)
            if len(predictions) and (query.in_full if task == _LOOK else feed.declared.grouped):
                kept = prediction_at(predictions, row + place * len(ticks) * (task == _LOOK))
                keep(kept, dist, theirs, gap, _is_informative(feed))
            if task == _LOOK:
                write_forecast(looks[place, row], expected, predicted)
                _look(feed, looks[place, row], dist, gap, query.threshold)
                continue
            if len(forecasts):
                write_forecast(forecasts[row], expected, predicted)
            if len(holds):
                holds[row] = hold(feed.cadence)
            tail = _score(feed, slot, gap, dist, expected, predicted, theirs, log)
            if feed.numeric and not was_numeric:
                watch.become_numeric(feed)
            watch.note_time(feed, slot, gap, missed, log)
            watch.note_value(feed, slot, dist.last, gap - missed, expected, tail, log)
            if len(predictions) and feed.declared.grouped and is_active(feed.health, drifted.BIT):
                kept = prediction_at(predictions, row)
                kept.level, kept.usual_low, kept.usual_high = drifted.gather(feed, time)
                kept.drifting = True
            drain.note_reading(feed, slot, dist.last, gap, log)
            age = pending.age_to_take(feed)
        if not math.isnan(tail):  # only the last reading's is kept
            feed.surprise = 0.0 - math.log2(tail)
        if feed.readings and until > feed.cadence.last_time:
            was_active, had_rows = int(feed.health.active), log[0, 0]
            watch.pass_time(feed, slot, until, outages, math.inf, log)
            if was_active & ~feed.health.active:
                log_cleared(feed.health, slot, was_active, had_rows, until, log)
