"""Which feeds to look at next, and what to do about each declared decision."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeVar

import msgspec
import numpy as np

from ...scoring.distribution import MEDIAN, Q05, Q95
from ...scoring.scores import finite
from ..engine.core import Engine, Floats, Indexes
from ..readings import picked
from ..steps import Steps, finished
from ..views.runways import SCORES, runways
from .appraisal import appraise, payoffs
from .costs import FeedCosts
from .deadline import TimedPoll, order_polls
from .utility import Choice, choice_utilities, discernment

USUAL_TOP = 20
USUAL_SPACING = 60.0
SHORTLIST = 10_000  # feeds that are weighed in full

_FEEDS_AT_ONCE = 8192
_AGES = np.array([0.1, 0.45, 1.0])  # shares of a feed's age at which its loss is looked at
_URGENT_FIRST = (Choice.ACT, Choice.CONSULT, Choice.WAIT)

Row = TypeVar("Row", "Ranked", "Decision", "RunningOut")


class Ranked(msgspec.Struct, frozen=True):
    feed: str
    basis: str  # "decision" or "error"
    age: float
    loss: float
    value: float
    confidence: float
    cost: float
    score: float


class Decision(msgspec.Struct, frozen=True):
    """The three costs are expected ones, and the choice is the least of them."""

    feed: str
    choice: str
    below: float | None
    above: float | None
    probability: float
    act_cost: float
    wait_cost: float
    consult_cost: float | None  # None where the feed cannot be polled
    last_value: float


class RunningOut(msgspec.Struct, frozen=True):
    """The quantiles are seconds until the limit if nobody tops up, or None for never."""

    feed: str
    limit: float
    burn_rate: float  # a second
    q05: float | None
    q50: float | None
    q95: float | None
    last_value: float
    age: float


class FleetAdvice(msgspec.Struct, frozen=True):
    """The counts are of all feeds, and the lists hold the first few."""

    time: float
    feeds: int
    pollable: int
    choices: dict[str, int]
    ranked: list[Ranked]
    unpollable: list[Ranked]
    decisions: list[Decision]
    running_out: list[RunningOut]


class DeadlinePlan(msgspec.Struct, frozen=True):
    time: float
    polls: list[TimedPoll]
    unpolled: int
    error: float
    naive_error: float
    premium: float
    exact: bool


class Advisor:
    """Keep one for each engine. Asking changes no belief."""

    def __init__(self, engine: Engine, polled: set[str] | None = None) -> None:
        self.engine, self.costs = engine, FeedCosts(engine.fleet, polled)

    def advise(self, at: float, top: int = USUAL_TOP) -> FleetAdvice:
        return finished(self.advice_in_steps(at, top))

    def before(self, deadline: float, at: float, spacing: float = USUAL_SPACING) -> DeadlinePlan:
        """The order in which to poll the feeds that can be, to know most at the deadline."""
        return finished(self.plan_in_steps(deadline, at, spacing))

    def advice_in_steps(self, at: float, top: int) -> Steps[FleetAdvice]:
        parts = []
        for slots in self._parts():
            share = math.ceil(SHORTLIST * len(slots) / max(len(self.engine.fleet), 1))
            parts.append(self._advise_on(slots, at, top, share + 2 * top))
            yield
        return _joined(parts, top)

    def plan_in_steps(self, deadline: float, at: float, spacing: float) -> Steps[DeadlinePlan]:
        fleet, names, losses = self.engine.fleet, list[str](), []
        for slots in self._parts():
            slots = slots[self.costs.pollable(slots)]
            names += picked(fleet.names, slots)
            losses.append(self._appraise(slots, deadline, _AGES[-1:])[1])
            yield
        chosen = fleet.find(
            picked(names, _highest(np.hstack(losses), np.arange(len(names)), SHORTLIST))
        )
        order = order_polls(
            self.engine, chosen[chosen >= 0], now=at, deadline=deadline, spacing=spacing
        )
        errors = order.error, order.naive_error, order.premium
        return DeadlinePlan(
            deadline, order.polls, len(names) - len(order.polls), *errors, order.exact
        )

    def _parts(self) -> Iterator[Indexes]:
        """The feeds that have been heard, in one part at least. A role's row has no readings."""
        fleet = self.engine.fleet
        for first in count(0, _FEEDS_AT_ONCE):
            yield first + np.flatnonzero(fleet.states["readings"][first:][:_FEEDS_AT_ONCE])
            if first + _FEEDS_AT_ONCE >= len(fleet):
                return

    def _advise_on(self, slots: Indexes, at: float, top: int, shortlist: int) -> FleetAdvice:
        pollable, names = self.costs.pollable(slots), self.engine.fleet.names
        figures = self._appraise(slots, at, _AGES if len(slots) <= shortlist else _AGES[-1:])
        ages, loss, value, chance, confidence, cost = figures
        if len(slots) > shortlist:  # one look at every feed, and the rest at those that may lead
            worth = value * confidence
            rows = np.r_[
                _highest(worth / cost, np.flatnonzero(pollable), shortlist),
                _highest(worth, np.flatnonzero(~pollable), shortlist),
            ]
            figures[:, rows] = self._appraise(slots[rows], at, _AGES)
        score = discernment(value, pollable, confidence, cost)

        def listed(rows: Indexes) -> list[Ranked]:
            figures = np.array(
                [each[rows] for each in (ages, loss, value, confidence, cost, score)]
            )
            bases = np.where(np.isnan(chance[rows]), "error", "decision").tolist()
            return [
                Ranked(names[int(slot)], basis, *its)
                for slot, basis, its in zip(slots[rows], bases, figures.T.tolist(), strict=True)
            ]

        ranked = listed(_highest(score, np.flatnonzero(pollable), top))
        apart = listed(_highest(value * confidence, np.flatnonzero(~pollable & (value > 0)), top))
        rows = np.flatnonzero(~np.isnan(chance))
        consulting = np.where(pollable[rows], -cost[rows], -np.inf)
        choices, decisions = self._decide(slots[rows], chance[rows], consulting, top)
        lists = ranked, apart, decisions, self._running_out(slots, at, top)
        return FleetAdvice(at, len(slots), int(pollable.sum()), choices, *lists)

    def _appraise(self, slots: Indexes, at: float, shares: Floats) -> Floats:
        """Rows of age, loss, value, chance, confidence and cost."""
        ages = self._ages(slots, at)
        found = appraise(self.engine, self.costs, slots, ages[:, None] * shares)
        now = (each[:, -1] for each in (found.loss, found.value, found.chance))
        return np.array([ages, *now, found.confidence, found.cost])

    def _running_out(self, slots: Indexes, at: float, top: int) -> list[RunningOut]:
        slots = slots[self.engine.fleet.states["drain"]["burn"]["outflows"][slots] > 0]
        medians = runways(self.engine, slots, at, scores=SCORES[[MEDIAN]]).times[:, 0]
        slots = slots[_highest(-medians, np.flatnonzero(~np.isnan(medians)), top)]
        found = runways(self.engine, slots, at, scores=SCORES[[Q05, MEDIAN, Q95]])
        fleet = self.engine.fleet
        last = fleet.states["last_value"][slots], self._ages(slots, at)
        rows = np.c_[found.level, found.rates[:, 0], found.times, *last].tolist()
        return [
            RunningOut(name, limit, rate, finite(q05), finite(q50), finite(q95), value, age)
            for name, (limit, rate, q05, q50, q95, value, age) in zip(
                picked(fleet.names, slots), rows, strict=True
            )
        ]

    def _ages(self, slots: Indexes, at: float) -> Floats:
        return np.maximum(at - self.engine.fleet.states["cadence"]["last_time"][slots], 0)

    def _decide(
        self, slots: Indexes, chance: Floats, consulting: Floats, top: int
    ) -> tuple[dict[str, int], list[Decision]]:
        """Act comes first and wait last, each by what waiting would cost."""
        fleet = self.engine.fleet
        costs = 0.0 - choice_utilities(chance, payoffs(self.costs.of(slots)), consulting)
        chosen, decisions = costs.argmin(axis=1), []
        for choice in _URGENT_FIRST:
            alike = np.flatnonzero(chosen == choice)
            for row in _highest(costs[:, Choice.WAIT], alike, top - len(decisions)):
                slot, (wait, act, consult) = int(slots[row]), costs[row].tolist()
                declared = fleet.states["declared"][slot]
                limits = finite(declared["below"]), finite(declared["above"])
                last = float(fleet.states["last_value"][slot])
                figures = float(chance[row]), act, wait, finite(consult), last
                decisions.append(Decision(fleet.names[slot], choice.label, *limits, *figures))
        return {each.label: int((chosen == each).sum()) for each in _URGENT_FIRST}, decisions


def _joined(parts: list[FleetAdvice], top: int) -> FleetAdvice:
    """Each list is in the order that `_advise_on` gives it."""

    def first(lists: Iterator[list[Row]], key: Callable[[Row], Any]) -> list[Row]:
        rows = {row.feed: row for each in lists for row in each}  # a feed may have changed parts
        return sorted(rows.values(), key=key)[:top]

    labels, choices = [each.label for each in _URGENT_FIRST], Counter[str]()
    for part in parts:
        choices.update(part.choices)
    return FleetAdvice(
        parts[0].time,
        sum(part.feeds for part in parts),
        sum(part.pollable for part in parts),
        dict(choices),
        first((it.ranked for it in parts), lambda it: -it.score),
        first((it.unpollable for it in parts), lambda it: -it.value * it.confidence),
        first((it.decisions for it in parts), lambda it: (labels.index(it.choice), -it.wait_cost)),
        first((it.running_out for it in parts), lambda it: math.inf if it.q50 is None else it.q50),
    )


def _highest(keys: Floats, rows: Indexes, count: int) -> Indexes:
    if len(rows) > count:
        rows = np.sort(rows[np.argpartition(-keys[rows], count)[:count]])
    return rows[np.argsort(-keys[rows], kind="stable")]
