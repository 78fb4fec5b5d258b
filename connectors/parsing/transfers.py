"""The net amount of a transfer that is spread over several columns."""

from __future__ import annotations

from decimal import Decimal
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import Outcome
from ...storage.wallets.transfers import EXACT
from .cells.numbers import Numbers


def net_transfers(
    amounts: Numbers, incoming: int, width: int, failed: NDArray[np.bool_]
) -> Numbers:
    """Each row's net amount, from its `width` cells, of which the first `incoming` are received."""
    outcomes = amounts.outcomes.reshape(-1, width)
    empty = outcomes == Outcome.MISSING
    worst = np.where(empty.all(axis=1), Outcome.MISSING, np.where(empty, 0, outcomes).max(axis=1))
    worst[amounts.worded.reshape(-1, width).any(axis=1)] = Outcome.NOT_A_NUMBER
    cells = np.nan_to_num(amounts.values).reshape(-1, width)
    cells[:, incoming:] = -np.abs(cells[:, incoming:])
    cells[failed] = 0.0
    several = np.count_nonzero(cells, axis=1) > 1  # only their sums can round
    net = cells.sum(axis=1, where=~several[:, None])
    rows = cells[several].tolist()
    net[several] = [float(reduce(EXACT.add, map(Decimal, map(repr, row)))) for row in rows]
    values = np.where(worst == Outcome.ACCEPTED, net, np.nan)
    return Numbers(values, worst.astype(np.uint8), np.zeros(len(net), np.bool_), [])
