"""One feed's belief: its forecast at a time, and what it learns from the reading that comes."""

from __future__ import annotations

import math

from ...scoring.distribution import KNOTS, Distribution
from ...scoring.persistence import remember
from ...simd.compiling import kernel
from ..beliefs.cadence import hold, long_gap, note_gap, short_gap
from ..beliefs.counters import note_count
from ..beliefs.numeric.glitches import is_undone
from ..beliefs.numeric.trackers import ACCUMULATOR
from ..beliefs.on_off import switch
from ..beliefs.outlook import bounds, history
from ..beliefs.question import FORECAST, OUTLOOK, Question
from ..beliefs.zones import local_time
from ..fleet.downtime import gap_to_learn
from ..fleet.draining import is_ledger
from ..fleet.row import INFER, NO, YES, Feed
from . import numeric

_UNKNOWN_PACE = 3600.0  # seconds; what a belief ages by until its feed has had a gap
_FRESH_FOR = 3.0  # mean gaps, after which the history takes a sampled feed's value as unknown


@kernel
def _is_an_amount(feed: Feed) -> bool:
    """A balance of 0 or 1 is no switch."""
    declared = feed.declared
    return declared.on_off == NO or (
        declared.on_off == INFER and (feed.summed or declared.drains == YES)
    )


@kernel
def begin(feed: Feed, time: float, value: float, worded: bool) -> None:
    """Take a feed's first reading."""
    feed.numeric = _is_an_amount(feed) or (value != 0.0 and value != 1.0)
    feed.known_on_off = not feed.numeric and (worded or feed.declared.on_off == YES)
    feed.said_on_off = feed.known_on_off
    if not feed.numeric:
        switch.start(feed.model.on_off.switch, feed.declared.without)
    feed.readings, feed.cadence.last_time = 1, time
    feed.last_value = feed.counter.peak = value
    history.start(feed.history, local_time(feed.declared.zone, time), value)


@kernel
def age_of(feed: Feed, gap: float) -> float:
    """How far a silence ages the belief. Within its hold, an on-change feed is unchanged.

    A ledger's hold has no end, unless one is declared.
    """
    if is_ledger(feed) and math.isnan(feed.cadence.declared_hold):
        return 0.0
    return max(gap - hold(feed.cadence), 0.0) if reports_changes(feed) else gap


@kernel
def reports_changes(feed: Feed) -> bool:
    if feed.declared.on_change == INFER:
        return feed.summed if feed.numeric else switch.reports_changes(feed.model.on_off.switch)
    return feed.declared.on_change == YES


@kernel
def _declared_like_a_number(feed: Feed) -> bool:
    """A switch is no counter or accumulator, and a limit on it lies between OFF and ON."""
    declared = feed.declared
    below, above = declared.below, declared.above
    return not feed.said_on_off and (
        declared.counter == YES
        or declared.feed_class == ACCUMULATOR
        or not (below == -math.inf or 0.0 < below <= 1.0)
        or not (above == math.inf or 0.0 <= above < 1.0)
    )


@kernel
def _flip_in_silence(
    feed: Feed, forecast: switch.FlipForecast, question: Question, held: bool
) -> float:
    """The question's gap already leaves out the hold of a feed that is `held`."""
    model, age, pace = feed.model.on_off.switch, question.gap, question.pace
    unreported = age if held else max(age - hold(feed.cadence), 0.0)
    unseen = switch.flip_unseen(model, feed.last_value == 1.0, unreported, pace)
    if held or age == 0.0:
        return unseen
    share = min(age / (short_gap(feed.cadence) or pace), 1.0)
    alternated = share * model.alternation if feed.declared.on_change == NO else unseen
    return switch.flip_in_silence(model, forecast, alternated, share)


@kernel
def _certain(feed: Feed) -> Distribution:
    return Distribution(feed.last_value, 1.0, KNOTS * 0.0, 1.0, 0.0, 0.0, -math.inf, math.inf)


@kernel
def _flipping(feed: Feed, stay: float) -> Distribution:
    flip = KNOTS * 0.0 + (1.0 - 2.0 * feed.last_value)
    return Distribution(feed.last_value, stay, flip, 1.0, 1.0, 1.0, 0.0, 1.0)


@kernel
def forecast_then_learn(
    feed: Feed, time: float, gap: float, value: float, asked_for: int, missed: float
) -> tuple[Distribution, Distribution]:
    """The model's and persistence's forecasts for `time`. Both are made before `value` is used.

    With a `value` of NaN nothing is learned, and what is `asked_for` may then be the belief given
    that no reading has come, in place of the forecast for one that does. Nobody was listening for
    `missed` seconds of the gap.
    """
    cadence, declared = feed.cadence, feed.declared
    learning, silent = not math.isnan(value), asked_for != FORECAST
    held = silent and asked_for != OUTLOOK and reports_changes(feed)
    gap = age_of(feed, gap) if held else gap
    pace = cadence.pace if cadence.gaps else _UNKNOWN_PACE if silent else max(gap, 1e-9)
    question = Question(time, gap, pace, long_gap(cadence), declared.feed_class, declared.without)

    dist = usual = _certain(feed)
    was_in_doubt = feed.glitches.in_doubt
    if not feed.numeric:
        model, on = feed.model.on_off.switch, feed.last_value == 1.0
        forecast = switch.predict(model, on, feed.persistence.stay, question)
        # After one move, the next reading may well undo it, whether or not this is a switch.
        if feed.known_on_off or (switch.flips(model) > 0.0 and not silent):
            unseen = reports_changes(feed)
            flip = _flip_in_silence(feed, forecast, question, unseen) if silent else forecast.flip
            dist = _flipping(feed, 1.0 - flip)
            usual = _flipping(feed, feed.persistence.stay if feed.readings > 1 else 1.0)
        if (value == 0.0 or value == 1.0) and not _declared_like_a_number(feed):
            switch.learn(model, on, forecast, question, value != feed.last_value)
            remember(feed.persistence, value - feed.last_value)
            feed.known_on_off = feed.known_on_off or switch.flips(model) >= 2.0
        elif learning:
            feed.numeric, feed.known_on_off = True, False

    if feed.numeric:
        change = value - feed.last_value
        first_move = feed.unit == 0.0 and abs(change) > 0.0
        if first_move:
            numeric.start(feed, question, abs(change))
        if feed.unit > 0.0:
            forecasts = numeric.step(feed, question, value, asked_for)
            if not first_move and not (held and gap == 0.0):
                dist, usual = forecasts
        elif learning:
            remember(feed.persistence, 0.0)
    if learning:
        _take_in(feed, time, gap_to_learn(feed, gap, missed), value, was_in_doubt)
    return dist, usual


@kernel
def follow(feed: Feed, time: float, value: float) -> None:
    """Take a reading after a gap of unknown length. The models measure from the last value, so
    they go on from this one without learning the move.
    """
    is_state = (value == 0.0 or value == 1.0) and not _declared_like_a_number(feed)
    if not is_state:
        feed.numeric, feed.known_on_off = True, False
    feed.glitches.in_doubt = False
    _take_in(feed, time, 0.0, value, False)


@kernel
def _take_in(feed: Feed, time: float, gap: float, value: float, was_in_doubt: bool) -> None:
    note_count(feed.counter, feed.last_value, value)
    note_gap(feed.cadence, gap)
    _add_to_history(feed, time, value, was_in_doubt)
    feed.readings += 1
    feed.cadence.last_time, feed.last_value = time, value


@kernel
def _add_to_history(feed: Feed, time: float, value: float, was_in_doubt: bool) -> None:
    """A possible glitch that dwarfs the history is left out, unless the next reading stays."""
    zone, glitches, last = feed.declared.zone, feed.glitches, feed.last_value
    last_time = local_time(zone, feed.cadence.last_time)
    time = max(local_time(zone, time), last_time)  # the clocks may have gone back
    fresh_for = math.inf if reports_changes(feed) else _FRESH_FOR * feed.cadence.pace
    last_time = history.skip_outage(feed.history, last_time, time, fresh_for)
    history.follow_pace(feed.history, feed.cadence.pace)
    if not feed.numeric:
        history.record_state(feed.history, last_time, last, time, fresh_for)
        return
    if was_in_doubt and is_undone(glitches, last, value):
        last = _unless_beyond(feed, last)
    if glitches.in_doubt and not glitches.is_reset:
        value = _unless_beyond(feed, value)
    history.record(feed.history, last_time, last, time, value, fresh_for)


@kernel
def _unless_beyond(feed: Feed, value: float) -> float:
    before = feed.glitches.before
    return before if bounds.is_beyond(feed.history, before, value, 1.0) else value
