"""Each target's score and loss by the time since its last poll, and what a budget would buy.

A target is whatever one poll asks for, and may bring several feeds. A belief is settled by its
feed's last reading, so a curve is worked out once for each reading.

Feeds of one source often become active together, which only a poll can show. So a target's score
includes a share of the mean score, or the first active target would take all the polls.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..engine.core import Floats
from .advice import Advisor
from .appraisal import HOUR, appraise

YOUNG = 10  # readings; until then a belief cannot say what a poll is worth

_AGES = 14
# Shares of the mean score of all targets, at the same age and for the same costs. A decision takes
# less, since its loss turns on how near its own limit is.
_POOLED_ERROR, _POOLED_DECISION = 0.5, 0.2
_PRICES = 64


class Frontier(NamedTuple):
    """The mean loss of a feed that rising budgets, in polls an hour, are expected to leave."""

    budgets: Floats
    errors: Floats

    def error(self, budget: float) -> float:
        return float(np.exp(np.interp(np.log(budget), *np.log([self.budgets, self.errors]))))

    def shadow_price(self, budget: float) -> float:
        """The fall in error for each further poll an hour, over a tenth more budget."""
        return (self.error(budget) - self.error(1.1 * budget)) / (0.1 * budget)

    def smallest_budget(self, error: float) -> float | None:
        """None if polling every target in every round would not do."""
        if error < self.errors[-1]:
            return None
        if error >= self.errors[0]:
            return float(self.budgets[0])
        logs = np.log([self.errors[::-1], self.budgets[::-1]])
        return float(np.exp(np.interp(np.log(error), *logs)))


class Curves:
    def __init__(self, advisor: Advisor, targets: int, every: float, longest_wait: float) -> None:
        self._advisor, self._every = advisor, every
        self.ages = np.r_[0.0, np.geomspace(every / 4, max(longest_wait, every), _AGES)]
        self.scores, self._own, self._accrued = np.zeros((3, targets, len(self.ages)))
        self._weights, self._pooled = np.zeros((2, targets))  # both over the cost of a poll
        self.young = np.ones(targets, np.bool_)
        self._names: list[str] = []
        self._owners = self._readings = np.empty(0, np.intp)

    def follow(self, feeds: Sequence[Sequence[str]], changed: Collection[int]) -> None:
        """These are now the feeds of each target. Those of the `changed` ones were others."""
        kept = self._readings[~np.isin(self._owners, list(changed))]
        self._names = list(chain.from_iterable(feeds))
        self._owners = np.repeat(np.arange(len(feeds)), list(map(len, feeds)))
        self._readings = np.full(len(self._names), -1)
        self._readings[~np.isin(self._owners, list(changed))] = kept

    def refresh(self) -> None:
        """Work out the targets whose feeds have been heard, or evicted, since the last call."""
        engine, owners = self._advisor.engine, self._owners
        slots = engine.fleet.find(self._names)
        readings = np.zeros(len(slots), np.intp)
        readings[slots >= 0] = engine.fleet.states["readings"][slots[slots >= 0]]
        changed = np.zeros(len(self.young), np.bool_)
        changed[owners[readings != self._readings]] = True
        self._readings = readings
        for table in (self._own, self._accrued, self._weights, self._pooled):
            table[changed] = 0.0
        self.young[:] = True
        self.young[owners[readings >= YOUNG]] = False
        if len(rows := np.flatnonzero(changed[owners] & (readings > 0))):
            ages = np.broadcast_to(self.ages[1:], (len(rows), _AGES))
            found = appraise(engine, self._advisor.costs, slots[rows], ages)
            np.add.at(self._own[:, 1:], owners[rows], found.score)
            np.add.at(self._accrued[:, 1:], owners[rows], found.accrued)
            shares = np.where(np.isnan(found.chance[:, 0]), _POOLED_ERROR, _POOLED_DECISION)
            np.add.at(self._weights, owners[rows], found.weight / found.cost)
            np.add.at(self._pooled, owners[rows], shares * found.weight / found.cost)
        known = ~self.young & (self._weights > 0)
        usual = (1 / self._weights[known]) @ self._own[known] / max(np.count_nonzero(known), 1)
        self.scores = self._own + np.outer(self._pooled, usual)

    def score(self, ages: Floats) -> Floats:
        return self._at(self.scores, ages)

    def frontier(self) -> Frontier | None:
        """Each price gives a point: every target is polled when its score reaches that price."""
        if self.young.all() or not (positive := self.scores[self.scores > 0]).size:
            return None
        prices = np.quantile(positive, np.linspace(1, 0, _PRICES), method="nearest")
        shortest, longest = (np.full(len(self.young), age) for age in (self._every, self.ages[-1]))
        points = []
        for waits in (longest, *map(self._waits, prices), shortest):
            loss = HOUR * self._at(self._accrued, waits) / waits
            points.append(((HOUR / waits).sum(), loss.sum() / np.count_nonzero(self._readings)))
        budgets, errors = np.array(points).T
        budgets, distinct = np.unique(budgets, return_index=True)
        return Frontier(budgets, np.maximum(np.minimum.accumulate(errors[distinct]), 1e-300))

    def _waits(self, price: float) -> Floats:
        rows = np.arange(len(self.scores))
        after = np.minimum((self.scores < price).sum(axis=1), _AGES)
        low, high = self.scores[rows, after - 1], self.scores[rows, after]
        share = np.divide(price - low, high - low, out=np.ones(len(rows)), where=high > price)
        return np.maximum(self.ages[after - 1] + share * np.diff(self.ages)[after - 1], self._every)

    def _at(self, table: Floats, ages: Floats) -> Floats:
        places = np.interp(ages, self.ages, np.arange(len(self.ages)))
        rows, before = np.arange(len(table)), np.minimum(places.astype(np.intp), _AGES - 1)
        low, high = table[rows, before], table[rows, before + 1]
        return low + (places - before) * (high - low)
