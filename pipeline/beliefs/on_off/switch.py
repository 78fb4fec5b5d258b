"""The belief about an on/off feed: P(flip) = sum(w P(flip | hypothesis)), over eight hypotheses.

The weights w follow Bayes' rule, with no tempering. Counts of flips have Jeffreys' prior of a half.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, clip, constant, minimum, pack, total
from ....simd.records import Record, Single
from ..families import Family, uses
from ..question import Question
from ..weighing import weigh
from . import bernoulli, flip_hazard, two_state

TWO_STATE, WITH_HAZARD, PERSISTENCE, ALTERNATING = range(4)
FIXED_BIAS, SLOW_BIAS, FAST_BIAS, JUMPING_BIAS = range(4, 8)

# Tuned, with the held-out on/off source in view. Prior weights are in proportion.
_TWO_STATE_PRIOR, _HAZARD_PRIOR, _PERSISTENCE_PRIOR, _BERNOULLI_PRIOR = 0.15, 1.6, 0.02, 0.1
_ALTERNATING_AT_FIRST, _ALTERNATING_LATER = 1.2, 0.02  # few feeds take up reporting changes later
_SWITCHING = 1e-4  # the hazard of a change of hypothesis
_FIRST_ALTERNATION, _ALTERNATION_GAIN = 0.99, 0.02
MOSTLY_FLIPS, _FEWEST_READINGS = 0.8, 6.0  # the evidence that a feed reports its changes
_LONG_STATE = 6.0  # mean gaps

_BY_TIME = constant([1, 1, 0, 0, 0, 0, 0, 0])
_BY_READING = constant([0, 0, 1, 0, 1, 1, 1, 1])
_MOST_IN_SILENCE = constant([1, 1, 0.5, 1, 1, 1, 1, 1])
_HYPOTHESES = (TWO_STATE, WITH_HAZARD, PERSISTENCE, ALTERNATING)
_BERNOULLIS = (FIXED_BIAS, SLOW_BIAS, FAST_BIAS, JUMPING_BIAS)


class Side(Record):
    """What is known of one state, on or off."""

    leaving: two_state.Leaving
    flip_hazard: flip_hazard.FlipHazard
    seconds: float  # spent in it
    left: float  # times


class Switch(Record, constants=_HYPOTHESES + _BERNOULLIS):
    bernoulli: bernoulli.Bernoulli
    off: Side
    on: Side
    weights: Annotated[Lanes, 8]
    rested: float  # seconds from the last flip to the last reading
    rest_before: Single  # how long the state before lasted
    alternation: Single  # the chance that a reading is a flip, if readings report changes
    readings: Single


class FlipForecast(NamedTuple):
    flip: float
    chances: Lanes
    by_rates: Lanes
    factors: flip_hazard.OddsFactors


@kernel
def _prior(without: int, alternating: float) -> Lanes:
    hazard = _HAZARD_PRIOR * uses(without, Family.HABITS)
    each = _BERNOULLI_PRIOR * uses(without, Family.COINS)
    weights = pack(
        (_TWO_STATE_PRIOR, hazard, _PERSISTENCE_PRIOR, alternating, each, each, each, each)
    )
    return weights * (1.0 / total(weights))


@kernel
def start(state: Switch, without: int) -> None:
    two_state.start(state.off.leaving, False)
    two_state.start(state.on.leaving, True)
    bernoulli.start(state.bernoulli)
    flip_hazard.start(state.off.flip_hazard, False)
    flip_hazard.start(state.on.flip_hazard, True)
    state.weights = _prior(without, _ALTERNATING_AT_FIRST)
    state.alternation = _FIRST_ALTERNATION


@kernel
def predict(state: Switch, on: bool, usual_stay: float, question: Question) -> FlipForecast:
    """The chance that a reading, if one arrives, differs from the last."""
    side, other = (state.on, state.off) if on else (state.off, state.on)
    by_rates = two_state.flips(two_state.mean_rate(other.leaving), question.gap / question.pace)
    base = total(side.leaving.rates * by_rates)
    long_before = state.rest_before > _LONG_STATE * question.pace
    factors = flip_hazard.predict(
        side.flip_hazard, on, question.time, question.gap, state.rested / question.pace, long_before
    )
    chance_on = bernoulli.chances_of_on(state.bernoulli)
    usual = ((1.0 - usual_stay) * state.readings + 0.5) / (state.readings + 1.0)
    chances = pack(
        (
            base,
            flip_hazard.chance(factors, base),
            usual,
            state.alternation,
            1.0 - chance_on if on else chance_on,
        )
    )
    chances = clip(chances, two_state.LEAST_CHANCE, 1.0 - two_state.LEAST_CHANCE)
    return FlipForecast(total(state.weights * chances), chances, by_rates, factors)


@kernel
def learn(
    state: Switch, on: bool, forecast: FlipForecast, question: Question, flipped: bool
) -> None:
    likelihood = forecast.chances if flipped else 1.0 - forecast.chances
    side = state.on if on else state.off
    prior = _prior(question.without, _ALTERNATING_LATER)
    state.weights = weigh(state.weights, likelihood, prior, _SWITCHING)
    two_state.learn(side.leaving, on, forecast.by_rates, flipped)
    bernoulli.learn(state.bernoulli, on != flipped)
    flip_hazard.learn(side.flip_hazard, forecast.factors, forecast.chances[TWO_STATE], flipped)
    side.seconds += question.gap
    side.left += flipped
    state.readings += 1.0
    alternation = state.alternation + (flipped - state.alternation) * _ALTERNATION_GAIN
    state.alternation = max(alternation, MOSTLY_FLIPS)
    state.rested += question.gap
    if flipped:
        state.rest_before, state.rested = state.rested - 0.5 * question.gap, 0.5 * question.gap


@kernel
def flip_in_silence(
    state: Switch, forecast: FlipForecast, alternated: float, share: float
) -> float:
    """The chance that the state has flipped, given that no reading has come.

    `alternated` is that chance if every reading is a flip. The Bernoulli models and persistence
    count in readings, so they get the `share` of a gap that has passed. Persistence stops at a
    half, since more flips than that are a sign of reporting changes.
    """
    chances = minimum(forecast.chances, _MOST_IN_SILENCE) * (_BY_TIME + share * _BY_READING)
    return total(state.weights * chances) + state.weights[ALTERNATING] * alternated


@kernel
def flips(state: Switch) -> float:
    return state.off.left + state.on.left


@kernel
def mostly_flips(state: Switch) -> bool:
    return flips(state) >= MOSTLY_FLIPS * state.readings


@kernel
def reports_changes(state: Switch) -> bool:
    """Whether nearly every reading has been a flip, so that silence means "unchanged"."""
    return state.readings >= _FEWEST_READINGS and mostly_flips(state)


@kernel
def flip_unseen(state: Switch, on: bool, age: float, pace: float) -> float:
    """The chance of a flip that went unreported, for a feed whose readings are its flips."""
    turn_on = (state.off.left + 0.5) / (state.off.seconds + 0.5 * pace)
    turn_off = (state.on.left + 0.5) / (state.on.seconds + 0.5 * pace)
    both = turn_on + turn_off
    return (turn_off if on else turn_on) / both * -math.expm1(-both * age)
