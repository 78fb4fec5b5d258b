"""A forecast or belief in full, as the recurrence hands it to the stage of groups."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...scoring.distribution import KNOTS, LEVELS, Distribution
from ...simd.compiling import kernel
from ...simd.lanes import Lanes
from ...simd.records import Flag, Record, reader


class Prediction(Record):
    moves: Annotated[Lanes, len(KNOTS)]
    usual: Annotated[Lanes, len(LEVELS), np.float64]  # persistence's quantiles
    gap: float
    last: float
    stay: float
    unit: float  # 0 if no prediction was made
    step: float
    decimal: float
    low: float
    high: float
    informative: Flag  # as `scoring.tally.score` takes it
    # After the reading, the evidence of `drifted` if that holds.
    drifting: Flag
    level: float
    usual_low: float
    usual_high: float


prediction_at = reader(Prediction)


def new_predictions(count: int) -> NDArray[np.uint8]:
    """Rows that are never written take no memory."""
    return np.zeros((count, Prediction.dtype.itemsize), np.uint8)


@kernel
def keep(kept: Prediction, dist: Distribution, usual: Lanes, gap: float, informative: bool) -> None:
    kept.last, kept.stay, kept.moves, kept.unit, kept.step, kept.decimal, kept.low, kept.high = dist
    kept.usual, kept.gap, kept.informative = usual, gap, informative


@kernel
def distribution(kept: Prediction) -> Distribution:
    return Distribution(
        kept.last, kept.stay, kept.moves, kept.unit, kept.step, kept.decimal, kept.low, kept.high
    )
