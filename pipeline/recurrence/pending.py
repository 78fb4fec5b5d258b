"""When a feed's outlook is taken down to be scored, and which later value it is scored on."""

from __future__ import annotations

import math

from ...scoring import by_age
from ...scoring.by_age import AGES, SCORED_QUANTILES
from ...scoring.distribution import KNOTS, quantiles
from ...simd.compiling import kernel, subroutine
from ...simd.lanes import constant, pack, part
from ...simd.lookup import interpolate
from ...simd.records import cell, set_cell
from ..beliefs.cadence import short_gap, usual_gap
from ..beliefs.clock import DAY
from ..beliefs.outlook.belief import Outlook
from ..beliefs.zones import local_time
from ..fleet.row import Feed
from .belief import reports_changes

NO_AGE = -1

_LEVELS, _WIDE_LEVELS = constant(SCORED_QUANTILES * 2), constant(SCORED_QUANTILES * 4)
_SCORED = len(SCORED_QUANTILES)
# An outlook costs as much as 8 readings. Between two of one age come this share of the feed's
# readings so far, or those of this long if they are more, and at most this many.
_SHARE_BETWEEN, _TIME_BETWEEN, _MOST_BETWEEN = 0.25, 3 * DAY, 320.0
_PAUSE = 0.19  # of the age, between outlooks, so that they start at every time of day
_LEAST_LIFE = 2.0  # ages, before persistence has anything to go on
_SLOWEST, _SLOWEST_IF_IRREGULAR = 1.5, 0.6  # ages, is the longest usual gap of a sampled feed
_WARM_UP = 30  # readings. Outlooks are taken most often at first, which would overweight them.
_NEAR = 0.125  # of the age: a reading this near to the time stands for the value then


@kernel
def age_to_take(feed: Feed) -> int:
    """Just after a reading, the place in AGES of an outlook to take down, or NO_AGE."""
    pending, time = feed.pending, feed.cadence.last_time
    life = local_time(feed.declared.zone, time) - feed.history.origin
    for age in range(len(AGES)):
        if (
            feed.readings >= cell(pending, "next_reading", age)
            and not 0.0 < cell(pending, "due", age) + _PAUSE * AGES[age] - time < 2.0 * AGES[age]
            and life >= _LEAST_LIFE * AGES[age]
            and (reports_changes(feed) or _shows_its_value(feed, AGES[age]))
        ):
            return age
    return NO_AGE


@kernel
def _shows_its_value(feed: Feed, age: float) -> bool:
    """Where readings are few and irregular, one near the time is itself a sign of a move."""
    cadence = feed.cadence
    slowest = _SLOWEST if short_gap(cadence) >= 0.5 * cadence.pace else _SLOWEST_IF_IRREGULAR
    return feed.readings >= _WARM_UP and usual_gap(cadence) <= slowest * age


@subroutine
def take(feed: Feed, age: int, outlook: Outlook) -> None:
    wait = max(_SHARE_BETWEEN * feed.readings, _TIME_BETWEEN / max(feed.cadence.pace, 1.0))
    set_cell(feed.pending, "next_reading", age, feed.readings + min(wait, _MOST_BETWEEN))
    dist, time = outlook.value, feed.cadence.last_time
    if math.isnan(outlook.persistence[0]):
        return
    theirs = part(interpolate(_WIDE_LEVELS, KNOTS, outlook.persistence), 0, _SCORED)
    ours = (part(quantiles(dist, dist, _LEVELS)[0], 0, _SCORED) - dist.last) / dist.unit
    changes = pack((ours, theirs)) if feed.numeric else pack((ours * 0.0 + 1.0 - dist.stay, theirs))
    by_age.hold(feed.pending, age, time, dist.last, changes)


@kernel
def settle(feed: Feed, time: float, value: float) -> tuple[int, int]:
    """Before a reading is taken in, score the outlooks whose time has come.

    Returns how many were scored, and how many of their intervals missed.
    """
    pending, scored, missed = feed.pending, 0, 0
    for age in range(len(AGES)):
        due = cell(pending, "due", age)
        if time + AGES[age] == due:  # it was made amid readings of one instant, as of one date
            set_cell(pending, "waiting", age, 0.0)
        if time < due or not cell(pending, "waiting", age):
            continue
        set_cell(pending, "waiting", age, 0.0)
        before = 1e-9 if reports_changes(feed) else due - feed.cadence.last_time
        then = value if time - due < before else feed.last_value
        unit, on_off = feed.unit if feed.numeric else 1.0, not feed.numeric
        if min(before, time - due) <= _NEAR * AGES[age] and unit > 0.0:
            scored += 1
            missed += not by_age.resolve(feed.tally.by_age, pending, age, then, unit, on_off)
    return scored, missed
