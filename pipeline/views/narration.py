"""A belief's leading hypothesis, in words."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..beliefs.clock import DAY
from ..beliefs.numeric import trackers
from ..beliefs.on_off import switch
from ..wording import counted, moment, rounded, spoken
from .traits import NumberTraits, SwitchTraits

_PERIODS = ((60.0, "a minute"), (3600.0, "an hour"), (86400.0, "a day"))
_ONE_WAY = 0.7  # the mean sign of the moves, from which a feed is said to rise or fall
_SHARES = {
    switch.FIXED_BIAS: "",
    switch.SLOW_BIAS: ", a share that drifts slowly",
    switch.FAST_BIAS: ", a share that drifts",
    switch.JUMPING_BIAS: ", a share that now and then jumps",
}


def of_unmoved(readings: int, last: float, flipped: bool) -> str:
    """A feed that has `flipped` once between 0 and 1 may yet be a switch or a number."""
    if flipped:
        return f"has moved once, to {last:g}"
    if readings == 1:
        return "has been heard once"
    return f"has not moved in {counted(readings, 'reading')}"


def of_number(feed: NumberTraits) -> str:
    words, (low, high) = _tracker(feed), feed.swing
    if low < high and abs(feed.direction) < _ONE_WAY:
        digits = 2 + _digits_before(high, high - low)
        words = f"swings between {rounded(low, digits)} and {rounded(high, digits)}"
    elif feed.burn < 0.0 and words.startswith("has risen"):
        words = _slow_trend(feed.burn, refilled=True)
    elif abs(feed.burn) > 0.0 and not words.startswith(("rises", "falls", "has")):
        words = _slow_trend(feed.burn, refilled=feed.refilled)
    return "; ".join([words, *_patterns(feed)])


def _digits_before(value: float, size: float) -> int:
    """How many of the value's digits a change of this size leaves alone."""
    return min(max(int(math.log10(abs(value / size) or 1)), 0), 10)


def _slow_trend(slope: float, *, refilled: bool) -> str:
    """One that noise, rounding or top-ups hide."""
    if slope > 0:
        return f"rises {rounded(slope * DAY)} a day on average"
    return f"falls {rounded(-slope * DAY)} a day{' between top-ups' * refilled}"


def _tracker(feed: NumberTraits) -> str:
    process, pace, deviation = trackers.PROCESSES[feed.tracker], feed.pace or 1.0, feed.deviation
    noise = (
        f", noise {rounded(deviation * math.sqrt(process.noise))}" if process.noise >= 0.1 else ""
    )
    span = (2 if process.trend else 10) * pace  # a trend may not last for long
    seconds, period = next((each for each in _PERIODS if each[0] >= span), _PERIODS[-1])

    if feed.life and not math.isnan(feed.resets_at):
        return f"rises {rounded(feed.increase / feed.life * DAY)} a day"
    if feed.life and feed.stay > 0.5 and feed.direction > _ONE_WAY:  # a meter that rests
        rising = f"rises {rounded(feed.increase / feed.life * seconds)} {period} on average"
        return _against_the_trend(feed, feed.move * (1.0 - feed.stay) / pace) or rising
    if process.feed_class == trackers.REGIME:
        if feed.stay > 0.8:
            return f"stays, then jumps by about {rounded(feed.move)}"
        if math.isnan(feed.changed_at):
            return f"holds a level{noise}"
        return f"changed level near {moment(feed.changed_at)}{noise}"
    if process.feed_class == trackers.EVENT:
        level = rounded(feed.level, 2 + _digits_before(feed.level, deviation))
        if not process.variance:
            return f"scatters around {level}{noise}"
        half_life = spoken(pace * math.log(2) / process.reversion)
        return f"reverts to {level}, halfway in {half_life}{noise}"
    if process.trend or abs(feed.direction) > _ONE_WAY:
        slope = feed.trend / pace
        trend = f"{'rises' if slope > 0 else 'falls'} {rounded(abs(slope) * seconds)} {period}"
        return _against_the_trend(feed, slope) or trend + noise
    steps, period = (seconds / pace, period) if process.wall_clock else (1.0, "a reading")
    return f"drifts {rounded(deviation * math.sqrt(process.drift * steps))} {period}{noise}"


def _against_the_trend(feed: NumberTraits, slope: float) -> str | None:
    """Leaps may have undone most of what this slope would make in the feed's whole life.

    A balance with many small deposits and a few large withdrawals is falling.
    """
    start, way = (feed.highest, "fallen") if slope > 0 else (feed.lowest, "risen")
    if (start - feed.last) * math.copysign(1.0, slope) <= 0.5 * abs(slope) * feed.life:
        return None
    digits = 3 + _digits_before(feed.last, start - feed.last)
    return f"has {way} from {rounded(start, digits)} to {rounded(feed.last, digits)}"


def _patterns(feed: NumberTraits) -> Iterator[str]:
    if feed.in_doubt:
        yield "the last reading may be a glitch"
    if not math.isnan(feed.resets_at):
        yield f"resets daily at {moment(feed.resets_at).split(' ', 1)[1]}"
    if feed.swing[0] < feed.swing[1]:
        yield "follows the time of day"
    elif feed.cycle > 1:
        yield f"has a cycle of {feed.cycle} moves"
    elif feed.repeats_moves:
        yield "repeats its earlier moves"
    if feed.stay >= 0.3:
        yield f"unchanged {min(feed.stay, 0.99):.0%} of the time"


def of_switch(feed: SwitchTraits) -> str:
    if feed.leading in _SHARES:
        return f"is on {feed.share_on:.0%} of the time{_SHARES[feed.leading]}"
    if not feed.has_left_both:
        side = "on" if feed.on else "off"
        if not feed.rested:
            return f"last said {side}"
        return f"had been {side} for {spoken(feed.rested)} when last heard"
    spells = f"on for {spoken(feed.on_for)} and off for {spoken(feed.off_for)} at a time"
    if feed.reports_changes:
        return f"reports its changes; {spells}"
    habits = ", with habits of hour and rest" * (feed.leading == switch.WITH_HAZARD)
    return f"switches, {spells}{habits}"
