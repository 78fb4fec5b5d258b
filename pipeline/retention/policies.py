"""Ways to rank feeds by how much they are worth keeping."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..settings import RetentionSettings

Floats = NDArray[np.float64]


class BeliefValue(NamedTuple):
    """What each feed's scores say about the worth of its belief."""

    cost: Floats  # of losing it, if the feed is heard again, in persistence's losses
    contradiction: Floats  # from 0 to 1: its intervals have lately missed
    redundancy: Floats  # from 0 to 1: the last value alone would forecast as well
    surprised: NDArray[np.bool_]  # by its last reading


@dataclass(frozen=True, slots=True)
class Uses:
    """How each feed has been used. A use is a reading, and times are in any one unit."""

    now: float
    count: Floats
    first: Floats
    last: Floats
    weighted: Floats | None = None  # see `Exponential`, which alone needs it
    beliefs: BeliefValue | None = None  # for `ValueAware` alone


class Policy(Protocol):
    def worth(self, uses: Uses) -> Floats:
        """A figure for each feed. The lowest is evicted first."""
        ...


class LeastFrequent:
    def worth(self, uses: Uses) -> Floats:
        return uses.count


class LeastRecent:
    def worth(self, uses: Uses) -> Floats:
        return uses.last - uses.now


@dataclass(frozen=True, slots=True)
class Exponential:
    """The log of u, where u halves with each half-life and each use adds 1.

    A feed's u is kept as `weighted`: the time at which one use would weigh as much as all of its
    own. That needs no update in silence.
    """

    half_life: float

    @property
    def rate(self) -> float:
        return math.log(2) / self.half_life

    def after(self, weighted: Floats, times: Floats, starts: NDArray[np.intp]) -> Floats:
        """`weighted` with further uses. Feed i has at least one, from `times[starts[i]]` on."""
        added = np.logaddexp.reduceat(self.rate * times, starts)
        return np.logaddexp(self.rate * weighted, added) / self.rate

    def worth(self, uses: Uses) -> Floats:
        weighted = uses.last if uses.weighted is None else np.maximum(uses.weighted, uses.last)
        return self.rate * (weighted - uses.now)


@dataclass(frozen=True, slots=True)
class PowerLaw:
    """ACT-R's activation, the log of the sum of age^-decay over all uses.

    The last use counts exactly, and the others as if spread evenly from the first to the last.
    """

    decay: float = 0.5

    def worth(self, uses: Uses) -> Floats:
        newest, oldest = uses.now - uses.last + 1, uses.now - uses.first + 1
        power = 1 - self.decay
        spread = (oldest**power - newest**power) / (power * np.maximum(uses.last - uses.first, 1))
        return np.log(newest**-self.decay + (uses.count - 1) * spread)


def plasticity(surprise: float) -> float:
    return 0.5 + 1.6 * surprise


def hazard(
    contradiction: Floats,
    redundancy: Floats,
    age: Floats,
    value: Floats,
    consolidation: Floats,
    surprise: float,
) -> Floats:
    """APOHA's rate of forgetting, with the weights of "A calculus of discernment"."""
    pressure = (
        1.6 * contradiction + 0.9 * redundancy + 0.04 * age - 1.8 * value - 1.5 * consolidation
    )
    return np.exp(-np.logaddexp(0.0, -pressure)) * plasticity(surprise)


class ValueAware:
    """The expected life under APOHA's hazard, where value is the loss that eviction would cost."""

    def worth(self, uses: Uses) -> Floats:
        assert uses.beliefs is not None
        beliefs, silence, life = uses.beliefs, uses.now - uses.last, uses.now - uses.first
        usual_life = max(float(np.average(life, weights=uses.count)), 1e-3)
        mean_gap = (uses.last - uses.first) / np.maximum(uses.count - 1, 1)
        overdue = silence / (mean_gap + usual_life / 100)
        surprise = float(np.mean(beliefs.surprised | (overdue > 1)))
        # A short life proves little, so a burst does not pass for a high rate.
        loss_rate = beliefs.cost * uses.count / (life + usual_life / 10)
        return 1 / hazard(
            beliefs.contradiction,
            beliefs.redundancy,
            age=100 * np.log1p(overdue * plasticity(surprise)),
            value=np.log(loss_rate / np.median(loss_rate)),
            consolidation=np.minimum(np.log10(uses.count), 3),
            surprise=surprise,
        )


def chosen(settings: RetentionSettings) -> Policy:
    return {
        "lfu": LeastFrequent(),
        "lru": LeastRecent(),
        "exponential": Exponential(settings.half_life),
        "power_law": PowerLaw(),
        "value_aware": ValueAware(),
    }[settings.policy]
