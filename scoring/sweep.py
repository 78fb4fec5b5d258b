"""The decay sweep: does fading the last reading toward zero help the value, or the uncertainty?

Values are scaled to [-1, 1]. For a reading v that follows u after a gap, each rate gamma gives

    forecast   f = u exp(-gamma gap)    scored by RMS(f - v)
    staleness  s = 1 - |f|              scored by its correlation with |v - u|

The best of several rates often beats gamma = 0 by luck, so each gain comes with its evidence, in
standard errors. For the value, that is the paired gain over persistence when the scale is taken
from the past alone: seen within its own whole range, even a random walk seems to return to the
middle. For the uncertainty, it is the covariance of staleness and error beyond what the feed's
gaps would give on average if they were shuffled.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from .rates import PAPER_RATES, Rates, rates_for

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]

FALSE_POSITIVES = 0.05  # for each job, shared among the rates
LEAST_VALUE_GAIN = 0.01  # as a share of the RMSE
LEAST_UNCERTAINTY_GAIN = 0.05  # in correlation
JITTER = 0.1  # gaps whose deviation is within this share of their mean are a constant cadence

_ROUNDING = 1e-12
_READINGS_AT_ONCE = 32_768  # few enough to stay in the processor's cache
_MOST_THREADS = 4  # more would only wait for the interpreter

# A spread is a sum of squared deviations from the mean.
_SUMS = (
    *("pairs", "uneven", "squared_error"),
    *("confidence", "confidence_spread", "error", "error_spread", "together"),
    *("value_gain", "value_variance", "gap_gain", "gap_variance"),
)
Sums = dict[str, Floats]  # each of _SUMS, indexed by feed and then by rate


@dataclass(frozen=True, slots=True)
class Job:
    """How each rate did at one job. Arrays are indexed by feed, and then by rate."""

    scores: Floats
    best_rate: Floats  # NaN where the feed cannot identify it
    evidence: Floats  # at the best rate
    helps: Flags  # the best rate's gain is neither negligible nor luck


@dataclass(frozen=True, slots=True)
class Sweep:
    pairs: NDArray[np.int64]
    rates: Rates
    needed_evidence: Floats  # the standard errors that luck reaches, given each feed's many rates
    value: Job
    uncertainty: Job


def sweep(
    starts: Indexes, times: Floats, values: Floats, bounds: tuple[float, float] | None = None
) -> tuple[Sweep, Sweep]:
    """Each feed's sweep, and the pooled one as a sweep of one entry.

    Feed i has the readings from `starts[i]` up to `starts[i + 1]`: at least one, in time order.
    `bounds` are the values that stand for -1 and +1. Without them a feed within [-1, 1] is left
    as it is, and any other is scaled by its own range.
    """
    rates = rates_for(starts, times)
    sums = _zeros(len(starts) - 1, rates.per_second)

    def add_up(span: tuple[int, int]) -> None:
        first, last = span
        rows, feeds = slice(starts[first], starts[last]), _Runs(np.diff(starts[first : last + 1]))
        paired = first + np.flatnonzero(feeds.sizes > 1)
        with np.errstate(all="ignore"):
            scaled, centres = _scale(feeds, values[rows], bounds)
            for name, part in _sums(feeds, times[rows], scaled, centres, rates.per_second).items():
                sums[name][paired] = part

    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _READINGS_AT_ONCE))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        list(pool.map(add_up, pairwise(np.unique([*cuts, len(starts) - 1]).tolist())))
    with np.errstate(all="ignore"):
        return _judge(sums, rates), _judge(_pool(sums), rates.pooled())


def _zeros(feeds: int, rates: Floats) -> Sums:
    return {name: np.zeros((feeds, len(rates)), order="F") for name in _SUMS}


class _Runs:
    """Consecutive stretches of an array, none of them empty."""

    def __init__(self, sizes: Indexes) -> None:
        self.sizes, self.starts = sizes, np.cumsum(sizes) - sizes

    def sum(self, terms: NDArray) -> Floats:
        return np.add.reduceat(terms, self.starts, dtype=np.float64)

    def each(self, per_run: NDArray) -> NDArray:
        return np.repeat(per_run, self.sizes)

    def centred(self, terms: Floats) -> tuple[Floats, Floats]:
        """Each run's mean, and the terms' deviations from it."""
        means = self.sum(terms) / self.sizes
        return means, terms - self.each(means)


def _scale(
    feeds: _Runs, values: Floats, bounds: tuple[float, float] | None
) -> tuple[Floats, Floats]:
    """The scaled values, and where their zero would have been put by the readings up to each."""
    if bounds is not None:
        return (values - bounds[0]) / (bounds[1] - bounds[0]) * 2 - 1, np.zeros(len(values))
    low, high = (end.reduceat(values, feeds.starts) for end in (np.minimum, np.maximum))
    rescaled = (low < -1) | (high > 1)
    middle = np.where(rescaled, (low + high) / 2, 0)
    half = np.where(rescaled & (high > low), (high - low) / 2, 1)
    scaled = (values - feeds.each(middle)) / feeds.each(half)
    lift = feeds.each(4.0 * np.arange(len(low)))  # so that a running maximum restarts at each feed
    centres = (np.maximum.accumulate(lift + scaled) - np.maximum.accumulate(lift - scaled)) / 2
    return scaled, centres * feeds.each(rescaled)


def _sums(readings: _Runs, times: Floats, values: Floats, centres: Floats, rates: Floats) -> Sums:
    """The sums of the feeds that have more than one reading."""
    feeds = _Runs(readings.sizes[readings.sizes > 1] - 1)
    before = np.delete(np.arange(len(times)), readings.starts) - 1
    last, gaps = values[before], times[before + 1] - times[before]
    change, offset = values[before + 1] - last, last - centres[before]
    size = abs(last)
    mean_error, error = feeds.centred(abs(change))
    _, weighted_error = feeds.centred(size * error)

    # Errors and gaps both come in spells, so variances are also taken over blocks of readings.
    block_size = np.maximum(np.sqrt(feeds.sizes) // 2, 1).astype(np.intp)
    place = np.arange(len(gaps)) - feeds.each(feeds.starts)
    blocks = _Runs(np.diff(np.flatnonzero(place % feeds.each(block_size) == 0), append=len(gaps)))
    blocks_by_feed = _Runs(-(-feeds.sizes // block_size))

    def total_and_variance(terms: Floats) -> tuple[Floats, Floats]:
        by_block = blocks.sum(terms)
        variance = np.maximum(feeds.sum(terms**2), blocks_by_feed.sum(by_block**2))
        return blocks_by_feed.sum(by_block), variance

    sums = _zeros(len(feeds.sizes), rates)
    sums["pairs"].T[:], sums["error"].T[:] = feeds.sizes, mean_error
    sums["error_spread"].T[:] = feeds.sum(error**2)
    # A zero gap is a burst or a duplicate, and says nothing of the cadence.
    sums["uneven"].T[:] = (
        feeds.sum(gaps > 0) * feeds.sum(gaps**2) > (1 + JITTER**2) * feeds.sum(gaps) ** 2
    )
    sums["uneven"] *= sums["error_spread"] > 0
    for column, rate in enumerate(rates):
        at: dict[str, Floats] = {}
        kept = np.exp(np.maximum(-rate * gaps, -300))  # denormal numbers are slow
        lost = 1 - kept
        at["squared_error"] = feeds.sum((change + lost * last) ** 2)
        at["confidence"], confidence = feeds.centred(size * kept)
        at["confidence_spread"] = feeds.sum(confidence**2)
        at["together"] = feeds.sum(confidence * error)
        pull = lost * offset
        at["value_gain"], at["value_variance"] = total_and_variance(-pull * (2 * change + pull))
        at["gap_gain"], at["gap_variance"] = total_and_variance(
            feeds.centred(lost)[1] * weighted_error
        )
        for name, of_feeds in at.items():
            sums[name][:, column] = of_feeds
    return sums


def _pool(sums: Sums) -> Sums:
    pooled = {name: sums[name].sum(axis=0, keepdims=True) for name in _SUMS}
    pairs = sums["pairs"]
    for mean in ("confidence", "error"):
        pooled[mean] = (pairs * sums[mean]).sum(axis=0) / pooled["pairs"]
    confidence, error = sums["confidence"] - pooled["confidence"], sums["error"] - pooled["error"]
    pooled["confidence_spread"] += (pairs * confidence**2).sum(axis=0)
    pooled["error_spread"] += (pairs * error**2).sum(axis=0)
    pooled["together"] += (pairs * confidence * error).sum(axis=0)
    return pooled


def _needed_evidence(rates: Rates) -> Floats:
    """A feed with fewer rates to choose from than the paper has is held to the paper's bar."""
    tried = np.maximum(rates.candidates.sum(axis=1), len(PAPER_RATES)) - 1
    shared_among = range(1, len(rates.per_second))
    return np.array([NormalDist().inv_cdf(1 - FALSE_POSITIVES / n) for n in shared_among])[
        tried - 1
    ]


def _judge(sums: Sums, rates: Rates) -> Sweep:
    pairs, needed = sums["pairs"], _needed_evidence(rates)
    rmse = np.sqrt(sums["squared_error"] / pairs)
    value = _job(
        rmse,
        rates,
        needed,
        merit=-rmse,
        matters=rmse <= (1 - LEAST_VALUE_GAIN) * rmse[:, :1],
        evidence=sums["value_gain"] / np.sqrt(sums["value_variance"]),
        identifiable=abs(rmse - rmse[:, :1]).max(axis=1, where=rates.listed, initial=0) > _ROUNDING,
    )
    spreads = sums["confidence_spread"], sums["error_spread"]
    # At a constant cadence the rate only scales |f|, and the correlation holds at any scale.
    uneven, rounding = sums["uneven"] > 0, pairs * _ROUNDING**2
    unit = np.where(uneven, 1, sums["confidence"] ** 2)
    varies = (spreads[0] > rounding * unit) & (spreads[1] > rounding)
    correlation = np.where(varies, -sums["together"] / np.sqrt(spreads[0] * spreads[1]), np.nan)
    uncertainty = _job(
        correlation,
        rates,
        needed,
        merit=correlation,
        matters=correlation >= np.fmax(correlation[:, :1], 0) + LEAST_UNCERTAINTY_GAIN,
        evidence=sums["gap_gain"] / np.sqrt(sums["gap_variance"]),
        identifiable=uneven[:, 0] & (pairs[:, 0] > 2) & (varies & rates.candidates).any(axis=1),
    )
    return Sweep(pairs[:, 0].astype(np.int64), rates, needed, value, uncertainty)


def _job(
    scores: Floats,
    rates: Rates,
    needed: Floats,
    *,
    merit: Floats,
    matters: Flags,
    evidence: Floats,
    identifiable: Flags,
) -> Job:
    merit = np.where(rates.candidates, merit, np.nan)
    top = np.fmax.reduce(merit, axis=1, keepdims=True)
    best = (merit >= top - _ROUNDING).argmax(axis=1)  # a tie goes to the smaller rate
    at_best = np.arange(len(best)), best
    shown = np.where(identifiable & (best > 0), evidence[at_best], np.nan)
    helps = matters[at_best] & (shown >= needed)
    return Job(scores, np.where(identifiable, rates.per_second[best], np.nan), shown, helps)
