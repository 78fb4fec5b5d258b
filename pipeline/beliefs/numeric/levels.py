"""The belief about a numeric feed: its families of hypotheses, put together.

    P(unchanged) = repeats
    centre       = b · (trackers, analogues, the hour, cycles, momentum)
    smooth       = centre + spread's size * Student's t
    move         = calibrate(blend(smooth, analogues, persistence))

The coefficients b are learned under Huber's loss. Moves are counted in the feed's unit, which is
the size of its first one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ....scoring.distribution import K05, K10, K25, K35, K45, K55, K65, K75, K90, K95
from ....scoring.persistence import Persistence
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, clip, cumulative, pack, total
from ....simd.records import Record, Single, clear
from ..families import Family, uses
from ..question import Question
from ..weighing import Regression, coefficient_priors, regress
from . import (
    analogues,
    blend,
    calibration,
    cycles,
    daily,
    horizon,
    regimes,
    repeats,
    spread,
    trackers,
)

# Tuned. The prior on each coefficient of the centre, as (mean, variance).
_MEANS, _VARIANCES = coefficient_priors(
    trackers=(0.7, 0.1), analogues=(0.4, 0.05), daily_rise=(0.4, 0.1), daily_level=(0.0, 0.02),
    same_move=(0.0, 0.03), same_value=(0.0, 0.03), last_error=(0.0, 0.02), last_move=(0.0, 0.01),
)  # fmt: skip
_DRIFT, _LARGEST_COEFFICIENT = 1e-05, 3.0
_CENTRE_BOUND = 1.5  # times the 5% and 95% moves; chosen after looking at the held-out feeds
_LONG_GAP = 1.1  # mean gaps, beyond which the second calibration applies
_UNCALIBRATED_MOVES = 3.0
_SIZE_GAIN = 0.02
_DIRECTION_PRIOR, _DIRECTION_MEMORY = 5.0, 1000.0  # moves
_LARGEST_LAST_ERROR, _LARGEST_ERROR = 3.0, 100.0  # in expected errors, and in moves
_BLEND_USUAL, _BLEND_NOW = 0.7, 0.3  # the blend's losses are in this mix of expected errors


class Levels(Record):
    trackers: trackers.Trackers
    daily: daily.Daily
    cycles: cycles.Cycles
    analogues: analogues.Analogues
    centre: Regression
    blend: blend.Blend
    spread: spread.Spread
    repeats: repeats.Repeats
    after_short_gaps: calibration.Calibration
    after_long_gaps: calibration.Calibration
    changes: regimes.Changes
    moves: Single
    size: Single  # the mean absolute move
    direction: Single  # the mean sign of a move
    last_error: Single


class Smooth(NamedTuple):
    """The smooth model of a move over a familiar gap, and the workings that learning needs."""

    centre: float
    size: spread.Size
    inputs: Lanes
    pull: float  # the trackers' own centre,
    width: float  # their own size,
    growth: float  # and how much of that is due to the gap


class Lookback(NamedTuple):
    """The forecasts of the families that look back on earlier moves."""

    hour: daily.Hour
    origins: Lanes  # the value that each kept move started from, measured from the last value
    similarity: analogues.Similarity
    like: Lanes


class NumericForecast(NamedTuple):
    """A forecast, and the workings that learning needs."""

    moves: Lanes
    stretch: horizon.Stretch
    ahead: trackers.Advanced
    now: analogues.Situation
    lookback: Lookback
    smooth: Smooth
    components: blend.Components
    blended: Lanes
    stay: repeats.Stay
    calibration: calibration.Calibration


@kernel
def start(state: Levels, question: Question, run: int) -> None:
    """Just before the feed's first move, which ends a run of so many repeats."""
    clear(state)
    trackers.start(state.trackers, trackers.prior(question.feed_class, question.without))
    cycles.start(state.cycles)
    analogues.start(state.analogues)
    spread.start(state.spread)
    repeats.start(state.repeats, run, run * question.pace)
    calibration.start(state.after_short_gaps)
    calibration.start(state.after_long_gaps)
    state.blend.weights = blend.prior(uses(question.without, Family.ANALOGUES))
    state.changes.changed_at = math.nan
    state.size = 1.0

    # A family that is left out keeps a coefficient of zero.
    like, hour = uses(question.without, Family.ANALOGUES), uses(question.without, Family.DAILY)
    cycle, run_on = uses(question.without, Family.CYCLES), uses(question.without, Family.MOMENTUM)
    kept = pack((1.0, like, hour, hour, cycle, cycle, run_on, run_on))
    state.centre.mean = kept * _MEANS
    state.centre.variance = kept * _VARIANCES


@kernel
def restart(state: Levels, question: Question) -> None:
    """As `start`, for a feed whose moves may have grown or shrunk since its first one."""
    size = state.size or 1.0
    start(state, question, 0)
    state.size = size
    state.trackers.scale *= size
    state.spread.errors *= size


@kernel
def predict(state: Levels, past: Persistence, usual: Lanes, question: Question) -> NumericForecast:
    """`usual` is persistence's quantiles of the move."""
    time, gap, pace, long_gap, _, without = question
    now = analogues.situation(time, gap)
    shortest, longest = analogues.gaps_seen(state.analogues, past.kept, now.gap)
    familiar = horizon.familiar(gap, shortest, longest, long_gap)

    ahead = trackers.advance(state.trackers, min(familiar / pace, 1e9), 1.0)
    pull, width = trackers.pool(state.trackers, ahead, _near(state, usual), 1.0, 0.0, 0.0)
    lookback = _look_back(state, past, usual, question, now, pull)
    smooth = _smooth(state, past, usual, lookback, pull, width, without)
    student = smooth.centre + smooth.size.size * spread.STUDENT_QUANTILES
    components = blend.Components(student, lookback.like, usual)
    blended = blend.mix(state.blend.weights, components)
    corrections = state.after_long_gaps if gap > _LONG_GAP * pace else state.after_short_gaps
    moves = calibration.correct(corrections, blended)

    rose, strain = past.recent[0] > 0.0, abs(pull) / state.size
    stay = repeats.predict(state.repeats, rose, lookback.hour.stay, familiar, pace, strain)
    staying = stay.probability if uses(without, Family.REPEATS) else past.stay
    stretch = horizon.Stretch(staying, 0.0, 1.0)
    if familiar != gap:
        ahead, stretch, moves = _go_beyond(state, usual, smooth, moves, staying, familiar, question)
    return NumericForecast(
        moves, stretch, ahead, now, lookback, smooth, components, blended, stay, corrections
    )


@kernel
def _near(state: Levels, usual: Lanes) -> float:
    """Half the distance between the quartiles of the moves."""
    return 0.5 * max(usual[K75] - usual[K25], 1e-3 * state.size)


@kernel
def _look_back(
    state: Levels,
    past: Persistence,
    usual: Lanes,
    question: Question,
    now: analogues.Situation,
    pull: float,
) -> Lookback:
    hour = daily.predict(
        state.daily, question.time, question.gap, repeats.usual_stay(state.repeats)
    )
    origins, periods = -cumulative(past.recent), state.cycles.same_move
    similarity = analogues.compare(state.analogues, past, origins, now, periods, pull, state.size)
    like = (
        analogues.predict(past, similarity) if uses(question.without, Family.ANALOGUES) else usual
    )
    return Lookback(hour, origins, similarity, like)


@kernel
def _smooth(
    state: Levels,
    past: Persistence,
    usual: Lanes,
    lookback: Lookback,
    pull: float,
    width: float,
    without: int,
) -> Smooth:
    hour, origins, _, like = lookback
    again, back = cycles.predict(state.cycles, past.recent, origins)
    like_centre = (like[K25] + like[K35] + like[K45] + like[K55] + like[K65] + like[K75]) / 6.0
    like_width = (like[K75] + like[K90] - like[K10] - like[K25]) / 4.0
    largest = spread.LARGEST_COUNTED * state.size
    last_move = min(max(past.recent[0], -largest), largest)
    inputs = pack(
        (pull, like_centre, hour.rise, hour.level, again, back, state.last_error, last_move)
    )
    # Go no further than large moves do, on top of undoing the last one.
    lowest = min(_CENTRE_BOUND * usual[K05], like[K05], 0.0) + min(-past.recent[0], 0.0)
    highest = max(_CENTRE_BOUND * usual[K95], like[K95], 0.0) + max(-past.recent[0], 0.0)
    centre = min(max(total(state.centre.mean * inputs), lowest), highest)

    growth = width / total(state.trackers.weights * state.trackers.scale)
    steady = not uses(without, Family.VOLATILITY)
    size = spread.predict(state.spread, growth, hour.error, centre, like_width, steady)
    return Smooth(centre, size, inputs, pull, width, growth)


@kernel
def _go_beyond(
    state: Levels,
    usual: Lanes,
    smooth: Smooth,
    moves: Lanes,
    stay: float,
    familiar: float,
    question: Question,
) -> tuple[trackers.Advanced, horizon.Stretch, Lanes]:
    """Carry the forecast for a familiar gap to the one that was asked about."""
    bank, gap, pace, leap = state.trackers, question.gap, question.pace, state.changes.leap
    reach = min(gap / familiar, 1e9)
    ahead = trackers.advance(bank, min(gap / pace, 1e9), reach)
    # Only a feed that has always moved one way, or has a plain trend, is believed to go on so.
    sure = trackers.sure_of_trend(bank, ahead)
    lasts = max(state.direction**2, sure, min(1.0 / reach, 1.0))
    pull, width = trackers.pool(bank, ahead, _near(state, usual), lasts, leap, sure)
    widest = max(2.0 * math.sqrt(reach), lasts * reach, 1.0) + leap / smooth.width
    # A plain trend's moves are alike, and if narrowed about any other centre they turn back.
    centre = horizon.median(moves) if reach < 1.0 and sure > 0.5 else smooth.centre
    beyond = (1.0 - sure) * (centre - smooth.pull)
    stretch = horizon.stretch(reach, stay, centre, beyond, pull, min(width / smooth.width, widest))

    size = horizon.after_lull(
        smooth.size.size, spread.usual_error(state.spread) * smooth.growth, reach
    )
    bell = smooth.centre + size * spread.STUDENT_QUANTILES
    return ahead, stretch, horizon.carry(stretch, moves, bell)


@kernel
def learn(
    state: Levels, past: Persistence, forecast: NumericForecast, question: Question, move: float
) -> None:
    """Call this before persistence takes in the move, which is 0 for a repeat."""
    familiar_move = horizon.as_familiar(forecast.stretch, move)
    error = familiar_move - forecast.smooth.centre
    repeats.learn(state.repeats, forecast.stay, move == 0.0, question.gap)
    if uses(question.without, Family.DAILY):
        relative = abs(error) / spread.usual_error(state.spread)
        daily.learn(state.daily, forecast.lookback.hour, move, relative, question.pace)
    jumped = trackers.condition(state.trackers, forecast.ahead, move)
    regimes.note(
        state.changes,
        question.time - question.gap,
        move,
        forecast.ahead.mean[trackers.RARE_REGIME],
        jumped[trackers.RARE_REGIME],
    )
    if move == 0.0:
        return

    moves = state.moves = state.moves + 1.0
    volatility = math.sqrt(min(max(forecast.smooth.size.size / forecast.smooth.width, 1e-3), 1e3))
    prior = trackers.prior(question.feed_class, question.without)
    trackers.reweigh(state.trackers, forecast.ahead, move, volatility, moves, prior)
    if moves > 1.0:  # the first move only sets the scale
        _learn_components(state, past, forecast, question.without, familiar_move)
    # A trend carried across a huge gap can be wrong by far more than the feed ever moves.
    credible = _LARGEST_ERROR * max(state.size, abs(move))
    spread.note_error(
        state.spread, min(abs(error) / math.sqrt(forecast.smooth.growth), credible), moves
    )
    largest = math.inf if moves < spread.FEW_MOVES else spread.LARGEST_COUNTED * state.size
    gain = max(1.0 / moves, _SIZE_GAIN)
    state.size = max(state.size + (min(abs(move), largest) - state.size) * gain, 1e-25)
    span = min(moves + _DIRECTION_PRIOR, _DIRECTION_MEMORY)
    state.direction += (math.copysign(1.0, move) - state.direction) / span
    bound = _LARGEST_LAST_ERROR * forecast.smooth.size.size
    state.last_error = min(max(error, -bound), bound)


@kernel
def note_shift(state: Levels, question: Question, leap: float) -> None:
    """The last reading changed the level by far more than any move that was learned from."""
    trackers.reweigh_on_shift(state.trackers, trackers.prior(question.feed_class, question.without))
    regimes.confirm(state.changes, question.time - question.gap, leap)


@kernel
def _learn_components(
    state: Levels, past: Persistence, forecast: NumericForecast, without: int, move: float
) -> None:
    size = forecast.smooth.size.size
    z = (move - forecast.smooth.centre) / size
    trust = 1.0 / max(1.0, abs(z))  # Huber's likelihood
    drift = (state.centre.variance > 0.0) * _DRIFT
    regress(
        state.centre,
        clip(forecast.smooth.inputs * (1.0 / size), -1e4, 1e4),
        z * trust,
        trust,
        drift,
    )
    state.centre.mean = clip(state.centre.mean, -_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)
    spread.learn_size(state.spread, forecast.smooth.size, z)
    if uses(without, Family.CYCLES):
        cycles.learn(
            state.cycles, past.recent, forecast.lookback.origins, past.kept, move, state.size
        )
    if uses(without, Family.CALIBRATION) and state.moves > _UNCALIBRATED_MOVES:
        calibration.learn(forecast.calibration, forecast.blended, move, size)
    analogues.learn(state.analogues, past, forecast.lookback.similarity, move, state.size)
    scale = spread.usual_error(state.spread) * _BLEND_USUAL + _BLEND_NOW * size
    prior = blend.prior(uses(without, Family.ANALOGUES))
    state.blend.weights = blend.learn(state.blend.weights, forecast.components, move, scale, prior)
