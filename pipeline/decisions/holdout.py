"""A randomised trial of the advised schedule against round robin.

A service sees an error only when it polls, and an advised poll comes when the error is likely to
be large. So only probes are scored: polls of random targets, which see a belief at a typical
age. All targets start on round robin, which gives each its own baseline.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from hashlib import blake2b

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..engine.core import Floats
from ..readings import picked
from .advice import Advisor
from .appraisal import chance_past_limits, has_decision, payoffs, scale_of
from .curves import YOUNG
from .utility import Choice, choose

PROBE_SHARE = 0.2  # of the budget, while there is a holdout
FEWEST = 4  # targets in each arm, for an interval
LEVEL = 0.95

_LARGEST_ERROR = 5.0  # spreads, so that one glitch cannot settle the trial


class Arm(msgspec.Struct, frozen=True):
    """Means over the targets that were probed in both periods."""

    targets: int
    before: float
    after: float


class Gain(msgspec.Struct, frozen=True):
    """The error that advice avoids: the holdout's change, less that of the advised targets."""

    gain: float
    low: float
    high: float
    advised: Arm
    holdout: Arm


class Probes(msgspec.Struct):
    """What a trial keeps across a restart. Sums are by period, and then by target."""

    losses: list[list[float]]
    counts: list[list[int]]
    spreads: dict[str, float] = {}  # each feed's at its last probe in the baseline


def draw_holdout(source: str, targets: Sequence[str], share: float) -> NDArray[np.bool_]:
    """Targets are drawn by a hash of their names, so a restart draws the same ones."""
    hashes = [blake2b(f"{source}\n{target}".encode()).digest() for target in targets]
    held = np.zeros(len(targets), np.bool_)
    held[sorted(range(len(hashes)), key=hashes.__getitem__)[: round(share * len(hashes))]] = True
    return held


class Trial:
    def __init__(self, advisor: Advisor, held: NDArray[np.bool_]) -> None:
        self._advisor, self._held = advisor, held
        self.probes = Probes(
            [[0.0] * len(held) for _ in range(2)], [[0] * len(held) for _ in range(2)]
        )

    def score(
        self, now: float, advised: bool, targets: list[int], feeds: list[str], values: Floats
    ) -> None:
        """Score the beliefs against probes' readings, which the engine has not yet seen."""
        engine, spreads = self._advisor.engine, self.probes.spreads
        slots, states = engine.fleet.find(feeds), engine.fleet.states
        rows = np.flatnonzero(slots >= 0)
        rows = rows[states["readings"][slots[rows]] >= YOUNG]
        slots, values, names = slots[rows], values[rows], picked(feeds, rows)
        if not advised:  # later the schedule would sway the unit, and differently in each arm
            spreads |= zip(names, scale_of(states, slots).spread.tolist(), strict=True)
        spread = np.array([spreads.get(name, 0.0) for name in names])
        costs, decided = self._advisor.costs.of(slots), has_decision(states, slots)

        error = abs(values - engine.beliefs(now, slots, levels=(0.5,)).quantiles[:, 0, 0])
        error = np.minimum(error, _LARGEST_ERROR * spread) / np.where(spread > 0, spread, 1.0)
        ages = np.maximum(now - states["cadence"]["last_time"][slots, None], 0.0)
        table, declared = payoffs(costs), states["declared"][slots]
        acts = choose(chance_past_limits(engine, slots, ages)[:, 0], table, -np.inf) == Choice.ACT
        past = (values < declared["below"]) | (values > declared["above"])
        regret = -table[np.arange(len(slots)), acts.astype(np.intp), past.astype(np.intp)]
        losses = np.where(decided, regret, error * costs["error_cost"])
        for row, loss in zip(
            *(each[decided | (spread > 0)] for each in (rows, losses)), strict=True
        ):
            self.probes.losses[advised][targets[row]] += float(loss)
            self.probes.counts[advised][targets[row]] += 1

    def gain(self) -> Gain | None:
        counts = np.array(self.probes.counts)
        both = counts.all(axis=0)
        before, after = np.array(self.probes.losses)[:, both] / counts[:, both]
        return difference_in_differences(before, after, self._held[both])


def difference_in_differences(
    before: Floats, after: Floats, held: NDArray[np.bool_]
) -> Gain | None:
    """Targets are the unit of randomisation, so the interval rests on the variation among them."""
    arms = ~held, held
    sizes = np.array([arm.sum() for arm in arms])
    if sizes.min() < FEWEST:
        return None
    changes = [(after - before)[arm] for arm in arms]
    variances = np.array([change.var(ddof=1) for change in changes])
    if not variances.any():  # no probe has found an error
        return None
    shares, freedom = variances / sizes, sizes - 1
    welch = _student(shares.sum() ** 2 / (shares**2 / freedom).sum()) * math.sqrt(shares.sum())
    # A small holdout often misses the rare large errors, and then seems surer than it is.
    pooled = (variances @ freedom) / freedom.sum() * (1 / sizes).sum()
    margin = max(welch, _student(freedom.sum()) * math.sqrt(pooled))
    gain = float(changes[1].mean() - changes[0].mean())
    means = [
        Arm(int(arm.sum()), float(before[arm].mean()), float(after[arm].mean())) for arm in arms
    ]
    return Gain(gain, gain - margin, gain + margin, *means)


def _student(freedom: float) -> float:
    """The two-sided quantile of Student's t."""
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(freedom, (1 + LEVEL) / 2))
