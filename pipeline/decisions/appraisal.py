"""What not knowing a feed's value costs as its belief ages, and so what a fresh reading is worth.

A reading removes today's loss, and goes on saving some until the next one. If the loss grows as
age ** b, the price at which polling just pays at age a (Whittle's index) is

    a * loss(a) - accrued(a)  =  b * accrued(a),    accrued(a) = the loss summed over ages up to a

The right side is used, with b = 1/2 as for diffusion: a belief knows the size of its error far
better than the slope. The index only rises with age, so no feed is starved or polled in a loop.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.persistence import MOVES_KEPT
from ...scoring.tally import PIT_BINS
from ..engine.core import Engine, Floats, Indexes
from ..fleet.row import YES
from .costs import FeedCosts
from .utility import discernment, value_of_information

HOUR = 3600.0

_LEVELS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_SHARES = np.array([0.04, 0.15, 0.21, 0.2, 0.21, 0.15, 0.04])  # of probability, around each level
_GROWTH = 0.5
_PAST_ERROR_WEIGHT = 0.3  # so that a feed in a quiet spell is still polled
_NOVELTY = 2.0  # spreads: a jump to a second level, where the feed then spends half its time
_LEAST_MEMORY = 0.03
_FEW_MOVES = 5  # too few to tell noise from a drift
_ON_OFF_SPREAD = 0.5


class Appraisal(NamedTuple):
    """Indexed by feed, and then by age. Sums over time are in hours."""

    loss: Floats  # expected at that age; for a decision, the value of information
    accrued: Floats
    value: Floats
    chance: Floats  # of being past a declared limit; NaN with no decision
    confidence: Floats  # these three by feed alone
    cost: Floats
    weight: Floats  # what the declared costs multiply the loss by

    @property
    def score(self) -> Floats:
        """As if each feed could be polled."""
        return discernment(self.value, 1.0, self.confidence[:, None], self.cost[:, None])


class Scale(NamedTuple):
    spread: Floats  # the unit of plain error; 0 until a feed has moved
    memory: Floats  # how much one reading says of the next: near 0 for noise, and 1 for a drift


def appraise(engine: Engine, declared: FeedCosts, slots: Indexes, ages: Floats) -> Appraisal:
    """Of feeds that have had a reading. `ages` has a rising row for each, in seconds."""
    states, costs = engine.fleet.states, declared.of(slots)
    decided = has_decision(states, slots)
    loss, chance, growth = np.zeros(ages.shape), np.full(ages.shape, np.nan), np.ones(len(slots))
    if decided.any():
        chance[decided] = past = chance_past_limits(engine, slots[decided], ages[decided])
        # A belief has no width until its feed has moved, and its certainty is no evidence.
        doubt = _no_width(states, slots[decided])[:, None]
        doubt = doubt * _chance_of_novelty(states, slots[decided], ages[decided])
        past = past + doubt * (0.5 - past)
        chances = np.stack([1.0 - past, past], axis=-1)
        loss[decided] = value_of_information(chances, payoffs(costs[decided])[:, None])
    if (plain := ~decided).any():
        spread, memory = scale_of(states, slots[plain])
        error = plain_error(engine, slots[plain], ages[plain], spread)
        loss[plain], growth[plain] = error * costs["error_cost"][plain, None], np.sqrt(memory)
    slices = np.diff(ages, prepend=0.0) * (loss - 0.5 * np.diff(loss, prepend=0.0))
    accrued = slices.cumsum(axis=1) / HOUR
    value = _GROWTH * growth[:, None] * accrued
    miss, false_alarm = costs["miss_cost"], costs["false_alarm_cost"]
    # A decision's loss peaks at half this harmonic mean, where acting and waiting cost the same.
    at_issue = 2 * miss * false_alarm / (miss + false_alarm)
    weight, confidence = (
        np.where(decided, at_issue, costs["error_cost"]),
        _confidence(states, slots),
    )
    return Appraisal(loss, accrued, value, chance, confidence, costs["poll_cost"], weight)


def has_decision(states: NDArray[np.void], slots: Indexes) -> NDArray[np.bool_]:
    return states["declared"]["probability"][slots] > 0


def payoffs(costs: NDArray[np.void]) -> Floats:
    """By feed, then wait or act, then within the limits or past them."""
    table = np.zeros((len(costs), 2, 2))
    table[:, 0, 1], table[:, 1, 0] = -costs["miss_cost"], -costs["false_alarm_cost"]
    return table


def chance_past_limits(engine: Engine, slots: Indexes, ages: Floats) -> Floats:
    declared, chance = engine.fleet.states["declared"], np.zeros(ages.shape)
    for side in ("below", "above"):
        limits = declared[side][slots]
        order = np.flatnonzero(np.isfinite(limits))
        order = order[np.argsort(limits[order])]
        for rows in np.split(order, np.flatnonzero(np.diff(limits[order])) + 1):
            if len(rows):
                each, limit = np.repeat(slots[rows], ages.shape[1]), float(limits[rows[0]])
                beliefs = engine.beliefs(0.0, each, threshold=limit, ages=ages[rows].ravel())
                chance[rows] += getattr(beliefs, side).reshape(len(rows), -1)
    return np.clip(chance, 0.0, 1.0)


def scale_of(states: NDArray[np.void], slots: Indexes) -> Scale:
    """The spread is the standard deviation of the feed's last 65 distinct values.

    Its moves over its whole life set a floor, so that a machine at rest is not all noise.
    """
    past, tally = states["persistence"], states["tally"]
    moves, kept, unit = past["recent"][slots], past["kept"][slots] + 0.0, states["unit"][slots]
    values = moves.cumsum(axis=1)
    # Places that no move has filled yet repeat the oldest value.
    oldest, unfilled = values[:, -1].astype(np.float64), MOVES_KEPT - kept
    mean = (np.einsum("fm->f", values) - unfilled * oldest) / (kept + 1)
    square = (np.einsum("fm,fm->f", values, values) - unfilled * oldest**2) / (kept + 1)
    variance = np.maximum(square - mean**2, 1e-60)
    step = np.einsum("fm,fm->f", moves, moves) / np.maximum(kept, 1) * (1 - past["stay"][slots])
    lifelong = tally["persistence"]["squared"][slots] / np.maximum(tally["scored"][slots], 1)
    spread = np.maximum(np.sqrt(variance) * unit, np.sqrt(lifelong / 2))
    memory = np.clip(1.0 - step / (2 * variance), _LEAST_MEMORY, 1.0)
    on_off = states["known_on_off"][slots]
    memory[on_off | (kept < _FEW_MOVES)] = 1.0
    return Scale(np.where(on_off, _ON_OFF_SPREAD, spread), memory)


def plain_error(engine: Engine, slots: Indexes, ages: Floats, spread: Floats) -> Floats:
    """The expected distance of the value from the belief's median, in spreads."""
    states, each = engine.fleet.states, np.repeat(slots, ages.shape[1])
    beliefs = engine.beliefs(0.0, each, levels=_LEVELS, ages=ages.ravel(), neighbours="go_on")
    quantiles, on = beliefs.quantiles[:, 0], beliefs.mean.reshape(ages.shape)
    # The levels are symmetric, so the median drops out of the distances from it.
    believed = (quantiles @ (_SHARES * np.sign(np.subtract(_LEVELS, 0.5)))).reshape(ages.shape)

    tally, pace = states["tally"], np.maximum(states["cadence"]["pace"][slots, None], 1e-9)
    usual = tally["model"]["absolute"][slots] / np.maximum(tally["scored"][slots], 1)
    recorded = np.minimum(usual[:, None] * np.sqrt(ages / pace), spread[:, None])
    weight = _PAST_ERROR_WEIGHT * (states["declared"]["on_change"][slots, None] != YES)
    error = np.maximum(believed + weight * (recorded - believed), 0.0)
    error = np.where(states["known_on_off"][slots, None], np.minimum(on, 1.0 - on), error)
    error = np.divide(error, spread[:, None], out=np.zeros(ages.shape), where=spread[:, None] > 0)
    return error + _NOVELTY * _chance_of_novelty(states, slots, ages)


def _no_width(states: NDArray[np.void], slots: Indexes) -> NDArray[np.bool_]:
    """Whether the feed has never moved, or has made only one step between 0 and 1."""
    return (states["unit"][slots] == 0.0) & ~states["known_on_off"][slots]


def _chance_of_novelty(states: NDArray[np.void], slots: Indexes, ages: Floats) -> Floats:
    """That a feed has done what it never did before, by the rule of succession.

    That is age / (age + record). The record is the feed's life, or the time since its only step.
    """
    stepped = _no_width(states, slots) & ~states["numeric"][slots]
    stepped &= states["persistence"]["kept"][slots] > 0
    step_time = states["model"]["on_off"]["runs"]["start"][slots]
    since = np.where(stepped, step_time, states["health"]["first_time"][slots])
    record = np.maximum(states["cadence"]["last_time"][slots] - since, 0.0)
    unheard = ages * (states["declared"]["on_change"][slots, None] != YES)
    return unheard / np.maximum(unheard + record[:, None], 1e-9)


def _confidence(states: NDArray[np.void], slots: Indexes) -> Floats:
    """How much of the feed's PIT histogram overlaps a flat one."""
    tally = states["tally"]
    counts, scored = np.diff(tally["pit_below"][slots], prepend=0.0), tally["scored"][slots]
    overlap = np.einsum("fb->f", np.minimum(counts, scored[:, None] / PIT_BINS))
    return np.maximum(overlap / np.maximum(scored, 1), 1 / PIT_BINS)
