"""Other online forecasters. Each takes a feed, and returns the forecast before each reading."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import skaters
from river import time_series

from tests.helpers.feeds import Feed, Floats
from tests.helpers.measures import LEVELS, around

_BELL = np.array([0.0, *map(NormalDist().inv_cdf, LEVELS)])


def _first_move(feed: Feed) -> float:
    """A unit that spares a rival very large or small numbers. Zeros are zeros in any unit."""
    moves = np.diff(feed.values)
    return float(abs(moves[moves != 0][0]))


def _relative_gaps(feed: Feed) -> Floats:
    """Each gap over the mean gap so far. A burst counts as a tenth of it."""
    gaps = np.diff(feed.times)
    pace = gaps.cumsum() / np.arange(1, len(gaps) + 1)
    return np.r_[1.0, np.maximum(gaps / np.maximum(pace, 1e-9), 0.1)]


def skate(feed: Feed, differences: bool, by_gap: bool = False) -> Floats:
    last = np.r_[feed.values[0], feed.values[:-1]]
    origins = last if differences else np.full_like(last, last[0])
    units = _first_move(feed) * (np.sqrt(_relative_gaps(feed)) if by_gap else np.ones_like(last))
    skater: Any = skaters.laplace(k=1)
    state, made = None, [np.zeros(1 + len(LEVELS))]
    for seen in ((feed.values - origins) / units)[:-1].tolist():
        (law,), state = skater(seen, state)
        # No mean: it is not scored, and costs ten times as much as all the rest.
        made.append(np.array([np.nan, *map(law.quantile, LEVELS.tolist())]))
    return origins[:, None] + units[:, None] * np.array(made)


def _best_so_far(losses: Floats) -> Any:
    """For each reading, the column with the least loss on the readings before it."""
    return np.r_[0, losses.cumsum(axis=0).argmin(axis=1)[:-1]]


def river(feed: Feed) -> Floats:
    """The best so far of eight River forecasters, with the quantiles of its own errors."""
    models = [
        *(time_series.HoltWinters(alpha) for alpha in (1.0, 0.7, 0.3, 0.1)),
        *(time_series.HoltWinters(alpha, beta) for alpha, beta in ((0.9, 0.3), (0.5, 0.1))),
        time_series.SNARIMAX(p=2, d=1, q=1),
        time_series.SNARIMAX(p=12, d=1, q=0),
    ]
    first, unit = feed.values[0], _first_move(feed)
    points = np.tile(np.r_[first, feed.values[:-1]][:, None], len(models))
    for row, seen in enumerate(((feed.values - first) / unit).tolist()):
        for column, model in enumerate(models):
            if row >= 3:  # Holt-Winters cannot forecast sooner
                points[row, column] = first + unit * model.forecast(1)[0]
            model.learn_one(seen)
    best = _best_so_far(abs(points - feed.values[:, None]))
    return np.stack([around(each, feed.values) for each in points.T])[best, np.arange(len(best))]


def kalman(feed: Feed) -> Floats:
    """A Gaussian random walk seen through noise, with the most likely variances so far.

    The grid has seven ratios of noise to drift, each on the wall clock and on the event clock.
    """
    noise = np.tile([1e-4, 0.03, 0.1, 0.3, 1.0, 5.0, 50.0], 2)
    drifts = np.where(np.arange(len(noise)) < len(noise) / 2, _relative_gaps(feed)[:, None], 1.0)
    level, doubt = np.full_like(noise, feed.values[0]), noise
    means, variances = np.empty_like(drifts), np.empty_like(drifts)
    for row, value in enumerate(feed.values):
        means[row], variances[row] = level, doubt + drifts[row] + noise
        gain = 1.0 - noise / variances[row]
        level, doubt = level + gain * (value - level), gain * noise
    seen = np.arange(1, len(means) + 1)[:, None]
    scales = ((feed.values[:, None] - means) ** 2 / variances).cumsum(axis=0) / seen + 1e-200
    deviance = seen * np.log(scales) + np.log(variances).cumsum(axis=0)
    rows, best = np.arange(len(means)), _best_so_far(np.diff(deviance, axis=0, prepend=0.0))
    deviations = np.sqrt(scales[np.maximum(rows - 1, 0), best] * variances[rows, best])
    return means[rows, best, None] + deviations[:, None] * _BELL


RIVALS: dict[str, Callable[[Feed], Floats]] = {
    "skaters, levels": partial(skate, differences=False),
    "skaters, differences": partial(skate, differences=True),
    "skaters, scaled": partial(skate, differences=True, by_gap=True),
    "River": river,
    "Kalman": kalman,
}
