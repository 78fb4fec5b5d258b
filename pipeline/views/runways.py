"""Burn rates, and the time until feeds reach a level if nobody tops them up."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.distribution import QUANTILES
from ...scoring.scores import finite
from ...simd.compiling import entry
from ..beliefs.drain import passage, spending
from ..beliefs.drain.flow import FALLS, NEITHER
from ..engine.core import Engine, Floats, Indexes
from ..fleet import draining
from ..fleet.row import feed_at
from ..recurrence.arguments import FORECAST_COLUMNS

SCORES = np.array([NormalDist().inv_cdf(level) for level in QUANTILES])
_Z95 = float(SCORES[-1])
_NOW = 3600.0  # seconds; the burn rate is the one expected over this horizon
_DIRECTION, _LEVEL, _RATE, _LOW_RATE, _HIGH_RATE, _CHANCE, _TIMES = range(7)


class Runways(NamedTuple):
    """A row for each feed. All is NaN for one that does not drain, or has yet to show its rate."""

    table: Floats

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.table[:, _DIRECTION])

    @property
    def level(self) -> Floats:
        """NaN for a feed that rises and has no limit."""
        return self.table[:, _LEVEL]

    @property
    def rates(self) -> Floats:
        """A second: the mean, and then the ends of its 90% interval."""
        return self.table[:, _RATE:_CHANCE]

    @property
    def slopes(self) -> Floats:
        """The mean rates, negative for feeds that fall."""
        return np.where(self.table[:, _DIRECTION] == FALLS, -1.0, 1.0) * self.table[:, _RATE]

    @property
    def chance(self) -> Floats:
        """Of reaching the level within the horizon that was asked about."""
        return self.table[:, _CHANCE]

    @property
    def times(self) -> Floats:
        """Quantiles of the seconds left."""
        return self.table[:, _TIMES:]

    def json(self, row: int, state: np.void) -> dict[str, Any]:
        """A time of None is never, or not within a century."""
        figures, top_ups = self.table[row].tolist(), state["drain"]["top_ups"]
        level, count = finite(figures[_LEVEL]), int(top_ups["count"])
        times = dict(zip(FORECAST_COLUMNS[1:], map(finite, figures[_TIMES:]), strict=True))
        levels = {"from": float(top_ups["before"]), "to": float(top_ups["after"])}
        return {
            "direction": "down" if figures[_DIRECTION] == FALLS else "up",
            "burn_rate": dict(zip(("mean", "q05", "q95"), figures[_RATE:_CHANCE], strict=True)),
            "limit": level,
            "time_to_limit": None if level is None else times,
            "top_ups": {"count": count, **levels} if count else None,
        }


def runways(
    engine: Engine,
    slots: Indexes,
    at: float,
    level: float = math.nan,
    horizon: float = 0.0,
    scores: Floats = SCORES,
) -> Runways:
    """With no level, each feed's own limit or floor. `scores` are the quantiles' normal scores."""
    table = np.full((len(slots), _TIMES + len(scores)), math.nan)
    if engine.fleet.states["drain"]["burn"]["outflows"][slots].any():
        _fill(engine.fleet.table, slots, float(at), float(level), float(horizon), scores, table)
    return Runways(table)


@entry
def _fill(
    rows: NDArray[np.uint8],
    slots: Indexes,
    at: float,
    level: float,
    horizon: float,
    scores: Floats,
    table: Floats,
) -> None:
    for place, slot in enumerate(slots):
        feed, out = feed_at(rows, slot), table[place]
        direction = draining.known_direction(feed)
        if direction == NEITHER:
            continue
        its_level = draining.limit_of(feed) if math.isnan(level) else level
        if math.isnan(its_level) and direction == FALLS:
            its_level = draining.empty_at(feed)
        runway = draining.runway(feed, at, its_level)
        rate, doubt = spending.rate_over(runway.estimate, _NOW)
        spread = math.exp(_Z95 * math.sqrt(math.log1p(doubt)))
        out[_DIRECTION], out[_LEVEL] = direction, its_level
        out[_RATE], out[_LOW_RATE], out[_HIGH_RATE] = rate, rate / spread, rate * spread
        if not math.isnan(its_level):
            out[_CHANCE] = passage.chance_by(runway, horizon)
            for column, score in enumerate(scores):
                out[_TIMES + column] = passage.time_at(runway, score)
