"""Order polls so that the expected error at a deadline is least.

What a poll teaches fades at its feed's own pace, so the feeds that lose most by waiting go last.
Each poll is taken to inform only its own feed, even in a group. The best order is then a linear
assignment of feeds to times.

The error left by a poll is taken from today's model, aged by the time from the poll to the
deadline. That leaves out what the new reading would teach the model, and the hour of the poll.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..engine.core import Engine, Floats, Indexes
from ..readings import InputError, picked
from ..wording import spoken
from .appraisal import plain_error, scale_of

MOST_POLLS = 256


class TimedPoll(msgspec.Struct, frozen=True):
    feed: str
    time: float
    error: float  # expected at the deadline
    error_unpolled: float


@dataclass(frozen=True, slots=True)
class PollOrder:
    """An error is the median's absolute error, in units of the feed's mean move between readings.

    The totals are over all the feeds that were asked about, polled or not.
    """

    polls: list[TimedPoll]  # in time order
    unpolled: list[str]  # there was no time for these
    error: float
    naive_error: float  # had the polls gone to the stalest feed first
    exact: bool  # no feed was left off the shortlist, so no order is better

    @property
    def premium(self) -> float:
        """The share of the naive order's error that this one avoids."""
        return 1.0 - self.error / self.naive_error if self.naive_error else 0.0


def order_polls(
    engine: Engine, slots: ArrayLike | None, *, now: float, deadline: float, spacing: float
) -> PollOrder:
    """Poll each of these feeds, or of all, once. The last poll is one `spacing` before `deadline`.

    Times are in seconds, and no poll is before `now`. If there is no time for all, the plan also
    chooses among them. Only the `MOST_POLLS` feeds with most to gain are considered, by the plan
    and by the naive order alike. A feed that has never moved shows no error, so it gains nothing.
    """
    if not 0.0 < spacing < math.inf:
        raise InputError(f"The time between polls must be above 0 seconds, and is {spacing:g}.")
    if not spacing <= deadline - now < math.inf:
        when = (
            f"{spoken(now - deadline)} past" if deadline < now else f"in {spoken(deadline - now)}"
        )
        raise InputError(f"No poll fits: the deadline is {when}, and one takes {spoken(spacing)}.")
    states, names = engine.fleet.states, engine.fleet.names
    feeds = np.unique(engine.slots(slots))
    feeds = feeds[~states["is_role"][feeds]]
    if not len(feeds):
        return PollOrder([], [], 0.0, 0.0, True)
    feeds = feeds[np.argsort(states["cadence"]["last_time"][feeds], kind="stable")]
    count = int(min(len(feeds), MOST_POLLS, (deadline - now) / spacing + 1e-9))
    ages = spacing * np.arange(1.0, count + 1)

    unheard = np.maximum(deadline - states["cadence"]["last_time"][feeds, None], 0.0)
    unpolled = _errors(engine, feeds, unheard)
    gains = (unpolled - _errors(engine, feeds, ages[:1]))[:, 0]
    shortlist = np.sort(np.argsort(-gains, kind="stable")[:MOST_POLLS])
    # The steps before the first poll stand for no poll, so the naive order has its freshest there.
    shortlist = np.roll(shortlist, -count)
    # On average a reading never hurts, and an older one never helps more.
    polled = np.maximum.accumulate(_errors(engine, feeds[shortlist], ages), axis=1)
    saved = np.zeros((len(shortlist), len(shortlist)))
    saved[:, :count] = np.maximum(unpolled[shortlist] - polled, 0.0)

    chosen = _assign(saved)[:count][::-1]
    polls = []
    for age, row in zip(range(count - 1, -1, -1), chosen, strict=True):
        name, without = names[int(feeds[shortlist[row]])], float(unpolled[shortlist[row], 0])
        time, error = float(deadline - ages[age]), float(without - saved[row, age])
        polls.append(TimedPoll(name, time, error, without))
    total = float(unpolled.sum())
    return PollOrder(
        polls,
        picked(names, np.delete(feeds, shortlist[chosen])),
        max(total - float(saved[chosen[::-1], np.arange(count)].sum()), 0.0),
        max(total - float(saved[::-1].trace()), 0.0),
        len(shortlist) == len(feeds),
    )


def _assign(saved: Floats) -> Indexes:
    """The row for each column that saves most. The naive order, last row first, wins a tie."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    naive = np.eye(len(saved))[::-1]
    return linear_sum_assignment(saved.T + 1e-12 * (saved.max() or 1.0) * naive, maximize=True)[1]


def _errors(engine: Engine, slots: Indexes, ages: Floats) -> Floats:
    """Plain error in mean moves, by feed and then by age."""
    states = engine.fleet.states
    spread, tally = scale_of(states, slots).spread, states["tally"]
    error = plain_error(engine, slots, np.broadcast_to(ages, (len(slots), ages.shape[-1])), spread)
    moved, scored = tally["persistence"]["absolute"][slots], tally["scored"][slots]
    unit = np.divide(spread * scored, moved, out=np.zeros(len(slots)), where=moved > 0.0)
    return error * unit[:, None]
