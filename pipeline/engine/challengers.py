"""River models entered as challengers, and scored on the same readings as the belief."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...scoring.scores import finite, ratio
from ..beliefs.clock import DAY
from ..readings import LARGEST_VALUE, Batch, InputError
from ..settings import ChallengerSettings, matches

MOST_FEEDS = 10_000  # for each challenger; River models are Python objects of any size
CHALLENGER, MODEL, PERSISTENCE = range(3)


@dataclass(slots=True)
class ChallengerScore:
    """One challenger on one feed."""

    model: Any
    last_time: float
    last_value: float
    last_change: float = 0.0
    scored: int = 0
    failures: int = 0  # times that it raised or gave no number, and persistence stood in
    absolute: list[float] = field(default_factory=lambda: [0.0] * 3)  # by forecaster
    squared: list[float] = field(default_factory=lambda: [0.0] * 3)


class Challenger:
    """A River forecaster or regressor, cloned for each feed that matches a pattern."""

    def __init__(self, name: str, model: Any, pattern: str = "*") -> None:
        from river.base import Regressor
        from river.base.estimator import unwrap_estimator
        from river.compose import Pipeline
        from river.time_series.base import Forecaster

        kind = unwrap_estimator(model) if hasattr(model, "clone") else model
        if not isinstance(kind, Forecaster | Regressor):
            raise InputError(f'Challenger "{name}" is no River forecaster or regressor.')
        self.name, self._model, self._pattern = name, model, pattern
        self._forecasts = isinstance(kind, Forecaster)
        self._takes_features = not self._forecasts or isinstance(model, Pipeline)
        self.scores: dict[str, ChallengerScore] = {}

    def take(self, batch: Batch, rows: NDArray[np.intp], forecasts: NDArray[np.float64]) -> None:
        """`rows` are the accepted ones, and `forecasts` the belief's for every row."""
        entered = [
            feed
            for feed in map(int, np.unique(batch.feeds[rows]))
            if matches(self._pattern, batch.names[feed])
        ]
        rows = rows[np.isin(batch.feeds[rows], entered)]
        columns = (batch.feeds, batch.times, batch.values, forecasts[:, 0], forecasts[:, 4])
        for feed, time, value, mean, median in zip(
            *(c[rows].tolist() for c in columns), strict=True
        ):
            name = batch.names[int(feed)]
            if score := self.scores.get(name):
                self._score(score, time, value, mean, median)
            elif len(self.scores) < MOST_FEEDS:
                score = self.scores[name] = ChallengerScore(self._model.clone(), time, value)
                self._forecast_then_learn(score, time, value)

    def _score(
        self, score: ChallengerScore, time: float, value: float, mean: float, median: float
    ) -> None:
        theirs, last = self._forecast_then_learn(score, time, value), score.last_value
        if math.isnan(mean):  # the belief was evicted
            mean = median = last
        if not abs(theirs) <= LARGEST_VALUE:
            theirs, score.failures = last, score.failures + 1
        for side, (middle, average) in enumerate([(theirs, theirs), (median, mean), (last, last)]):
            score.absolute[side] += abs(value - middle)
            score.squared[side] += (value - average) ** 2
        score.scored += 1
        score.last_time, score.last_value, score.last_change = time, value, value - last

    def _forecast_then_learn(self, score: ChallengerScore, time: float, value: float) -> float:
        forecast, angle = math.nan, math.tau * time / DAY
        x = {"last": score.last_value, "change": score.last_change, "gap": time - score.last_time}
        x |= {"day_sin": math.sin(angle), "day_cos": math.cos(angle)}
        given = x if self._takes_features else None
        # Some models raise until they have seen enough, and none may stop the pipeline.
        with suppress(Exception):
            model = score.model
            forecast = float(
                model.forecast(1, given and [given])[0] if self._forecasts else model.predict_one(x)
            )
        with suppress(Exception):
            score.model.learn_one(x=given, y=value)
        return forecast

    def summary(self, feed: str | None = None) -> dict[str, Any]:
        """Ratios to persistence, beside the belief's. Feeds are averaged geometrically."""
        scores = [self.scores[feed]] if feed is not None else list(self.scores.values())
        scored = np.array([score.scored for score in scores])

        def against_persistence(loss: str, side: int) -> float:
            sums = np.array([getattr(score, loss) for score in scores]).reshape(-1, 3)
            ratios = ratio(sums[:, side], sums[:, PERSISTENCE])
            known = np.isfinite(ratios)
            logs = np.log(np.maximum(ratios[known], 1e-9)) @ scored[known]
            return float(np.exp(ratio(logs, scored[known].sum())))

        return {
            "feeds": len(scores),
            "scored": int(scored.sum()),
            "failures": sum(score.failures for score in scores),
            "mae_ratio": finite(against_persistence("absolute", CHALLENGER)),
            "rmse_ratio": finite(against_persistence("squared", CHALLENGER) ** 0.5),
            "model_mae_ratio": finite(against_persistence("absolute", MODEL)),
            "model_rmse_ratio": finite(against_persistence("squared", MODEL) ** 0.5),
        }


def from_settings(entries: Mapping[str, ChallengerSettings]) -> Iterator[Challenger]:
    for name, entry in entries.items():
        steps = [_build(name, step, {}) for step in entry.before]
        model = _build(name, entry.model, entry.parameters)
        for step in reversed(steps):
            if not hasattr(step, "transform_one"):
                raise InputError(f'Challenger "{name}": {step} is no transformer.')
            model = step | model
        yield Challenger(name, model, entry.feeds)


def _build(challenger: str, path: str, parameters: Mapping[str, Any]) -> Any:
    """Only River's own estimators can be named, so a settings file cannot run other code."""
    from river.base import Estimator

    module, _, name = path.removeprefix("river.").rpartition(".")
    kind = None
    if module.isidentifier() and not module.startswith("_"):
        with suppress(ImportError):
            kind = getattr(importlib.import_module(f"river.{module}"), name, None)
    if not (isinstance(kind, type) and issubclass(kind, Estimator)):
        raise InputError(
            f'Challenger "{challenger}": River has no estimator "{path}". '
            'Name one such as "time_series.HoltWinters".'
        )
    try:
        return kind(**parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f'Challenger "{challenger}": {error}.') from error
