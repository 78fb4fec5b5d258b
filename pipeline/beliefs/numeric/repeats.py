"""Exact repeats: the probability that the next reading equals the last.

A logistic regression on how often the feed has repeated: over three spans, at this hour, and after
a run of repeats this long that began with a move in this direction.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel
from ....simd.exponentials import log
from ....simd.lanes import Lanes, clip, constant, count, maximum, minimum, pack, total, where
from ....simd.records import Record, Single
from ..weighing import Regression, regress

_GAINS = constant([0.15, 0.03, 0.004, 0.004])
_RUNS = constant([1, 2, 5, 11, 22, 45, 90, np.inf])  # where each class of run length starts
_CONTEXTS = constant(np.arange(16))
_INPUTS = constant(np.arange(8))


class Repeats(Record, constants=[_GAINS, _RUNS]):
    by_context: Annotated[Lanes, 16]
    context_readings: Annotated[Lanes, 16, np.uint8]
    lately: Annotated[Lanes, 4]
    odds: Regression
    readings: Single  # counting stops where single precision does, long after it matters
    run: Single  # repeats since the last move
    rested: Single  # seconds from the last move to the last reading


class Stay(NamedTuple):
    probability: float
    context: int
    inputs: Lanes


@kernel
def start(state: Repeats, run: int, rested: float) -> None:
    """After a run of repeats from the feed's first reading on."""
    state.readings, state.run, state.rested = run, run, rested
    state.lately = _GAINS * 0.0 + 1.0
    # A constant, two spans, the context, the hour, the gap, the trackers' pull, the rest so far.
    state.odds.mean = pack((0.0, 0.1, 0.3, 0.6, 0.2, -0.8, -0.2, 0.0))
    state.odds.variance = pack((0.2, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.05))


@kernel
def usual_stay(state: Repeats) -> float:
    return (state.lately[2] * state.readings + 0.3) / (state.readings + 1.0)


@kernel
def suggest(
    state: Repeats, rose: bool, at_this_hour: float, gap: float, pace: float, pull: float
) -> Stay:
    usual, context = usual_stay(state), count(state.run >= _RUNS) + 8 * rose
    seen = state.context_readings[context]
    in_context = (state.by_context[context] * seen + 2.0 * usual) / (seen + 2.0)
    short, longer = 0.5 * (usual + state.lately[0]), 0.1 * usual + 0.9 * state.lately[1]
    shares = clip(
        pack((usual, short, longer, in_context, at_this_hour, 0.5, 0.5, 0.5)), 1e-4, 1 - 1e-4
    )
    others = pack(
        (1.0, 1.0, 1.0, 1.0, 1.0, 0.05 + gap / pace, 1.0 + pull, 0.05 + (state.rested + gap) / pace)
    )
    logs = log(minimum(others, 1e9) * shares / (1.0 - shares))
    inputs = where(_INPUTS == 0.0, 1.0, where(_INPUTS < 5.0, logs - logs[0], logs))
    log_odds = min(max(logs[0] + total(state.odds.mean * inputs), -12.0), 12.0)
    return Stay(1.0 / (1.0 + math.exp(-log_odds)), context, inputs)


@kernel
def learn(state: Repeats, stay: Stay, repeated: bool, gap: float) -> None:
    p = stay.probability
    regress(state.odds, stay.inputs, repeated - p, p * (1.0 - p), 2e-05)
    state.odds.variance = minimum(state.odds.variance, 0.5)
    state.readings += 1.0
    gains = maximum(_GAINS, 1.0 / state.readings)
    state.lately = maximum(state.lately + gains * (repeated - state.lately), 1e-9)
    here = stay.context == _CONTEXTS
    state.context_readings = minimum(state.context_readings + here, 100)
    gain = where(here, 1.0 / state.context_readings[stay.context], 0.0)
    state.by_context = maximum(state.by_context + gain * (repeated - state.by_context), 1e-9)
    state.run, state.rested = (state.run + 1.0, state.rested + gap) if repeated else (0.0, 0.0)
