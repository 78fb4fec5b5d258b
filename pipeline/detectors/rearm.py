"""Spot a detector whose OFF is only a timeout, which follows the last ON after a fixed delay."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import kernel
from ...simd.records import Count, Record, Single

FEWEST_OFFS = 10


class Rearm(Record):
    delay: Single  # the front runner of a majority vote among the delays
    lead: Count
    offs: Count
    punctual: Count  # OFFs that came within a tenth of the front runner


@kernel
def note_off(state: Rearm, delay: float) -> None:
    if state.lead == 0:
        state.delay = delay
    punctual = abs(delay - state.delay) <= 0.1 * state.delay
    state.lead += 1 if punctual else -1
    state.offs += 1
    state.punctual += punctual
    state.delay += (delay - state.delay) * (0.1 if punctual else 0.0)


def suggested_delay(states: NDArray[np.void]) -> NDArray[np.float64]:
    """For each feed, the timeout that its OFFs look like, or NaN."""
    rearm = states["model"]["on_off"]["rearm"]
    steady = (rearm["offs"] >= FEWEST_OFFS) & (rearm["punctual"] >= 0.7 * rearm["offs"])
    # A poller's OFFs are punctual too, but then so is every other reading.
    unlike_polls = states["cadence"]["pace"] >= 1.3 * rearm["delay"].astype(np.float64)
    return np.where(states["known_on_off"] & steady & unlike_polls, rearm["delay"], np.nan)
