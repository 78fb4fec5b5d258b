"""The tracker as River estimators."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from itertools import islice, repeat
from typing import Any

from river import base
from river.time_series.base import Forecaster

from ..pipeline.readings import InputError
from ..pipeline.settings import Settings
from .locking import locked
from .times import Time, moment_of
from .tracker import Tracker

Features = dict[Hashable, Any]

_UNNAMED = "value"


class _Tracking:
    """Reads a feed's name and a time from River's features. Every other feature is ignored."""

    def __init__(
        self, time: str = "time", feed: str = "feed", settings: Settings | None = None
    ) -> None:
        self.time, self.feed, self.settings = time, feed, settings
        self.tracker = Tracker(settings)
        self._gaps: dict[str, float] = {}
        self._most_gaps = 2 * (settings or Settings()).max_feeds
        self._last_feed = _UNNAMED

    @property
    def _lock(self) -> AbstractContextManager[bool]:
        return self.tracker._lock

    def _place(self, x: Features | None, steps: int, unnamed: str) -> tuple[str, Time]:
        """With no time among the features, a step is as long as the last, and at first 1 s."""
        feed, time = str((x or {}).get(self.feed, unnamed)), (x or {}).get(self.time)
        if time is None:
            time = (self.tracker.last_time(feed) or 0.0) + steps * self._gaps.get(feed, 1.0)
        return feed, time

    @locked
    def _learn(self, x: Features | None, y: float) -> None:
        feed, time = self._place(x, 1, _UNNAMED)
        self._last_feed = feed
        before = self.tracker.last_time(feed)
        self.tracker.update(feed, y, time)
        if before is not None and (gap := (self.tracker.last_time(feed) or 0.0) - before) > 0.0:
            self._gaps[feed] = gap
            if len(self._gaps) > self._most_gaps:  # the others were evicted
                self._gaps = {n: self._gaps[n] for n in self._gaps.keys() & self.tracker.feeds}

    def _predict(self, feed: str, time: Time) -> float:
        heard = self.tracker.last_time(feed) is not None
        return self.tracker.forecast(feed, time).mean if heard else 0.0


class BeliefRegressor(_Tracking, base.Regressor):
    """Predicts a feed's reading at the time in `x`, as the mean of its belief.

    >>> model = BeliefRegressor()
    >>> for second in range(0, 6000, 60):
    ...     model.learn_one({"feed": "meter", "time": second}, second / 100)
    >>> round(model.predict_one({"feed": "meter", "time": 6000}), 1)
    60.0
    """

    def learn_one(self, x: Features, y: float) -> None:
        self._learn(x, y)

    @locked
    def predict_one(self, x: Features) -> float:
        """River asks before every row, a late one too. That is predicted as the last value."""
        feed, time = self._place(x, 1, self._last_feed)
        last = self.tracker.last_time(feed)
        return self._predict(feed, time if last is None else max(moment_of(time), last))


class BeliefForecaster(_Tracking, Forecaster):
    """Forecasts the next readings, at the times in `xs` or else one step apart.

    They are of the feed that `xs` names, or else of the one that it last learned from.

    >>> model = BeliefForecaster()
    >>> for y in [1, 5, 9] * 40:
    ...     model.learn_one(y)
    >>> round(model.forecast(1)[0])
    1
    """

    def learn_one(self, y: float, x: Features | None = None) -> None:
        self._learn(x, y)

    @locked
    def forecast(self, horizon: int, xs: Sequence[Features | None] | None = None) -> list[float]:
        if xs and len(xs) < horizon:
            raise InputError(f"xs has {len(xs)} entries. Give one for each of {horizon} steps.")
        steps = enumerate(islice(xs or repeat(None), horizon), 1)
        return [self._predict(*self._place(x, step, self._last_feed)) for step, x in steps]
