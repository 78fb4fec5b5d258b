"""What would be lost with a feed's belief, read from its own scores."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ...scoring.scores import PROMISED_COVERAGE
from .policies import BeliefValue, Floats

# Losses are in units of persistence's on one reading of the same feed.
UNFORECAST = 2.0  # what a reading with no forecast is charged
_RELEARNING = 20  # readings, over which a belief regains its lead
_PRIOR_TIES = 3.0  # readings on which the belief is taken to have tied with persistence
_MISSES = 1 - PROMISED_COVERAGE


def loss_ratio(states: NDArray[np.void], slots: NDArray[np.intp]) -> Floats:
    """The belief's pinball loss over persistence's, near 1 until there is evidence."""
    ours, theirs = (
        states["tally"][side]["scaled_pinball"][slots] for side in ("model", "persistence")
    )
    return np.minimum((ours + _PRIOR_TIES) / (theirs + _PRIOR_TIES), 1.0)


def cost(ratio: Floats, readings: NDArray[np.int64]) -> Floats:
    """One reading goes unforecast, and then the lead over persistence has to be earned again."""
    return UNFORECAST - ratio + (1 - ratio) * np.minimum(readings, _RELEARNING)


def belief_value(states: NDArray[np.void], slots: NDArray[np.intp]) -> BeliefValue:
    ratio, missed = loss_ratio(states, slots), states["health"]["misses"]["lately"][slots]
    return BeliefValue(
        cost=cost(ratio, states["readings"][slots]),
        contradiction=np.clip((missed - _MISSES) / PROMISED_COVERAGE, 0, 1).astype(np.float64),
        redundancy=ratio,
        surprised=states["surprise"][slots] > -math.log2(_MISSES),
    )
