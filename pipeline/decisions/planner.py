"""Order a fixed set of actions whose effects decay, and prime each other.

One action is taken at each step, and adds to one stock. What it added then fades, which favours
acting late. A primed action works only in the share p / (p + K), where p is what is left of its
primer's stock at that step, which favours priming early. The value is a function of the stocks
after the last step, and the premium is (best - naive) / |naive|.

Up to `MOST_EXACT` actions, every order is tried. Beyond, the order is one that no swap of two
actions and no move of one improves. That is never worse than the naive order, but may not be best.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

UNPRIMED = -1
MOST_EXACT = 8
MOST_ACTIONS = 256
MOST_WITH_PRIMING = 48  # valuing an order then takes n times as long

_RESTARTS = 2000  # over the square of the number of actions
_ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Actions:
    """Arrays are indexed by action, in the naive order."""

    effects: Floats  # and then by age: what is left of a full effect that many steps later
    stocks: Indexes  # the one that each action adds to
    worth: Callable[[Floats], Floats]  # of each row of final stocks
    primers: Indexes | None = None  # the stock that gates each action, or UNPRIMED
    half_saturation: float = 1.0  # K

    def values(self, orders: Indexes) -> Floats:
        """The value of each row, which lists the actions as they are taken."""
        rows, width = len(orders), int(self.stocks.max()) + 1
        left = self.effects[orders, np.arange(orders.shape[1])[::-1]] * self._gates(orders)
        cells = self.stocks[orders] + width * np.arange(rows)[:, None]
        stocks = np.bincount(cells.ravel(), left.ravel(), rows * width)
        return self.worth(stocks.reshape(rows, width).astype(np.float64, copy=False))

    def _gates(self, orders: Indexes) -> Floats | float:
        if self.primers is None:
            return 1.0
        stocks, primers, gates = self.stocks[orders], self.primers[orders], np.ones(orders.shape)
        for step, primer in enumerate(primers.T):
            left = gates[:, :step] * self.effects[orders[:, :step], step - np.arange(step)]
            primed = left.sum(axis=1, where=stocks[:, :step] == primer[:, None])
            opened = primed / (primed + self.half_saturation)
            gates[:, step] = np.where(primer == UNPRIMED, 1.0, opened)
        return gates


@dataclass(frozen=True, slots=True)
class Plan:
    order: Indexes
    value: float
    naive_value: float
    exact: bool  # every order was tried

    @property
    def premium(self) -> float:
        """What the order alone gains, as a share of the naive order's value."""
        gain = self.value - self.naive_value
        return gain / abs(self.naive_value) if self.naive_value else (math.inf if gain else 0.0)


def plan(actions: Actions) -> Plan:
    """The best order found. The naive one stands unless another beats it.

    >>> fading, lasting = [1.0, 0.25], [1.0, 1.0]
    >>> found = plan(Actions(np.array([fading, lasting]), np.arange(2), lambda z: z.sum(axis=1)))
    >>> found.order.tolist(), found.premium
    ([1, 0], 0.6)
    """
    count = len(actions.stocks)
    most = MOST_ACTIONS if actions.primers is None else MOST_WITH_PRIMING
    if not 1 <= count <= most:
        raise ValueError(f"the planner orders from 1 to {most} such actions, not {count}")
    naive, exact = np.arange(count), count <= MOST_EXACT
    if exact:
        orders = np.array(list(permutations(range(count))))
    else:
        random = np.random.default_rng(0)
        starts = [naive, *(random.permutation(count) for _ in range(_RESTARTS // count**2))]
        orders = np.array([naive, *(_climb(actions, start) for start in starts)])
    values = actions.values(orders)
    best = _first_best(values)
    return Plan(orders[best], float(values[best]), float(values[0]), exact)


def _first_best(values: Floats) -> int:
    top = values.max()
    return int(np.argmax(values >= top - _ROUNDING * abs(top)))


def _climb(actions: Actions, order: Indexes) -> Indexes:
    """Give each place in turn its best change, until a whole round finds none."""
    place = unimproved = 0
    while unimproved < len(order):
        orders = order[_changes(len(order), place)]
        best = _first_best(actions.values(orders))
        order, unimproved = orders[best], 0 if best else unimproved + 1
        place = (place + 1) % len(order)
    return order


def _changes(count: int, place: int) -> Indexes:
    """As rows of places: no change, this one swapped with each, and this one moved to each."""
    at = np.arange(count)
    to = at[:, None]
    swapped = np.where(at == place, to, at)
    moved = at + ((place <= at) & (at < to)) - ((to < at) & (at <= place))
    swapped[at, at] = moved[at, at] = place
    return np.vstack([at, swapped, moved])
