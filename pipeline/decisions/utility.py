"""Expected utility, and what knowing more is worth. Leading axes broadcast, one for each feed.

Chances are indexed `[..., state]`, and payoffs `[..., action, state]`.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Choice(IntEnum):
    """Ties go to the earlier, so nothing is done or paid for that gains nothing."""

    WAIT = 0
    ACT = 1
    CONSULT = 2

    @property
    def label(self) -> str:
        return self.name.lower()


def expected_utilities(chances: ArrayLike, payoffs: ArrayLike) -> Floats:
    """What each action pays on average, indexed `[..., action]`."""
    return np.einsum("...s,...as->...a", np.asarray(chances, float), np.asarray(payoffs, float))


def value_of_information(chances: ArrayLike, payoffs: ArrayLike) -> Floats:
    """The gain from choosing after the state is seen: the least expected regret of any action.

    >>> round(float(value_of_information([0.5, 0.5], [[1, -1], [-1, 1]])), 6)
    1.0
    """
    table = np.asarray(payoffs, float)
    regrets = table.max(axis=-2, keepdims=True) - table
    return expected_utilities(chances, regrets).min(axis=-1)


def discernment(
    value: ArrayLike, addressable: ArrayLike, confidence: ArrayLike, cost: ArrayLike
) -> Floats:
    """The value of a look, as far as it can be had and believed, for each unit that it costs."""
    return np.divide(np.multiply(np.multiply(value, addressable), confidence), cost)


def choice_utilities(chance: ArrayLike, payoffs: ArrayLike, consulting: ArrayLike) -> Floats:
    """What each Choice pays on average, indexed `[..., choice]`.

    `chance` is that of the state which calls for action. `payoffs` has the rows wait and act, and
    the columns "it does not" and "it does". `consulting` is what a consultation pays in all, net
    of its cost; minus infinity rules it out.
    """
    calls = np.asarray(chance, float)
    blind = expected_utilities(np.stack([1.0 - calls, calls], axis=-1), payoffs)
    return np.stack(np.broadcast_arrays(blind[..., 0], blind[..., 1], consulting), axis=-1)


def choose(chance: ArrayLike, payoffs: ArrayLike, consulting: ArrayLike) -> NDArray[np.intp]:
    """The Choice that pays best. Doubt has no rule of its own: it only lowers the other two.

    >>> [Choice(each).label for each in choose([0.1, 0.6, 0.9], [[1, -1], [-1, 1]], 0.35)]
    ['wait', 'consult', 'act']
    """
    return choice_utilities(chance, payoffs, consulting).argmax(axis=-1)
