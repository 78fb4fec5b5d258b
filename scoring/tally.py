"""Running sums of a forecaster's losses, taken reading by reading: forecast first, then look."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ..simd.compiling import kernel
from ..simd.lanes import Lanes, clip, constant, count, double, total
from ..simd.records import Record
from .by_age import AgeTally
from .distribution import MEDIAN, Q05, Q95, QUANTILES, pinball

PIT_BINS = 10
GAP_EDGES = (1.0, 10.0, 60.0, 600.0, 3600.0, 21600.0, 86400.0, np.inf)  # seconds, inclusive

_LEVELS = constant([*QUANTILES, 0.5], np.float64)
_SHARES = constant([1 / len(QUANTILES)] * len(QUANTILES) + [0], np.float64)
_PIT_EDGES = constant(np.arange(1, PIT_BINS + 1) / PIT_BINS, np.float64)
_GAP_EDGES = constant(GAP_EDGES, np.float64)
_GAP_BINS = constant(np.arange(len(GAP_EDGES)))


class Losses(Record, permanent=True, constants=[QUANTILES]):
    """One forecaster's sums on one feed, in the feed's units."""

    absolute: float  # error of the median
    squared: float  # error of the mean
    pinball: float
    covered: float  # by the 90% interval, ends included
    width: float
    # The three losses again, each reading's over the feed's mean loss so far. They have no unit,
    # so feeds can be added up.
    scaled_absolute: float
    scaled_squared: float
    scaled_pinball: float
    # For the correlation of width with error.
    width_squared: float
    absolute_squared: float
    width_absolute: float


class Tally(Record, permanent=True, constants=[GAP_EDGES]):
    scored: float
    model: Losses
    persistence: Losses
    pit_below: Annotated[Lanes, PIT_BINS, np.float64]  # cumulative
    scored_by_gap: Annotated[Lanes, len(GAP_EDGES), np.float64]
    covered_by_gap: Annotated[Lanes, len(GAP_EDGES), np.float64]
    by_age: AgeTally


@kernel
def _add(
    losses: Losses, value: float, mean: float, median: float, predicted: Lanes
) -> tuple[float, float, float, bool]:
    absolute, squared = abs(value - median), (value - mean) ** 2
    loss = total(_SHARES * pinball(_LEVELS, predicted, value))
    low, high = predicted[Q05], predicted[Q95]
    width = high - low
    covered = (low - 1e-9 * width <= value) & (value <= high + 1e-9 * width)
    losses.absolute += absolute
    losses.squared += squared
    losses.pinball += loss
    losses.covered += covered
    losses.width += width
    losses.width_squared += width * width
    losses.absolute_squared += absolute * absolute
    losses.width_absolute += width * absolute
    return absolute, squared, loss, covered


@kernel
def score(
    tally: Tally,
    value: float,
    gap: float,
    mean: float,
    predicted: Lanes,
    last: float,
    usual: Lanes,
    informative: bool,
) -> tuple[float, float]:
    """Score the model's mean and quantiles, and persistence's last value and quantiles.

    Only an `informative` reading counts in the losses that feeds add up. Returns the two pinball
    losses.
    """
    model, persistence = tally.model, tally.persistence
    absolute, squared, loss, covered = _add(model, value, mean, predicted[MEDIAN], predicted)
    their_absolute, their_squared, their_loss, _ = _add(persistence, value, last, last, usual)
    tally.scored += 1.0

    # Both forecasters' losses make the scale, so neither's can blow up the other's.
    weight = 2.0 * tally.scored * informative
    per_absolute = weight / max(model.absolute + persistence.absolute, 1e-280)
    per_squared = weight / max(model.squared + persistence.squared, 1e-280)
    per_pinball = weight / max(model.pinball + persistence.pinball, 1e-280)
    model.scaled_absolute += absolute * per_absolute
    model.scaled_squared += squared * per_squared
    model.scaled_pinball += loss * per_pinball
    persistence.scaled_absolute += their_absolute * per_absolute
    persistence.scaled_squared += their_squared * per_squared
    persistence.scaled_pinball += their_loss * per_pinball

    this_gap = double(count(gap > _GAP_EDGES) == _GAP_BINS)
    tally.scored_by_gap += this_gap
    tally.covered_by_gap += this_gap * covered
    return loss, their_loss


@kernel
def count_pit(tally: Tally, below: float, at_or_below: float) -> None:
    """Spread one reading evenly over [P(X < value), P(X <= value)].

    A repeated value has a whole range of ranks, and any single one of them bends the histogram.
    """
    below = min(below, 1.0 - 1e-9)
    tally.pit_below += clip(
        (_PIT_EDGES - below) * (1.0 / max(at_or_below - below, 1e-12)), 0.0, 1.0
    )
