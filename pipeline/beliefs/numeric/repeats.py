"""Exact repeats: the probability that the next reading equals the last, by logistic regression.

    logit P = logit u + b0 + sum(b_i (logit s_i - logit u)) + sum(c_j log x_j)

u is the feed's long-run share of repeats. The s_i are its shares over two shorter spans, in this
context (a run of repeats this long, after a move in this direction), and at this hour. The x_j are
the gap, the move that the trackers expect, and the time since the last move.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel
from ....simd.exponentials import log
from ....simd.lanes import Lanes, clip, constant, count, maximum, minimum, pack, total, where
from ....simd.records import Record, Single
from ..weighing import Regression, coefficient_priors, regress

# Tuned. The prior on each coefficient, as (mean, variance).
_MEANS, _VARIANCES = coefficient_priors(
    constant=(0.0, 0.2), short_span=(0.1, 0.1), longer_span=(0.3, 0.1), context=(0.6, 0.1),
    hour=(0.2, 0.1), gap=(-0.8, 0.2), expected_move=(-0.2, 0.2), rest=(0.0, 0.05),
)  # fmt: skip
_DRIFT, _MOST_VARIANCE, _MOST_LOG_ODDS = 2e-05, 0.5, 12.0
_GAINS = constant([0.15, 0.03, 0.004, 0.004])  # of the moving shares; the last is padding
_SHORT, _LONGER, _LONG_RUN = range(3)
_SHORT_TRUST, _LONGER_TRUST = 0.5, 0.9  # the rest of each is the long-run share
_FIRST_SHARE = 0.3
_RUNS = constant([1, 2, 5, 11, 22, 45, 90, np.inf])  # where each class of run length starts
_CONTEXT_PRIOR, _CONTEXT_MEMORY = 2.0, 100  # readings
_LEAST_TIME = 0.05  # mean gaps, added before taking a logarithm

_LOGITS = 5.0  # the inputs from here on are plain logarithms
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
    state.odds.mean, state.odds.variance = _MEANS, _VARIANCES


@kernel
def usual_stay(state: Repeats) -> float:
    return (state.lately[_LONG_RUN] * state.readings + _FIRST_SHARE) / (state.readings + 1.0)


@kernel
def predict(
    state: Repeats, rose: bool, at_this_hour: float, gap: float, pace: float, expected_move: float
) -> Stay:
    usual, context = usual_stay(state), count(state.run >= _RUNS) + 8 * rose
    seen = state.context_readings[context]
    in_context = (state.by_context[context] * seen + _CONTEXT_PRIOR * usual) / (
        seen + _CONTEXT_PRIOR
    )
    short = (1.0 - _SHORT_TRUST) * usual + _SHORT_TRUST * state.lately[_SHORT]
    longer = (1.0 - _LONGER_TRUST) * usual + _LONGER_TRUST * state.lately[_LONGER]
    shares = clip(
        pack((usual, short, longer, in_context, at_this_hour, 0.5, 0.5, 0.5)), 1e-4, 1 - 1e-4
    )
    waited, rested = _LEAST_TIME + gap / pace, _LEAST_TIME + (state.rested + gap) / pace
    others = pack((1.0, 1.0, 1.0, 1.0, 1.0, waited, 1.0 + expected_move, rested))
    logs = log(minimum(others, 1e9) * shares / (1.0 - shares))
    inputs = where(_INPUTS == 0.0, 1.0, where(_INPUTS < _LOGITS, logs - logs[0], logs))
    log_odds = min(max(logs[0] + total(state.odds.mean * inputs), -_MOST_LOG_ODDS), _MOST_LOG_ODDS)
    return Stay(1.0 / (1.0 + math.exp(-log_odds)), context, inputs)


@kernel
def learn(state: Repeats, stay: Stay, repeated: bool, gap: float) -> None:
    p = stay.probability
    regress(state.odds, stay.inputs, repeated - p, p * (1.0 - p), _DRIFT)
    state.odds.variance = minimum(state.odds.variance, _MOST_VARIANCE)
    state.readings += 1.0
    gains = maximum(_GAINS, 1.0 / state.readings)
    state.lately = maximum(state.lately + gains * (repeated - state.lately), 1e-9)
    here = stay.context == _CONTEXTS
    state.context_readings = minimum(state.context_readings + here, _CONTEXT_MEMORY)
    gain = where(here, 1.0 / state.context_readings[stay.context], 0.0)
    state.by_context = maximum(state.by_context + gain * (repeated - state.by_context), 1e-9)
    state.run, state.rested = (state.run + 1.0, state.rested + gap) if repeated else (0.0, 0.0)
