"""One poller's schedule: which targets to ask in each round, and what its budget buys."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from ..engine.core import Indexes
from ..readings import picked
from .advice import Advisor
from .allowance import Allowance, Credit
from .appraisal import HOUR
from .curves import Curves
from .holdout import PROBE_SHARE, Gain, Probes, Trial, draw_holdout

USUAL_WAIT = 4  # turns of round robin, for the longest wait
USUAL_BASELINE = 60
MOST_FEEDS = 1000  # of one target that count toward its score


class Budget(msgspec.Struct, frozen=True, kw_only=True):
    """Times are in seconds."""

    polls_per_hour: float
    every: float  # between rounds
    longest_wait: float | None = None
    carry_over: float = 0.0
    target_error: float | None = None
    holdout: float = 0.0
    baseline: float | None = None

    @property
    def scheduled(self) -> float:
        """Polls a second, less the probes."""
        return self.polls_per_hour / HOUR * (1 - PROBE_SHARE * bool(self.holdout))

    def turn(self, targets: int) -> float:
        """How long round robin takes to get round."""
        return max(targets / self.scheduled, self.every)

    def shortest_promise(self, targets: int) -> float:
        """The least `longest_wait` that can be kept: a turn, in whole rounds."""
        return math.ceil(self.turn(targets) / self.every - 1e-9) * self.every


class Answer(NamedTuple):
    target: str
    feed: str
    value: float


class Holdout(msgspec.Struct, frozen=True):
    targets: list[str]
    advised_from: float | None  # the end of the baseline; None before the first round
    result: Gain | None


class Spending(msgspec.Struct, frozen=True):
    """An error is the mean loss of a feed. None stands for what the beliefs cannot yet tell."""

    targets: int
    budget: float
    longest_wait: float
    polls: dict[str, int]  # advised, holdout and probes
    expected_error: float | None
    shadow_price: float | None
    target_error: float | None
    smallest_budget: float | None
    holdout: Holdout | None


class Saved(msgspec.Struct):
    budget: Budget
    feeds: dict[str, list[str]]  # by target
    asked: list[float | None]
    balances: dict[str, Credit]
    advised_from: float | None
    probes: Probes


class Schedule:
    """Like the engine, it is for one thread at a time. It keeps names, so feeds may be evicted."""

    def __init__(
        self,
        advisor: Advisor,
        source: str,
        targets: Sequence[str],
        budget: Budget,
        seed: int | None = None,
    ) -> None:
        self.targets, self.budget = sorted(targets), budget
        count, every = len(targets), budget.every
        self._turn = budget.turn(count)
        self.longest_wait = budget.longest_wait or USUAL_WAIT * self._turn
        self._places = {target: place for place, target in enumerate(self.targets)}
        self._feeds: list[list[str]] = [[] for _ in targets]
        self._changed: set[int] = set()  # targets whose feeds the curves do not know yet
        self._asked, self._unanswered = np.full(count, -math.inf), np.zeros(count)
        self._curves = Curves(advisor, count, every, self.longest_wait)

        held = draw_holdout(source, self.targets, budget.holdout)
        self._advised, self._held = np.flatnonzero(~held), np.flatnonzero(held)
        self._trial, self._probed = Trial(advisor, held), set[int]()
        self._advised_from: float | None = None
        self._random = np.random.default_rng(seed)
        each = budget.scheduled / count
        self._allowances = {
            "advised": Allowance(each * len(self._advised), every, budget.carry_over)
        }
        if budget.holdout:
            self._allowances["holdout"] = Allowance(each * len(self._held), every)
            self._allowances["probes"] = Allowance(
                budget.polls_per_hour / HOUR * PROBE_SHARE, every
            )

    @property
    def feeds(self) -> Iterable[str]:
        return (feed for feeds in self._feeds for feed in feeds)

    def choose(self, now: float) -> list[str]:
        """The targets of this round. They are paid for, whether or not they answer."""
        if self._advised_from is None:
            baseline = self.budget.baseline or USUAL_BASELINE * self._turn
            self._advised_from = now + baseline * bool(self.budget.holdout)
        self._asked = np.minimum(self._asked, now)  # the clock may have been set back
        chosen = self._probe(now) if self.budget.holdout else []
        probed = np.zeros(len(self.targets), np.bool_)
        probed[chosen] = True
        for arm, targets in (("advised", self._advised), ("holdout", self._held)):
            if len(targets := targets[~probed[targets]]):
                advised = arm == "advised" and now >= self._advised_from
                chosen += self._choose(self._allowances[arm], targets, now, advised).tolist()
        self._asked[chosen] = now
        self._unanswered[chosen] += 1
        return [self.targets[place] for place in chosen]

    def hear(self, now: float, answers: Iterable[Answer]) -> None:
        """Call it with a round's usable readings, in time order, before the engine takes them."""
        latest: dict[int, dict[str, float]] = {}
        for target, feed, value in answers:
            latest.setdefault(self._places[target], {})[feed] = value
        for place, values in latest.items():
            self._unanswered[place] = 0
            if (feeds := sorted(values)[:MOST_FEEDS]) != self._feeds[place]:
                self._feeds[place] = feeds
                self._changed.add(place)
        probed = [
            (place, *reading)
            for place in self._probed & latest.keys()
            for reading in latest[place].items()
        ]
        self._probed -= latest.keys()
        if probed and self._advised_from is not None:
            places, feeds, values = map(list, zip(*probed, strict=True))
            self._trial.score(now, now >= self._advised_from, places, feeds, np.array(values))

    def spending(self) -> Spending:
        budget, target = self.budget.polls_per_hour, self.budget.target_error
        frontier, holdout = self._refreshed().frontier(), None
        if self.budget.holdout:
            held = picked(self.targets, self._held)
            holdout = Holdout(held, self._advised_from, self._trial.gain())
        return Spending(
            len(self.targets),
            budget,
            self.longest_wait,
            {name: allowance.balance.spent for name, allowance in self._allowances.items()},
            frontier.error(budget) if frontier else None,
            frontier.shadow_price(budget) if frontier else None,
            target,
            frontier.smallest_budget(target) if frontier and target else None,
            holdout,
        )

    def saved(self) -> Saved:
        """It shares the schedule's state, so encode it before the next round."""
        return Saved(
            self.budget,
            dict(zip(self.targets, self._feeds, strict=True)),
            [None if time == -math.inf else time for time in self._asked.tolist()],
            {name: allowance.balance for name, allowance in self._allowances.items()},
            self._advised_from,
            self._trial.probes,
        )

    def restore(self, saved: Saved) -> None:
        """Under other targets or another budget, the savings and the trial start afresh."""
        for (target, feeds), asked in zip(saved.feeds.items(), saved.asked, strict=True):
            if (place := self._places.get(target)) is not None:
                self._feeds[place], self._asked[place] = (
                    feeds,
                    -math.inf if asked is None else asked,
                )
        self._changed.update(range(len(self.targets)))
        alike = msgspec.structs.replace(saved.budget, target_error=self.budget.target_error)
        if alike == self.budget and list(saved.feeds) == self.targets:
            self._advised_from, self._trial.probes = saved.advised_from, saved.probes
            for name, allowance in self._allowances.items():
                allowance.balance = saved.balances[name]

    def _probe(self, now: float) -> list[int]:
        allowance = self._allowances["probes"]
        count = min(allowance.accrue(now), len(self.targets))
        allowance.spend(count)
        probed = self._random.choice(len(self.targets), count, replace=False).tolist()
        self._probed = set(probed)
        return probed

    def _choose(self, allowance: Allowance, targets: Indexes, now: float, advised: bool) -> Indexes:
        deadlines = self._asked[targets] + self.longest_wait
        if not advised:
            return targets[allowance.choose(now, deadlines)]
        curves, ages = self._refreshed(), now - self._asked
        # A target that keeps failing must not eat the budget.
        scores = curves.score(ages) * 0.25**self._unanswered
        learning = curves.young & (self._unanswered == 0)
        scores[learning] = np.where(ages[learning] >= self._turn - self.budget.every / 2, np.inf, 0)
        if self.budget.carry_over and len(grown := targets[~curves.young[targets]]):
            usual = curves.score(np.full(len(ages), self._turn))[grown]
            allowance.set_price(usual, float(curves.scores[grown, -1].max()))
        return targets[allowance.choose(now, deadlines, scores[targets])]

    def _refreshed(self) -> Curves:
        if self._changed:
            self._curves.follow(self._feeds, self._changed)
            self._changed.clear()
        self._curves.refresh()
        return self._curves
