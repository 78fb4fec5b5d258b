"""The belief about an on/off feed: the chance of a flip under eight hypotheses, weighed."""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

from ....simd.compiling import kernel
from ....simd.lanes import Lanes, clip, constant, minimum, pack, total
from ....simd.records import Record, Single
from ..families import Family, uses
from ..question import Question
from ..weighing import weigh
from . import coins, habits, two_state

TWO_STATE, WITH_HABITS, PERSISTENCE, ALTERNATING = range(4)
FIXED_COIN, SLOW_COIN, FAST_COIN, JUMPING_COIN = range(4, 8)
MOSTLY_FLIPS = 0.8
_BY_TIME = constant([1, 1, 0, 0, 0, 0, 0, 0])
_BY_READING = constant([0, 0, 1, 0, 1, 1, 1, 1])
_MOST_IN_SILENCE = constant([1, 1, 0.5, 1, 1, 1, 1, 1])
_HYPOTHESES = (
    *(TWO_STATE, WITH_HABITS, PERSISTENCE, ALTERNATING),
    *(FIXED_COIN, SLOW_COIN, FAST_COIN, JUMPING_COIN),
)


class Side(Record):
    """What is known of one state, on or off."""

    leaving: two_state.Leaving
    habits: habits.Habits
    seconds: float  # spent in it
    left: float  # times


class Switch(Record, constants=_HYPOTHESES):
    coins: coins.Coins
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
    urge: habits.Urge


@kernel
def _prior(without: int, alternating: float) -> Lanes:
    habit, coin = uses(without, Family.HABITS), 0.1 * uses(without, Family.COINS)
    weights = pack((0.15, 1.6 * habit, 0.02, alternating, coin, coin, coin, coin))
    return weights * (1.0 / total(weights))


@kernel
def start(state: Switch, without: int) -> None:
    two_state.start(state.off.leaving, False)
    two_state.start(state.on.leaving, True)
    coins.start(state.coins)
    habits.start(state.off.habits, False)
    habits.start(state.on.habits, True)
    # Many feeds report changes from the start, and few take it up later.
    state.weights = _prior(without, 1.2)
    state.alternation = 0.99


@kernel
def predict(state: Switch, on: bool, usual_stay: float, question: Question) -> FlipForecast:
    """The chance that a reading, if one arrives, differs from the last."""
    side, other = (state.on, state.off) if on else (state.off, state.on)
    by_rates = two_state.flips(two_state.mean_rate(other.leaving), question.gap / question.pace)
    plain = total(side.leaving.rates * by_rates)
    long_before = state.rest_before > 6.0 * question.pace
    urge = habits.suggest(
        side.habits, on, question.time, question.gap, state.rested / question.pace, long_before
    )
    heads = coins.chances_of_on(state.coins)
    usual = ((1.0 - usual_stay) * state.readings + 0.5) / (state.readings + 1.0)
    chances = pack(
        (plain, habits.chance(urge, plain), usual, state.alternation, 1.0 - heads if on else heads)
    )
    chances = clip(chances, two_state.LEAST_CHANCE, 1.0 - two_state.LEAST_CHANCE)
    return FlipForecast(total(state.weights * chances), chances, by_rates, urge)


@kernel
def learn(state: Switch, on: bool, guess: FlipForecast, question: Question, flipped: bool) -> None:
    likelihood = guess.chances if flipped else 1.0 - guess.chances
    side = state.on if on else state.off
    state.weights = weigh(state.weights, likelihood, _prior(question.without, 0.02), 1e-4)
    two_state.learn(side.leaving, on, guess.by_rates, flipped)
    coins.learn(state.coins, on != flipped)
    habits.learn(side.habits, guess.urge, guess.chances[TWO_STATE], flipped)
    side.seconds += question.gap
    side.left += flipped
    state.readings += 1.0
    state.alternation = max(state.alternation + (flipped - state.alternation) * 0.02, MOSTLY_FLIPS)
    state.rested += question.gap
    if flipped:
        state.rest_before, state.rested = state.rested - 0.5 * question.gap, 0.5 * question.gap


@kernel
def flip_in_silence(state: Switch, guess: FlipForecast, alternated: float, share: float) -> float:
    """The chance that the state has flipped, given that no reading has come.

    `alternated` is that chance if every reading is a flip. Coins and persistence count in readings,
    so they get the `share` of a gap that has passed. Persistence stops at a half, since more flips
    than that are a sign of reporting changes.
    """
    chances = minimum(guess.chances, _MOST_IN_SILENCE) * (_BY_TIME + share * _BY_READING)
    return total(state.weights * chances) + state.weights[ALTERNATING] * alternated


@kernel
def flips(state: Switch) -> float:
    return state.off.left + state.on.left


@kernel
def reports_changes(state: Switch) -> bool:
    """Whether nearly every reading has been a flip, so that silence means "unchanged"."""
    return state.readings >= 6.0 and flips(state) >= MOSTLY_FLIPS * state.readings


@kernel
def flip_unseen(state: Switch, on: bool, age: float, pace: float) -> float:
    """The chance of a flip that went unreported, for a feed whose readings are its flips."""
    turn_on = (state.off.left + 0.5) / (state.off.seconds + 0.5 * pace)
    turn_off = (state.on.left + 0.5) / (state.on.seconds + 0.5 * pace)
    both = turn_on + turn_off
    return (turn_off if on else turn_on) / both * -math.expm1(-both * age)
