"""Let text states, such as a thermostat's "heat", reach their feeds as signs of life."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..fleet.table import Fleet
from ..readings import EARLIEST_TIME, LATEST_TIME, TEXT_STATE, Batch, Outcome, picked


def with_text_states(batch: Batch, fleet: Fleet) -> tuple[Batch, NDArray[np.intp]]:
    """The batch with those rows made acceptable, and the rows. No feed is made for text alone."""
    rows = np.flatnonzero(batch.outcomes == Outcome.NOT_A_NUMBER.value)
    if not len(rows):
        return batch, rows
    feeds, times, names = batch.feeds[rows], batch.times[rows], len(batch.names)
    rows = rows[(feeds >= 0) & (feeds < names) & (times >= EARLIEST_TIME) & (times <= LATEST_TIME)]
    feeds = np.unique(batch.feeds[rows])
    slots = fleet.find(picked(batch.names, feeds))
    wanted = np.isin(feeds, batch.feeds[batch.outcomes == Outcome.ACCEPTED.value])
    wanted[slots >= 0] = ~fleet.states["numeric"][slots[slots >= 0]]
    rows = rows[np.isin(batch.feeds[rows], feeds[wanted])]
    values, worded, outcomes = batch.values.copy(), batch.worded.copy(), batch.outcomes.copy()
    values[rows], worded[rows], outcomes[rows] = TEXT_STATE, True, Outcome.ACCEPTED
    return replace(batch, values=values, worded=worded, outcomes=outcomes), rows
