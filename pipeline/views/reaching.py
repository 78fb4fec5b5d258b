"""When any one feed first reaches a level.

One that drains has its own model for this. For another, the outlook at each age gives the chance P
of being past the level then. Paths that crossed and came back are added as for Brownian motion,
with d the distance, and m and s the median and deviation of the move toward the level:

    P(reached by then) = P + exp(2 m d / s²) Φ(-(m + d) / s)

A feed that reverts crosses more often than that, so for it the chance is too low.
"""

from __future__ import annotations

import math

import numpy as np

from ...scoring.distribution import MEDIAN, Q05, Q95, QUANTILES
from ..engine.core import Engine, Floats
from ..fleet.row import INFER, YES
from .runways import SCORES, runways

_AGES = np.geomspace(1.0, 10 * 365.25 * 86400.0, 340)  # each 6% beyond the one before


def times_to_reach(engine: Engine, slot: int, level: float, at: float) -> list[float]:
    """Seconds from `at`, at each of QUANTILES. Infinity is never, or too far ahead to tell."""
    found = runways(engine, np.array([slot]), at, level)
    if found.known[0]:
        return found.times[0].tolist()
    chances = _chances(engine, slot, level, at, np.r_[0.0, _AGES])
    return np.interp(QUANTILES, chances, np.r_[0.0, _AGES], left=0.0, right=math.inf).tolist()


def chance_of_reaching(engine: Engine, slot: int, level: float, at: float, horizon: float) -> float:
    found = runways(engine, np.array([slot]), at, level, horizon)
    if found.known[0]:
        return float(found.chance[0])
    return float(_chances(engine, slot, level, at, np.r_[_AGES[horizon > _AGES], horizon])[-1])


def _chances(engine: Engine, slot: int, level: float, at: float, ages: Floats) -> Floats:
    from scipy.special import log_ndtr  # slow to import

    state = engine.fleet.states[slot]
    last, last_time = float(state["last_value"]), float(state["cadence"]["last_time"])
    if level == last:
        return np.ones(len(ages))
    if state["known_on_off"] and 0.0 <= level <= 1.0:
        level = 0.5  # it passes all of these at once
    # A feed that reports its changes is known to be where it was, so its clock starts now.
    on_change = state["declared"]["on_change"]
    stays_put = on_change == YES or (on_change == INFER and state["summed"])
    start = last_time if stays_put else max(at, last_time)
    outlook = engine.beliefs(start + ages, [slot], threshold=level, outlook=True)
    past = 1.0 - (outlook.below if level > last else outlook.above)[0]
    quantiles, distance = outlook.quantiles[0], abs(level - last)
    move = (quantiles[:, MEDIAN] - last) * math.copysign(1.0, level - last)
    deviation = (quantiles[:, Q95] - quantiles[:, Q05]) / (SCORES[Q95] - SCORES[Q05])
    with np.errstate(all="ignore"):
        logs = 2 * move * distance / deviation**2 + log_ndtr(-(move + distance) / deviation)
        returned = np.minimum(np.nan_to_num(np.exp(logs)), past)
    return np.maximum.accumulate(np.minimum(past + returned, 1.0))
