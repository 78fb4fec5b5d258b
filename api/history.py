"""A whole DataFrame in, and DataFrames out, in one call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from ..connectors.parsing import Rules
from ..pipeline.engine.backtest import OUTLOOKS, Backtest, HorizonScore
from ..pipeline.readings import EARLIEST_TIME, InputError
from ..pipeline.settings import Settings
from . import frames
from .advice import Advice
from .inputs import Location, Readings, read_all, settings_of
from .past import Past
from .times import Duration, Time, duration_of, durations_of
from .tracker import Tracker


@dataclass(frozen=True)
class Replay:
    forecasts: pd.DataFrame  # each accepted reading, beside the forecast made before it
    scores: pd.DataFrame  # a row for each feed
    overall: pd.Series
    beliefs: pd.DataFrame  # the regular grid, if `every` was given
    alerts: pd.DataFrame  # each time that one was raised
    counts: dict[str, int]
    tracker: Tracker  # as the history left it, ready for live readings, and questions on any time
    outlooks: pd.DataFrame  # those of the backtest, if `horizon` was given
    backtest: pd.DataFrame  # their scores, with a row for each horizon

    def advise(self, at: Time | None = None, *, top: int | None = None) -> Advice:
        """As `Tracker.advise`, but by default at the history's last reading."""
        with self.tracker._lock:
            last = max(self.tracker._view.latest_time, EARLIEST_TIME)
            return self.tracker.advise(last if at is None else at, top=top)


def replay(
    frame: Readings,
    *,
    time: str | None = None,
    feed: str | None = None,
    value: str | None = None,
    rules: Rules | None = None,
    every: Duration | None = None,
    outlook: bool = False,
    horizon: Duration | Sequence[Duration] | None = None,
    settings: Settings | Location | None = None,
    challengers: Mapping[str, Any] | None = None,
) -> Replay:
    """Play a long or wide table, or one series, through a new tracker in time order.

    It is a frame of pandas, Polars, Arrow or DuckDB, or the paths or URLs of files. The results
    are pandas frames, whose times are in the same form as the table's.

    `every` is the step of the grid, which holds beliefs, or with `outlook` outlooks. `horizon`,
    such as "1d,1w", asks for a backtest.

    >>> frame = pd.DataFrame({"time": [0, 60, 120], "feed": "t", "value": [20.0, 20.5, None]})
    >>> replay(frame).counts
    {'accepted': 2, 'missing': 1}
    """
    if outlook and every is None:
        raise InputError('outlook is for the grid. Give its step too, as in every="1h".')
    step = None if every is None else duration_of(every)
    new_tracker = partial(Tracker, settings_of(settings), challengers=dict(challengers or {}))
    tracker = new_tracker()
    batch, style = read_all(frame, time, feed, value, rules)
    outlooks, backtest = list[pa.Table](), None
    if horizon is not None:
        backtest = Backtest(tracker._engine, durations_of(horizon), step, outlooks.append)
    forecasts, beliefs, alerts = tracker._play(
        batch, style, step, whole=True, outlook=outlook, backtest=backtest
    )
    scores = pd.DataFrame(backtest.scores() if backtest else [], columns=HorizonScore._fields)
    tracker._past = Past(batch, new_tracker)
    return Replay(
        forecasts,
        tracker.scores(),
        tracker.overall(),
        beliefs,
        alerts,
        tracker.counts,
        tracker,
        frames.joined(outlooks, OUTLOOKS, style.finer),
        scores.set_index("horizon"),
    )
