"""A number of polls an hour, spent round by round on the targets that are worth most."""

from __future__ import annotations

import math

import msgspec
import numpy as np

from ..engine.core import Floats, Indexes

_MARKUP_RANGE = 3.0  # the price is e ** this times as high with nothing saved as with all saved
_ADAPTATION = 0.5
_CATCH_UP = 10  # turns of round robin
_PRICE_RANGE = 1e-6  # of the highest score
_SLACK = 1e-6  # of a poll or a round, against rounding


class Credit(msgspec.Struct):
    """What an allowance keeps across a restart."""

    credit: float  # polls that may be made now
    time: float | None = None  # of the last round
    price: float = 0.0  # the score at which a poll pays, with half of what can be saved in hand
    spent: int = 0


class Allowance:
    """No span of time gets more than `rate` times that span and `carry_over`, plus one round's.

    With no carry-over, each round spends what has accrued. With it, a poll must beat a price that
    rises as savings fall, so quiet hours pay for busy ones.
    """

    def __init__(self, rate: float, every: float, carry_over: float = 0.0) -> None:
        self.rate, self._every, self._saving = rate, every, rate * carry_over
        self.balance = Credit(max(rate * every, 1.0) + self._saving / 2)

    def accrue(self, now: float) -> int:
        """The polls that may be made now."""
        balance = self.balance
        earned = 0.0 if balance.time is None else self.rate * max(now - balance.time, 0.0)
        most = self._saving + self.rate * self._every + 1 - 2 * _SLACK
        balance.credit, balance.time = min(balance.credit + earned, max(most, 1.0)), now
        return math.floor(balance.credit + _SLACK)

    def spend(self, polls: int) -> None:
        self.balance.credit -= polls
        self.balance.spent += polls

    def choose(self, now: float, deadlines: Floats, scores: Floats | None = None) -> Indexes:
        """The targets to poll now: those that cannot wait, then the best. No scores: round robin.

        A score is infinite for a target that is due whatever the price.
        """
        count = min(self.accrue(now), len(deadlines))
        order = np.argsort(deadlines, kind="stable")
        if scores is not None:
            urgent = min(self._urgent(deadlines[order] - now), count)
            others = order[urgent:]
            order[urgent:] = others[np.argsort(-scores[others], kind="stable")]
            if self._saving and self.balance.price:
                best = scores[order[urgent:count]]
                paying = self._worth_it(best, urgent)
                if paying and self.balance.credit - urgent - paying < 1:
                    self._catch_up(float(best[paying - 1]), paying / len(scores))
                count = urgent + paying
        self.spend(count)
        return order[:count]

    def set_price(self, usual_scores: Floats, highest: float) -> None:
        """Call it each round. `usual_scores` are the targets' after a turn of round robin."""
        balance = self.balance
        if not self._saving or highest <= 0.0:
            return
        price = balance.price or float(np.median(usual_scores))
        share = min(self.rate * self._every / self._saving, 1.0)
        price *= math.exp(_ADAPTATION * share * float(self._log_markup(balance.credit)))
        balance.price = min(max(price, _PRICE_RANGE * highest), highest)

    def _catch_up(self, marginal: float, turns: float) -> None:
        """Once the savings are gone, raise the price toward the lowest score that got a poll."""
        shortfall = marginal / (self.balance.price * math.exp(self._log_markup(0.0)))
        if 1 < shortfall < math.inf:
            self.balance.price *= shortfall ** (turns / _CATCH_UP)

    def _log_markup(self, credit: Floats | float) -> Floats:
        return _MARKUP_RANGE * (0.5 - np.minimum(credit / self._saving, 1.0))

    def _urgent(self, waits: Floats) -> int:
        """How many of the first must go now, for later rounds to meet every other deadline."""
        rounds = np.maximum(np.floor(waits / self._every + _SLACK), 0.0)
        spare = (self.balance.credit + _SLACK) % 1
        later = np.floor(spare + rounds * self.rate * self._every)
        return int((np.arange(1, len(waits) + 1) - later).max(initial=0))

    def _worth_it(self, scores: Floats, urgent: int) -> int:
        left: Floats = self.balance.credit - urgent - np.arange(1.0, len(scores) + 1, dtype=float)
        pays = scores >= self.balance.price * np.exp(self._log_markup(left))
        return int(np.count_nonzero(pays | (left >= self._saving)))
