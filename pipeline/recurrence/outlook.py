"""A feed's belief or outlook at an age, from its row and its forecast for that age."""

from __future__ import annotations

from ...scoring.distribution import Distribution
from ...simd.compiling import kernel, subroutine
from ..beliefs.cadence import usual_gap
from ..beliefs.outlook import belief, bounds
from ..beliefs.outlook.belief import Outlook
from ..beliefs.outlook.path import Look
from ..beliefs.question import OUTLOOK
from ..beliefs.zones import local_time
from ..fleet.draining import is_ledger
from ..fleet.row import YES, Feed
from . import drain
from .belief import age_of, reports_changes

_ONE_TRANSFER = 0.25  # usual gaps; a ledger may make several transfers in any longer time
_FAR_OUT = 5.0  # times the range of the history


@subroutine
def at_age(feed: Feed, gap: float, forecast: Distribution, asked_for: int) -> Outlook:
    """`forecast` is what `forecast_then_learn` gave for the same question."""
    held = asked_for != OUTLOOK and reports_changes(feed)
    look = look_at(feed, age_of(feed, gap) if held else gap)
    gap, scored = usual_gap(feed.cadence), asked_for == OUTLOOK
    if scored and is_ledger(feed):
        gap *= _ONE_TRANSFER
    if feed.known_on_off and not held:
        return belief.of_switch(feed.history, look, gap, forecast, scored)
    if not feed.numeric or feed.unit == 0.0 or _is_unprecedented(feed):
        return belief.without_history(forecast)
    found = belief.of_number(feed.history, look, gap, _as_counter(feed, forecast), scored)
    return Outlook(drain.with_top_ups(feed, look.age, found.value), found.share, found.persistence)


@kernel
def look_at(feed: Feed, age: float) -> Look:
    cadence, zone = feed.cadence, feed.declared.zone
    last_time, time = local_time(zone, cadence.last_time), local_time(zone, cadence.last_time + age)
    unit = feed.unit if feed.numeric else 1.0
    time = max(time, last_time)  # the clocks may have gone back
    return Look(last_time, feed.last_value, age, time, cadence.pace, unit, not feed.numeric)


@kernel
def _as_counter(feed: Feed, forecast: Distribution) -> Distribution:
    """A declared counter falls only by a reset, and is not expected to until it has had one."""
    last, stay, moves, unit, step, decimal, low, high = forecast
    if feed.declared.counter == YES:
        low = max(low, min(last, 0.0) if feed.counter.resets or feed.counter.fallen else last)
    return Distribution(last, stay, moves, unit, step, decimal, low, high)


@kernel
def _is_unprecedented(feed: Feed) -> bool:
    """Whether the last reading may be a glitch, and is too far out for the history to speak of."""
    if not feed.glitches.in_doubt or feed.glitches.is_reset:
        return False
    return bounds.is_beyond(feed.history, feed.glitches.before, feed.last_value, _FAR_OUT)
