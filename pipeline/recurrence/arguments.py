"""What the compiled loop is given, beside the readings."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.distribution import QUANTILES
from .predictions import new_predictions

Floats = NDArray[np.float64]

FORECAST_COLUMNS = ("mean", *(f"q{round(100 * level):02d}" for level in QUANTILES))
# A look at a feed has those columns, and then these.
LOOK_WIDTH = len(FORECAST_COLUMNS) + 6
AGE, HELD, BELOW, ABOVE, ROLE, ON_CHANGE = range(len(FORECAST_COLUMNS), LOOK_WIDTH)

NONE = np.empty(0)
NO_PROVENANCE, NO_OUTAGES = np.empty(0, np.uint16), np.empty((0, 3))


class RowColumns(NamedTuple):
    """Arrays with an entry for each row of a batch. From `forecasts` on, they may be empty."""

    worded: NDArray[np.bool_] = np.empty(0, np.bool_)
    outcomes: NDArray[np.uint8] = np.empty(0, np.uint8)
    forecasts: Floats = np.empty((0, len(FORECAST_COLUMNS)))
    holds: Floats = NONE
    provenance: NDArray[np.uint16] = NO_PROVENANCE
    summed: bool = False  # as in `Batch`
    predictions: NDArray[np.uint8] = new_predictions(0)  # written for the members of groups


class BeliefQuery(NamedTuple):
    """When to look at each feed, and for what. A tick sees the readings at its own time."""

    ticks: Floats = NONE
    ages: Floats = NONE  # if given, a feed's ticks count from that long after its last reading
    levels: Floats = np.array(QUANTILES)  # always seven
    threshold: float = math.nan
    reading_arrives: bool = False  # on the tick, so that the look is a forecast
    silent_until: float = -math.inf  # no feed has a further reading before this time
    outlook: bool = False  # in place of the belief, so that silence says nothing
    in_full: bool = False  # the looks also go to `RowColumns.predictions`, by feed and tick


NO_COLUMNS, NO_QUERY = RowColumns(), BeliefQuery()
