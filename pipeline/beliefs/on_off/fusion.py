"""How a role combines several inputs.

Each input i has the belief z_i that it would give alone, of freshness f_i = |z_i| / 0.95. They pool

    z = sum(w_i f_i z_i) / sum(w_i f_i)

where w_i is the information in what the input says. For an on/off feed that is -log of the share of
time in which it says so, and for a threshold on a number it is one bit, or less if its changes
mostly follow the other inputs', as CO2 follows the light.

With a reference, the pool, each z_i alone, and an online logistic regression on them all are
experts, averaged with weights exp(-squared error so far). That costs a bounded total over the best
of them, so no input can spoil a role.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from ....simd.compiling import kernel, subroutine
from ....simd.exponentials import exp, log
from ....simd.lanes import (
    Lanes,
    clip,
    count,
    largest,
    maximum,
    minimum,
    single,
    smallest,
    sqrt,
    total,
    where,
)
from ....simd.records import Record
from ...settings import MOST_ROLE_INPUTS
from ..clock import DAY
from .role import INPUTS, POLE, UNKNOWN_PACE, Drive

ONE_BIT = math.log(2.0)
USUAL_SHARE = 0.1  # of the time that a detector is ON; this counts as a day of its own history
MOST_FOR_AN_OFF = 0.3  # a detector misses whoever sits still, however busy it is
AFTERGLOW = 900.0  # seconds in which the regression's trace of an ON falls to 1/e
HEAD_START = 2.0  # in squared error, of the pool over the other experts
FURTHEST_BEHIND = 50.0  # so that an expert can take over when the best one's sensor fails

PerInput = Annotated[Lanes, MOST_ROLE_INPUTS]
Seconds = Annotated[Lanes, MOST_ROLE_INPUTS, np.float64]


class RoleInputs(Record):
    readings: PerInput
    flips: PerInput
    first_time: Seconds
    last_time: Seconds
    last_for: Seconds  # when it last spoke for the role
    last_flip: Seconds
    led: PerInput  # times that another input followed its flip
    followed: PerInput
    seconds_on: Seconds
    polarity: PerInput  # of an on/off feed; 0 for a number
    sends_off: PerInput  # this and the next are 0 or 1
    overruled: PerInput


class AdaGrad(Record):
    """Coefficients, each with the sum of its squared gradients, as in AdaGrad."""

    slopes: PerInput
    slope_sums: PerInput
    traces: PerInput
    trace_sums: PerInput
    bias: float
    bias_sum: float


class Fusion(Record):
    inputs: RoleInputs
    regression: AdaGrad
    regrets: PerInput  # each expert's squared error, less the best one's
    pool_regret: float
    regression_regret: float
    squared_errors: Seconds  # of each input alone
    scored: float


@kernel
def is_needed(drive: Drive) -> bool:
    return count(drive.inputs != 0.0) > 1


@kernel
def _note_flip(inputs: RoleInputs, drive: Drive, which: int, y: float, time: float) -> None:
    """An input leads only by a flip of its own, so one that is stuck gains nothing."""
    this, its_last = which == INPUTS, inputs.last_flip[which]
    leaders = (drive.inputs == y) & (inputs.last_flip > its_last) & (inputs.last_flip < time)
    inputs.led += where(leaders, 1.0, 0.0)
    inputs.followed += where(this, 1.0 * count(leaders), 0.0)
    inputs.flips += where(this, 1.0, 0.0)
    inputs.last_flip = where(this, time, inputs.last_flip)


@kernel
def hear(
    inputs: RoleInputs, drive: Drive, which: int, y: float, polarity: float, time: float
) -> None:
    """Call this before the drive hears it. `polarity` is 0 if the reading was a number."""
    this, before = which == INPUTS, drive.inputs[which]
    if inputs.readings[which] == 0.0:
        inputs.first_time = where(this, time, inputs.first_time)
        inputs.polarity = where(this, polarity, inputs.polarity)
    elif before == inputs.polarity[which]:
        inputs.seconds_on += where(this, time - inputs.last_time, 0.0)
    if polarity == 0.0:
        inputs.polarity = where(this, 0.0, inputs.polarity)
    inputs.readings += where(this, 1.0, 0.0)
    if before == -y:
        _note_flip(inputs, drive, which, y, time)
    inputs.last_time = where(this, time, inputs.last_time)
    if y > 0.0 or before > 0.0:
        inputs.last_for = where(this, time, inputs.last_for)
    if y == inputs.polarity[which]:
        # Events such as "entered" and "left" have no OFF, so the later one ends the earlier.
        ended = (inputs.polarity == -y) & (inputs.sends_off == 0.0)
        inputs.overruled = where(ended, 1.0, inputs.overruled)
    else:
        inputs.sends_off = where(this, 1.0, inputs.sends_off)
    inputs.overruled = where(this, 0.0, inputs.overruled)


@kernel
def rates(inputs: RoleInputs, drive: Drive) -> Lanes:
    """`role.learned_rate`, for each input."""
    life = single(inputs.last_time - inputs.first_time)
    events = where(inputs.flips >= 2.0, inputs.flips, inputs.readings - 1.0)
    learned = where(life > 0.0, events / maximum(life, 1e-9), 1.0 / UNKNOWN_PACE)
    return clip(learned, drive.declared_rate, drive.declared_rate or math.inf)


@kernel
def _alone(inputs: RoleInputs, drive: Drive, time: float) -> Lanes:
    silence = single(maximum(time - drive.held_until, 0.0)) * (0.0 if drive.unitary else 1.0)
    return POLE * drive.inputs * exp(-rates(inputs, drive) * silence)


@kernel
def _pool(inputs: RoleInputs, drive: Drive, alone: Lanes) -> float:
    life = inputs.last_time - inputs.first_time
    share = single((inputs.seconds_on + USUAL_SHARE * DAY) / (life + DAY))
    off = (inputs.polarity != 0.0) & (drive.inputs != inputs.polarity)
    weights = where(off, minimum(-log(1.0 - share), MOST_FOR_AN_OFF), -log(share))
    promptness = minimum((inputs.led + 1.0) / (inputs.followed + 1.0), 1.0)
    weights = where(inputs.polarity == 0.0, ONE_BIT * promptness, weights) * (
        1.0 - inputs.overruled
    )
    weights = weights * alone * drive.inputs
    # Detectors miss the same things, so all their OFFs count as the strongest one does.
    offs = where(off, weights, 0.0)
    weights = where(off, weights * (largest(offs) / max(total(offs), 1e-30)), weights)
    return total(weights * alone) / max(total(weights), 1e-30)


@kernel
def _traces(inputs: RoleInputs, alone: Lanes, time: float) -> Lanes:
    """A room is likelier to be in use for a while after its detector has turned OFF."""
    age = single(clip(time - inputs.last_for, 0.0, DAY))
    return maximum(exp(age * (-1.0 / AFTERGLOW)), alone)


@kernel
def _regress(model: AdaGrad, alone: Lanes, traces: Lanes, awake: float) -> float:
    logit = total(model.slopes * alone + model.traces * traces) + model.bias * awake
    return math.tanh(0.5 * logit)


@subroutine
def belief(fusion: Fusion, drive: Drive, time: float, awake: float) -> float:
    """`awake` falls from 1 to 0 in a silence longer than any before, which then proves nothing."""
    inputs = fusion.inputs
    alone = _alone(inputs, drive, time)
    pooled = _pool(inputs, drive, alone)
    if fusion.scored == 0.0:
        return pooled
    regressed = _regress(fusion.regression, alone, _traces(inputs, alone, time), awake)
    weights = where(drive.inputs != 0.0, exp(-fusion.regrets), 0.0)
    of_pool = math.exp(HEAD_START - fusion.pool_regret)
    of_regression = math.exp(-fusion.regression_regret)
    z = total(weights * alone) + of_pool * pooled + of_regression * min(max(regressed, -POLE), POLE)
    return z / (total(weights) + of_pool + of_regression)


@kernel
def learn(fusion: Fusion, drive: Drive, time: float, awake: float, y: float) -> None:
    """The reference reads y = ±1."""
    inputs, model = fusion.inputs, fusion.regression
    alone = _alone(inputs, drive, time)
    traces = _traces(inputs, alone, time)
    regressed = _regress(model, alone, traces, awake)

    errors = 0.25 * (alone - y) * (alone - y)
    fusion.squared_errors += errors
    fusion.scored += 1.0
    regrets = fusion.regrets + errors
    of_pool = fusion.pool_regret + 0.25 * (_pool(inputs, drive, alone) - y) ** 2
    of_regression = fusion.regression_regret + 0.25 * (min(max(regressed, -POLE), POLE) - y) ** 2
    best = min(smallest(where(drive.inputs != 0.0, regrets, math.inf)), of_pool, of_regression)
    fusion.regrets = clip(regrets - best, 0.0, FURTHEST_BEHIND)
    fusion.pool_regret = min(of_pool - best, FURTHEST_BEHIND)
    fusion.regression_regret = min(of_regression - best, FURTHEST_BEHIND)

    miss = 0.5 * (y - regressed)
    model.slope_sums += miss * miss * alone * alone
    model.slopes += miss * alone / sqrt(1.0 + model.slope_sums)
    model.trace_sums += miss * miss * traces * traces
    model.traces += miss * traces / sqrt(1.0 + model.trace_sums)
    model.bias_sum += (miss * awake) ** 2
    model.bias += miss * awake / math.sqrt(1.0 + model.bias_sum)
