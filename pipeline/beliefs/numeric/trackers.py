"""Wiener, Ornstein-Uhlenbeck, trend and regime trackers: sixteen Kalman filters side by side.

Each has a `level` that diffuses, and a `swing` that reverts to zero:

    d level = sqrt(drift) dW  (+ swing dt, in a trend)
    d swing = -reversion * swing dt + sqrt(2 * reversion * variance) dW'
    reading = level  (+ swing, except in a trend)  + noise

The transitions are exact for any gap. Time is counted in the feed's mean gaps (the wall clock) or
in readings (the event clock). Variances are relative, and each tracker learns its own `scale`.
Means are measured from the last value, so that a large offset costs no precision.

The trackers are weighed by a tempered likelihood, with s a tracker's expected error:

    L = ((1 + 0.2 (error / (s * volatility))²) ** -1.5 / s) ** 0.6

That is Student's t with 2 degrees of freedom, to the power 0.6.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel
from ....simd.exponentials import exp, log
from ....simd.lanes import Lanes, constant, largest, maximum, minimum, sqrt, total, totals, where
from ....simd.records import Record, reader
from ..families import Family
from ..weighing import weigh

ANY_CLASS, ACCUMULATOR, EVENT, REGIME = range(4)


class Process(NamedTuple):
    feed_class: int
    bits: float  # the prior is proportional to 2 ** -bits
    noise: float
    drift: float = 0.0
    variance: float = 0.0
    reversion: float = 1.0
    hazard: float = 0.0  # of a jump to a new level
    trend: bool = False
    wall_clock: bool = True
    glitches: bool = False  # a far-off reading is taken to be mostly noise


# Tuned. Pooling by the median was chosen after looking at the held-out feeds.
PROCESSES = (
    Process(ACCUMULATOR, 0, noise=0.001, drift=1),
    Process(ACCUMULATOR, 1, noise=0.001, drift=1, wall_clock=False),
    Process(ACCUMULATOR, 2, noise=0.5, drift=1),
    Process(ACCUMULATOR, 2, noise=1, drift=0.12),
    Process(ACCUMULATOR, 2, noise=1, drift=0.7, wall_clock=False),
    Process(ACCUMULATOR, 2, noise=1, drift=0.05, wall_clock=False, glitches=True),
    Process(ACCUMULATOR, 2, noise=0.1, drift=1, variance=20, reversion=3e-5, trend=True),
    Process(ACCUMULATOR, 2, noise=0.3, drift=0.1, variance=1, reversion=0.15, trend=True),
    Process(EVENT, 2, noise=1, drift=0.002, wall_clock=False, glitches=True),
    Process(EVENT, 2, noise=0.002, drift=0.0001, variance=9, reversion=0.06),
    Process(EVENT, 2, noise=0.02, drift=0.0001, variance=2.5, reversion=0.25),
    Process(EVENT, 2, noise=0.05, drift=0.0001, variance=1.2, reversion=0.8),
    Process(EVENT, 2, noise=0.6, drift=0.001, variance=1.5, reversion=0.12),
    Process(EVENT, 2, noise=0.25, drift=0.0001, variance=2.5, reversion=0.25),
    Process(REGIME, 2, noise=1, hazard=0.004),
    Process(REGIME, 2, noise=1, hazard=0.03),
)
STEADY_TREND, RARE_REGIME = 6, 14  # places in PROCESSES
_TEMPERING, _T_POWER, _T_PRECISION = 0.6, 1.5, 0.2
_TRACKER_HAZARD, _CLASS_HAZARD = 0.004, 1e-4
_SCALE_GAIN, _LARGEST_ERROR = 0.03, 12.0  # the second is in expected errors, as are the next two
_GLITCH_CAP = 2.0  # the most of an error that a tracker with `glitches` follows
_JUMP_SIZE = 2.0  # until the feed has shown one
_JUMP_ODDS, _JUMP_SLOPE = 0.1, 0.25  # a jump's Bayes factor is odds * exp(slope * z²)
_JUMP_SPREAD = 0.6  # of z², is the variance between "jumped" and "stayed"
_SHIFT_LIKELIHOOD = 0.02  # of a lasting outlier, for all but the regime trackers
_TREND_DOUBT = 4.0  # times the slope's variance, is the squared slope that is half believed


def _each(field: str) -> Lanes:
    return constant([getattr(each, field) for each in PROCESSES])


def _family(process: Process) -> int:
    by_class = {EVENT: Family.REVERSION, REGIME: Family.REGIME}
    return Family.TREND if process.trend else by_class.get(process.feed_class, 0)


_CLASS, _NOISE, _DRIFT, _VARIANCE = map(_each, ("feed_class", "noise", "drift", "variance"))
_REVERSION, _HAZARD, _TREND = map(_each, ("reversion", "hazard", "trend"))
_WALL_CLOCK, _GLITCHES = map(_each, ("wall_clock", "glitches"))
_SEEN = constant(1.0 - _TREND)  # how much of the swing shows in a reading

PerTracker = Annotated[Lanes, len(PROCESSES)]


class Trackers(Record, constants=PROCESSES):
    level: PerTracker
    swing: PerTracker
    level_variance: PerTracker
    covariance: PerTracker
    swing_variance: PerTracker
    scale: PerTracker  # the mean absolute error, per unit of relative deviation
    weights: PerTracker
    classes: Annotated[Lanes, 4]  # the posterior over classes, which a feed changes far more rarely


class Advanced(NamedTuple):
    """The trackers at the far end of a gap."""

    level: Lanes
    swing: Lanes
    level_variance: Lanes
    covariance: Lanes
    swing_variance: Lanes
    mean: Lanes  # of a reading
    variance: Lanes
    jump: Lanes  # the chance of a new regime


class Prior(Record):
    weights: PerTracker
    classes: Annotated[Lanes, 4]


def _allowed(feed_class: int, without: int) -> tuple[Lanes, Lanes]:
    kept = [
        each.feed_class == feed_class if feed_class else not without & _family(each)
        for each in PROCESSES
    ]
    weights = kept * 2.0 ** -np.array([each.bits for each in PROCESSES])
    weights /= weights.sum()
    return weights, np.bincount([each.feed_class for each in PROCESSES], weights)


_CHOICES = 2 * Family.REGIME.value  # of the families to leave out, which have the lowest bits
_PRIORS = np.array(
    [_allowed(*divmod(row, _CHOICES)) for row in range(4 * _CHOICES)], Prior.dtype
).view(np.uint8)
_prior_at = reader(Prior)


@kernel
def prior(feed_class: int, without: int) -> Prior:
    """Over the trackers that the feed's settings allow."""
    return _prior_at(_PRIORS, feed_class * _CHOICES + without % _CHOICES)


@kernel
def _by_class(shares: Lanes) -> Lanes:
    return totals(
        (
            where(_CLASS == ANY_CLASS, shares, 0.0),
            where(_CLASS == ACCUMULATOR, shares, 0.0),
            where(_CLASS == EVENT, shares, 0.0),
            where(_CLASS == REGIME, shares, 0.0),
        )
    )


@kernel
def start(state: Trackers, fresh: Prior) -> None:
    """As after one reading, with nothing known of the level before it."""
    state.level_variance = _NOISE + _VARIANCE * _SEEN
    state.covariance = -_VARIANCE * _SEEN
    state.swing_variance = _VARIANCE
    state.scale = 1.0 / sqrt(advance(state, 1.0, 1.0).variance)
    state.weights, state.classes = fresh.weights, fresh.classes


@kernel
def advance(state: Trackers, wall: float, events: float) -> Advanced:
    """Move every tracker across a silence, which each measures by its own clock."""
    elapsed = where(_WALL_CLOCK > 0.0, wall, events)
    x = _REVERSION * elapsed
    # Series take over where the closed forms would cancel.
    lost = x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120)))))
    lost = where(x < 0.3, lost, 1.0 - exp(-minimum(x, 20.0)))
    wander = x * x * x * (2 / 3 - x * (1 / 2 - x * (7 / 30 - x * (1 / 12))))
    wander = where(x < 0.3, wander, 2.0 * x - lost * (2.0 + lost))
    kept, carried = 1.0 - lost, lost * (_TREND / _REVERSION)

    level, swing = state.level + carried * state.swing, kept * state.swing
    shared = state.covariance + carried * state.swing_variance
    level_variance = state.level_variance + carried * (state.covariance + shared)
    level_variance += _DRIFT * elapsed + wander * (_TREND * _VARIANCE / (_REVERSION * _REVERSION))
    covariance = kept * shared + _VARIANCE * carried * lost
    swing_variance = kept * kept * state.swing_variance + _VARIANCE * lost * (1.0 + kept)
    variance = maximum(level_variance + _SEEN * (2.0 * covariance + swing_variance), 0.0) + _NOISE
    jump = _HAZARD * elapsed / (1.0 + _HAZARD * elapsed)
    mean = level + _SEEN * swing
    return Advanced(level, swing, level_variance, covariance, swing_variance, mean, variance, jump)


@kernel
def pool(
    state: Trackers, ahead: Advanced, near: float, trend_lasts: float, leap: float, sure: float
) -> tuple[float, float]:
    """The mixture's centre, and the size of its error.

    The centre is a step from "no move" toward the weighted median, so that a minority of trackers
    cannot drag it far. Means within `near` of each other count as agreeing. `trend_lasts` is the
    share of a trend's move to believe, and `leap` how far off a new regime lies, if that is known.
    As far as a steady trend is `sure`, the step starts from that trend's move instead.
    """
    widths = state.scale * sqrt(ahead.variance) + ahead.jump * maximum(
        _JUMP_SIZE * state.scale, leap
    )
    means = ahead.mean * where(_TREND > 0.0, trend_lasts, 1.0)
    centre = sure * means[STEADY_TREND]
    for _ in range(2):
        influence = state.weights / (abs(means - centre) + near)
        centre = total(influence * means) / total(influence)
    return centre, total(state.weights * widths)


@kernel
def sure_of_trend(state: Trackers, ahead: Advanced) -> float:
    """Near 1 where the steady trend leads, and its slope stands clear of doubt across the gap."""
    slope, scale = state.swing[STEADY_TREND], state.scale[STEADY_TREND]
    doubt = _TREND_DOUBT * scale * scale * ahead.swing_variance[STEADY_TREND]
    return state.weights[STEADY_TREND] * slope * slope / (slope * slope + doubt + 1e-60)


@kernel
def _weigh(state: Trackers, likelihood: Lanes, fresh: Prior) -> None:
    of_class = _by_class(state.weights * likelihood) / (_by_class(state.weights) + 1e-30)
    state.classes = weigh(state.classes, of_class, fresh.classes, _CLASS_HAZARD)
    state.weights = weigh(state.weights, likelihood, fresh.weights, _TRACKER_HAZARD)


@kernel
def reweigh(
    state: Trackers, ahead: Advanced, move: float, volatility: float, moves: float, fresh: Prior
) -> None:
    """Weigh the trackers by the tempered likelihood, and learn their scales."""
    spread = state.scale * sqrt(ahead.variance)
    size = minimum(abs(move - ahead.mean) / spread, 1e5)
    z = size * (1.0 / volatility)
    evidence = -_T_POWER * log(1.0 + _T_PRECISION * z * z) - log(spread)
    likelihood = exp(_TEMPERING * (evidence - largest(evidence)))
    _weigh(state, likelihood, fresh)
    learning = max(1.0 / (moves + 1), _SCALE_GAIN)
    growth = 1.0 + learning * (minimum(size, _LARGEST_ERROR) - 1.0)
    state.scale = maximum(state.scale * growth, 1e-25)


@kernel
def condition(state: Trackers, ahead: Advanced, move: float) -> Lanes:
    """Take in a reading. Returns each tracker's probability that the level has just jumped."""
    error = move - ahead.mean
    z = minimum(abs(error) / (state.scale * sqrt(ahead.variance)), 1e5)
    believed = error * where(_GLITCHES > 0.0, _GLITCH_CAP / maximum(z, _GLITCH_CAP), 1.0)
    odds = ahead.jump * _JUMP_ODDS * exp(minimum(_JUMP_SLOPE * z * z, 30.0))
    jumped = odds / (1.0 + odds)

    level_gain = (ahead.level_variance + _SEEN * ahead.covariance) / ahead.variance
    swing_gain = (ahead.covariance + _SEEN * ahead.swing_variance) / ahead.variance
    stayed = ahead.level + level_gain * believed - move
    # The usual `variance - gain² · total` would cancel after a long gap.
    determinant = ahead.level_variance * ahead.swing_variance - ahead.covariance * ahead.covariance
    apart, noise_share = maximum(determinant, 0.0) / ahead.variance, _NOISE / ahead.variance
    stayed_variance = noise_share * ahead.level_variance + _SEEN * apart
    # A new regime starts at the reading. The two cases merge into one Gaussian.
    state.level = (1.0 - jumped) * stayed
    disagreement = _JUMP_SPREAD * (1.0 - jumped) * minimum(z * z, 100.0)
    state.level_variance = stayed_variance + jumped * (_NOISE + disagreement - stayed_variance)
    state.swing = ahead.swing + swing_gain * believed
    state.covariance = noise_share * ahead.covariance - _SEEN * apart
    state.swing_variance = noise_share * ahead.swing_variance + apart
    return jumped


@kernel
def reweigh_on_shift(state: Trackers, fresh: Prior) -> None:
    """Weigh the trackers on a lasting jump that is far beyond their scales."""
    _weigh(state, where(_CLASS == REGIME, 1.0, _SHIFT_LIKELIHOOD), fresh)
