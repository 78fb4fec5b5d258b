"""What the best steady rates could do for a source, had every feed's errors been known."""

from __future__ import annotations

import numpy as np

from tests.helpers.feeds import Floats

WAITS = np.array([1, 1.4, 2, 2.8, 3.7, 4.7, 6.1, 7.9, 10.3, 13.7, 18.3, 24.7, 32.3, 47.3])  # rounds
_PRICES = np.geomspace(1e-5, 1e3, 800)


def least_error(errors: Floats, rate: float) -> float:
    """The least total with `rate` polls a round. `errors` is by wait, feed and round.

    Each feed gets one wait, or a mix of two. That is a linear programme, and this is its dual.
    """
    totals, rounds = errors.sum(axis=2), errors.shape[2]
    priced = totals + _PRICES[:, None, None] * rounds / WAITS[:, None]
    return float((priced.min(axis=1).sum(axis=1) - _PRICES * rate * rounds).max())
