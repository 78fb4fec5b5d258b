"""`stale`: the next reading is overdue, by the length of the silence or by the feed's timetable."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....simd.compiling import kernel, subroutine
from ....simd.lanes import count
from ...beliefs.cadence import hold
from ...beliefs.clock import DAY
from ...detectors import long_gaps, timetable
from ...detectors.envelope import SETTLING
from ...detectors.state import HISTORY, Log, is_active, raise_alert
from ...detectors.timetable import HOUR
from ...fleet.downtime import Outages, last_heard, postponed
from ...fleet.row import Feed
from ...wording import spoken
from .. import wrong_dates
from ..alert import Alert, Severity
from . import lossy

BIT = 3
REMEDY = "Check its power, link and source."
EVEN = 2.5  # gaps within this many times their mean are evenly paced
LONG_WEEKEND = 3.5 * DAY
NIGHT = 4 * HOUR  # the shortest pause that is taken for one

_FEWEST_EVEN_GAPS = 10
_SLOWEST_BY_HOUR = 6 * HOUR  # the pace beyond which a timetable of hours says nothing
_FEWEST_HOURS, _FEWEST_HOURS_ON_OFF = 3.0, 12.0  # people stay away for a day, and a clock does not
# A link that loses readings is told once. While it is `lossy`, and for some gaps after a brief
# silence that was `stale`, the limit is longer.
_WHILE_LOSSY = 3.0
_WARY_GAPS, _WARY_GAPS_IF_YOUNG = 24, 250  # a young feed has yet to show how often that happens
_BRIEF = 16.0  # mean gaps


class Silence(NamedTuple):
    seconds: float
    longest_before: float
    usual_gap: float
    due_hours: float  # in which it was heard a week before
    stale_after: float  # 0 unless declared

    def describe(self) -> str:
        gap, longest = spoken(self.usual_gap), spoken(self.longest_before)
        if self.stale_after:
            against = f"stale_after is {spoken(self.stale_after)}"
        elif not self.usual_gap:
            against = "past twice its hold"
        elif self.due_hours >= _FEWEST_HOURS and self.seconds < self.longest_before:
            against = f"a week ago it reported in {self.due_hours:.0f} of these hours"
        elif self.seconds < self.longest_before:
            against = f"usual gap: {gap}"
        else:
            against = f"usual gap: {gap}, longest before: {longest}"
        return f"is stale: nothing has come for {spoken(self.seconds)} ({against}). {REMEDY}"


@kernel
def gather(feed: Feed, time: float) -> Silence:
    last = last_heard(feed)
    return Silence(
        seconds=time - last,
        longest_before=float(feed.health.silences.longest[0]),
        usual_gap=feed.cadence.pace,
        due_hours=float(timetable.missed(feed.health.timetable, last, time)),
        stale_after=feed.declared.stale_after,
    )


ALERT = Alert(
    bit=BIT,
    label="stale",
    severity=Severity.WARNING,
    evidence=Silence,
    gather=gather,
    summary="{feed} has been silent for longer than its history allows",
    remedy=REMEDY,
)


@kernel
def _fewest_hours(feed: Feed) -> float:
    return _FEWEST_HOURS if feed.numeric else _FEWEST_HOURS_ON_OFF


@kernel
def _weekend(longest: float, life: float) -> float:
    """Until a feed has had a day off, only the days that it has yet to live through can be any."""
    if longest > 1.5 * DAY:
        return LONG_WEEKEND
    return min(1.2 * (longest + max(7 * DAY - life, 0.0)), LONG_WEEKEND)


@kernel
def _longest_allowed(feed: Feed) -> float:
    """The limit on a silence, at whatever hour it falls."""
    cadence, gaps = feed.cadence, feed.health.silences
    life, even = cadence.last_time - feed.health.first_time, cadence.longest <= EVEN * cadence.pace
    if cadence.gaps < (_FEWEST_EVEN_GAPS if even else HISTORY - 1):
        declared = cadence.declared_hold > 0.0
        return max(2.0 * cadence.declared_hold, 4.0 * cadence.longest) if declared else math.inf
    limit = long_gaps.limit(gaps, cadence, life)
    # A feed that pauses most nights may pause for a weekend. One of events has yet to show either.
    nights = count(gaps.longest >= max(NIGHT, 8.0 * long_gaps.median(gaps, cadence)))
    first_day = not (feed.numeric or even) and life < DAY
    if is_active(feed.health, lossy.BIT) or feed.health.wary_gaps:
        limit *= _WHILE_LOSSY
    if first_day or nights >= max(min(0.5 * life / DAY, 4.0), 1.0):
        limit = max(limit, _weekend(gaps.longest[0], life))
    return max(limit, hold(cadence), LONG_WEEKEND if _rests_in_silence(feed) else 0.0)


@kernel
def _rests_in_silence(feed: Feed) -> bool:
    """A number that is back at 0 and has never been sent twice in a row reports only changes."""
    health = feed.health
    at_rest = feed.numeric and feed.last_value == 0.0 and health.heard_off
    return at_rest and max(health.runs.longest[0], health.run_readings) == 1


@kernel
def _due(feed: Feed, until: float, outages: Outages, coming: float) -> float:
    """When the silence becomes too long. Any time from `until` on means "not yet"."""
    health, last, due = feed.health, last_heard(feed), math.inf
    if feed.declared.stale_after:
        return last + feed.declared.stale_after
    if until - last > health.silences.longest[long_gaps.HABIT]:
        due = last + _longest_allowed(feed)
        due = postponed(feed, outages, due, coming) if due < until else due
    by_hour = feed.cadence.pace <= _SLOWEST_BY_HOUR and not _rests_in_silence(feed)
    if by_hour and until - last > _FEWEST_HOURS * HOUR:
        missed = timetable.deadline(health.timetable, last, min(due, until), _fewest_hours(feed))
        # Due hours in which nobody listened prove nothing, and nor do those of a declared hold.
        in_hold = missed < last + feed.cadence.declared_hold
        if missed < until and not in_hold and postponed(feed, outages, missed, coming) == missed:
            due = missed
    return due


@kernel
def pass_time(
    feed: Feed, slot: int, until: float, outages: Outages, coming: float, log: Log
) -> None:
    silence, habit = until - last_heard(feed), feed.health.silences.longest[long_gaps.HABIT]
    ordinary = silence <= (feed.declared.stale_after or min(habit, _FEWEST_HOURS * HOUR))
    if not (ordinary or is_active(feed.health, BIT)):
        _judge(feed, slot, until, outages, coming, log)


@subroutine
def _judge(feed: Feed, slot: int, until: float, outages: Outages, coming: float, log: Log) -> None:
    due = _due(feed, until, outages, coming)
    if due < until:
        raise_alert(feed.health, slot, BIT, due, gather(feed, due), log)


@kernel
def note_gap(feed: Feed, gap: float, was_stale: bool) -> None:
    """Learn a gap that was listened to throughout."""
    health, time = feed.health, feed.cadence.last_time
    brief = was_stale and gap < _BRIEF * feed.cadence.pace
    wary = _WARY_GAPS if health.envelope.hours > SETTLING else _WARY_GAPS_IF_YOUNG
    health.wary_gaps = wary if brief else max(int(health.wary_gaps) - 1, 0)
    long_gaps.note(health.silences, health.gap_ages, gap, time)
    wrong_dates.discount(feed)
    if feed.cadence.pace <= _SLOWEST_BY_HOUR:
        timetable.note(health.timetable, time - gap, time, _fewest_hours(feed))
