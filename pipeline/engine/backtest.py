"""A rolling-origin backtest: outlooks at fixed horizons, each scored when its time comes.

The baseline is persistence at the same horizon: the last value, plus the quantiles of the feed's
latest changes over that long. An on/off feed is scored by the squared error of P(on).
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...scoring.distribution import QUANTILES
from ...scoring.scores import finite, ratio
from ..fleet.table import Fleet, Indexes
from ..readings import EARLIEST_TIME, LATEST_TIME, Batch, InputError, picked
from ..recurrence.arguments import FORECAST_COLUMNS
from .core import Engine

Floats = NDArray[np.float64]

MOST_HORIZONS = 16
CHANGES_KEPT, FEWEST_CHANGES = 64, 8  # for persistence
LARGEST_RATIO = 4.0  # either way, that one feed counts for in the mean over feeds
_ROWS_AT_ONCE = 100_000
_LEVELS, _ROUNDINGS = np.array(QUANTILES), (np.floor, np.ceil)

_NUMBERS = ("horizon", "last", "value", *FORECAST_COLUMNS)
OUTLOOKS = pa.schema(
    [("time", pa.float64()), ("feed", pa.string()), *((name, pa.float64()) for name in _NUMBERS)]
)
_RECORD = np.dtype(
    [
        ("changes", np.float64, CHANGES_KEPT),  # a ring; the first `scored` are in use
        *((name, np.int64) for name in ("scored", "covered")),
        *((name, np.float64) for name in ("model", "persistence")),
    ]
)


class HorizonScore(NamedTuple):
    horizon: float
    feeds: int  # that have a loss ratio
    scored: int
    coverage: float | None  # of the 90% interval
    loss_ratio: float | None  # to persistence: the geometric mean over feeds


class _Made(NamedTuple):
    """The outlooks made at one origin, for one horizon."""

    origin: float
    names: list[str]
    last: Floats
    outlooks: Floats  # FORECAST_COLUMNS
    persistence: Floats  # the same; NaN while too few changes are known


class Backtest:
    """At each multiple of `step`, it asks about the feeds that were heard since the one before."""

    def __init__(
        self,
        engine: Engine,
        horizons: Sequence[float],
        step: float | None = None,
        sink: Callable[[pa.Table], object] | None = None,
    ) -> None:
        lengths = sorted(set(map(float, horizons)))
        if not 0 < len(lengths) <= MOST_HORIZONS or not 1.0 <= lengths[0] <= lengths[-1] <= 1e10:
            raise InputError(
                f"a backtest takes from 1 to {MOST_HORIZONS} horizons of a second to 300 years."
            )
        self._engine, self._step, self._sink = engine, step or lengths[0], sink
        self._horizons = [_Horizon(engine.fleet, length) for length in lengths]
        self._origin = math.inf  # the next; infinite until there is a reading to make one for
        self._rows: list[tuple[list[str], Floats]] = []
        self._waiting_rows = 0

    def paused(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The same rows, cut wherever the backtest must look. Ingest each part before the next."""
        end = -math.inf
        for batch in batches:
            timed = (batch.times >= EARLIEST_TIME) & (batch.times <= LATEST_TIME)
            clock, done = np.maximum.accumulate(np.where(timed, batch.times, end)), 0
            while done < len(batch):
                time = float(clock[done])
                self._look_before(time)
                if self._origin == math.inf and time > -math.inf:
                    self._origin = max(math.ceil(time / self._step) * self._step, time)
                stop = self._next_look() if time > -math.inf else time
                cut = int(np.searchsorted(clock, stop, side="right"))
                yield batch[done:cut]
                done, end = cut, float(clock[cut - 1])
        self._look_before(math.nextafter(end, math.inf))
        self._flush()

    def scores(self) -> list[HorizonScore]:
        return [horizon.summary() for horizon in self._horizons]

    def _next_look(self) -> float:
        return min(self._origin, *(horizon.due for horizon in self._horizons))

    def _look_before(self, until: float) -> None:
        while (time := self._next_look()) < until:
            for horizon in self._horizons:
                if horizon.due == time:
                    self._score(horizon, time)
            if self._origin == time:
                self._make(time)
                self._origin = math.inf

    def _make(self, origin: float) -> None:
        fleet = self._engine.fleet
        states, lengths = fleet.states, np.array([horizon.length for horizon in self._horizons])
        heard = (states["cadence"]["last_time"] > origin - self._step) & (states["readings"] > 1)
        slots = np.flatnonzero(heard)
        looks = self._engine.beliefs(origin + lengths, slots, outlook=True).looks
        names, last = picked(fleet.names, slots), states["last_value"][slots]
        for place, horizon in enumerate(self._horizons):
            ours = looks[:, place, : len(FORECAST_COLUMNS)]
            horizon.made.append(_Made(origin, names, last, ours, horizon.persistence(slots, last)))

    def _score(self, horizon: _Horizon, time: float) -> None:
        """The value is known while a reading that came after the origin is held."""
        made, fleet = horizon.made.popleft(), self._engine.fleet
        slots = fleet.find(made.names)
        present = np.flatnonzero(slots >= 0)
        # Only the age and the hold are wanted, and the cheapest question has them too.
        now = self._engine.beliefs(time, slots[present], reading_arrives=True, neighbours="ignored")
        values = np.full(len(slots), math.nan)
        fresh = (now.age < horizon.length) & ~np.isnan(now.held)
        rows = present[(fresh | now.on_change)[:, 0]]
        values[rows] = fleet.states["last_value"][slots[rows]]
        on_off = fleet.states["known_on_off"][slots[rows]]
        horizon.score(slots[rows], made, rows, values[rows], on_off)
        if self._sink:
            stamps = np.full((len(slots), 2), (made.origin, horizon.length))
            self._rows.append((made.names, np.c_[stamps, made.last, values, made.outlooks]))
            self._waiting_rows += len(slots)
            if self._waiting_rows >= _ROWS_AT_ONCE:
                self._flush()

    def _flush(self) -> None:
        if self._sink and self._waiting_rows:
            names = pa.array([name for some, _ in self._rows for name in some], pa.string())
            numbers = np.concatenate([some for _, some in self._rows]).T
            time, *others = (pa.array(column, from_pandas=True) for column in numbers)
            self._sink(pa.table([time, names, *others], schema=OUTLOOKS))
        self._rows, self._waiting_rows = [], 0


class _Horizon:
    def __init__(self, fleet: Fleet, length: float) -> None:
        self.length, self.made = length, deque[_Made]()
        self._records = fleet.column(_RECORD)

    @property
    def due(self) -> float:
        return self.made[0].origin + self.length if self.made else math.inf

    def persistence(self, slots: Indexes, last: Floats) -> Floats:
        """In the place of the mean stands an on/off feed's P(on)."""
        records = self._records.values[slots]
        kept = np.minimum(records["scored"], CHANGES_KEPT)[:, None]
        changes = np.sort(np.where(np.arange(CHANGES_KEPT) < kept, records["changes"], np.nan))
        ranks = np.maximum(kept - 1, 0) * _LEVELS
        low, high = (np.take_along_axis(changes, f(ranks).astype(int), 1) for f in _ROUNDINGS)
        flips = np.count_nonzero(records["changes"], axis=1) / np.maximum(kept[:, 0], 1)
        forecast = np.c_[abs(last - flips), last[:, None] + low + ranks % 1 * (high - low)]
        return np.where(kept >= FEWEST_CHANGES, forecast, np.nan)

    def score(
        self, slots: Indexes, made: _Made, rows: Indexes, values: Floats, on_off: NDArray[np.bool_]
    ) -> None:
        records, ours = self._records.values, made.outlooks[rows]
        records["changes"][slots, records["scored"][slots] % CHANGES_KEPT] = (
            values - made.last[rows]
        )
        records["scored"][slots] += 1
        records["covered"][slots] += (ours[:, 1] <= values) & (values <= ours[:, -1])
        forecasts = np.stack([ours, made.persistence[rows]])
        over = forecasts[..., 1:] - values[:, None]
        pinball = (over * ((over > 0) - _LEVELS)).mean(axis=-1)
        losses = np.where(on_off, (forecasts[..., 0] - values) ** 2, pinball)
        losses[:, np.isnan(losses[1])] = 0.0
        records["model"][slots] += losses[0]
        records["persistence"][slots] += losses[1]

    def summary(self) -> HorizonScore:
        records = self._records.values
        ratios, scored = ratio(records["model"], records["persistence"]), records["scored"].sum()
        logs = np.log(ratios[np.isfinite(ratios)].clip(1 / LARGEST_RATIO, LARGEST_RATIO))
        coverage, mean = ratio(records["covered"].sum(), scored), ratio(logs.sum(), len(logs))
        return HorizonScore(
            self.length, len(logs), int(scored), finite(float(coverage)), finite(math.exp(mean))
        )
