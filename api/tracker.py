"""The incremental object: give it readings as they come, and ask it about any time."""

from __future__ import annotations

import math
import numbers
import time as clock
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..connectors.frames import frame_batch
from ..connectors.mapping import Columns, Mapper, Rules, to_column
from ..pipeline.challengers import Challenger
from ..pipeline.decisions.advice import USUAL_SPACING, Advisor
from ..pipeline.engine import Beliefs, Engine
from ..pipeline.health.findings import Finding
from ..pipeline.playback import BELIEFS, FORECASTS, play
from ..pipeline.readings import EARLIEST_TIME, LATEST_TIME, Batch, InputError, Outcome
from ..pipeline.settings import Settings
from ..pipeline.single import Single
from ..pipeline.view import View
from . import frames
from .advice import Advice, PollPlan

Time = float | datetime | np.datetime64 | str

# Made once, since a single reading takes only microseconds.
_NUMBERS, _REALS, _NUMPY_SCALARS = (float, int), (float, int, numbers.Real), (np.number, np.bool_)
_LABELS = [outcome.label for outcome in Outcome]


class Belief(NamedTuple):
    """A distribution's mean and quantiles. For an on/off feed, the mean is P(on)."""

    mean: float
    q05: float
    q10: float
    q25: float
    q50: float
    q75: float
    q90: float
    q95: float


class Update(NamedTuple):
    outcome: str  # "accepted", or the reason for the drop
    forecast: Belief | None  # made before the reading was seen; None for a first or dropped one
    alerts: list[Finding]  # raised by the reading, or in the silence before it


class Tracker:
    """Beliefs about any number of feeds. Use it from one thread at a time.

    A time is Unix seconds, a datetime or ISO text. One with no zone is UTC, and None is now.

    >>> tracker = Tracker()
    >>> for day, balance in enumerate([5.0, 4.6, 4.1, 3.7, 3.1, 2.7, 2.2, 1.8]):
    ...     _ = tracker.update("wallet", balance, time=day * 86400)
    >>> tracker.probability_below("wallet", 0.5, at=8 * 86400) < 0.1
    True
    >>> tracker.update("wallet", 1.8, time=7 * 86400).outcome
    'duplicate'
    """

    def __init__(
        self, settings: Settings | None = None, *, challengers: Mapping[str, Any] | None = None
    ) -> None:
        self._engine = Engine(settings)
        self._engine.challengers += [Challenger(*entry) for entry in (challengers or {}).items()]
        self._view, self._advisor = View(self._engine), Advisor(self._engine)
        self._single = Single(self._engine)

    def update(self, feed: str, value: Any, time: Time | None = None) -> Update:
        """Forecast one reading, score the forecast, and then learn from the reading."""
        name, seconds = str(feed), _seconds(time)
        if isinstance(value, _NUMPY_SCALARS):
            value = value.item()
        if isinstance(value, _NUMBERS) and abs(value) < 1e300:
            read = value, isinstance(value, bool), 0
        else:
            read = _read_text(value) if isinstance(value, str) else _read_cell(value)
        outcome, forecast, alerts = self._single.take(name, seconds, *read)
        made = None if math.isnan(forecast[0]) else Belief._make(forecast)
        return Update(_LABELS[outcome], made, alerts)

    def update_many(
        self,
        frame: pd.DataFrame | pd.Series,
        *,
        time: str | None = None,
        feed: str | None = None,
        value: str | None = None,
        rules: Rules | None = None,
    ) -> pd.DataFrame:
        """Take a frame's readings in time order, and return the accepted ones' forecasts.

        Columns that are not named are recognised as they are in a file.
        """
        batch, _ = frame_batch(frame, time=time, feed=feed, value=value, rules=rules)
        return self._play(batch, None, whole=False)[0]

    def _play(
        self, batch: Batch, every: float | None, *, whole: bool
    ) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The forecasts, the grid and the alerts."""
        forecasts: list[pa.Table] = []
        grid: list[pa.Table] = []
        played = play(
            self._engine,
            [batch],
            forecasts=forecasts.append,
            beliefs=grid.append,
            every=every,
            watch_to_end=whole,
        )
        return (
            frames.joined(forecasts, FORECASTS),
            frames.joined(grid, BELIEFS),
            frames.alert_frame(played.alerts),
        )

    def belief(self, feed: str, at: Time | None = None) -> Belief:
        """The value at this time, given silence since the last reading."""
        return Belief._make(self._single.look(self._slot(feed), _moment(at), reading_arrives=False))

    def forecast(self, feed: str, at: Time | None = None) -> Belief:
        """The value at this time, given that a reading arrives then."""
        return Belief._make(self._single.look(self._slot(feed), _moment(at), reading_arrives=True))

    def quantile(self, feed: str, level: float, at: Time | None = None) -> float:
        if not 0.0 < level < 1.0:
            raise InputError(f"A quantile's level lies between 0 and 1, and {level} does not.")
        return float(self._look(feed, at, levels=[level]).quantiles[0, 0, 0])

    def probability_below(self, feed: str, threshold: float, at: Time | None = None) -> float:
        return float(self._look(feed, at, threshold=threshold).below[0, 0])

    def probability_above(self, feed: str, threshold: float, at: Time | None = None) -> float:
        return float(self._look(feed, at, threshold=threshold).above[0, 0])

    def describe(self, feed: str, at: Time | None = None) -> dict[str, Any]:
        """All that is known of a feed, as `GET /feeds/NAME` gives it."""
        return next(self._view.describe(_moment(at), [self._slot(feed)]))[1]

    def watch(self, now: Time | None = None) -> list[Finding]:
        """Raise the alerts that have fallen due in silence. Call it as time passes."""
        return self._engine.watch(_moment(now))

    def alerts(self, at: Time | None = None) -> pd.DataFrame:
        """The alerts that have been raised and not cleared, in words as of this time."""
        return frames.alert_frame(self._view.alerts(_moment(at)))

    def roles(self, at: Time | None = None) -> dict[str, dict[str, Any]]:
        """Each declared role's z, and its scores against its reference."""
        return self._view.roles(_moment(at))

    def advise(self, at: Time | None = None, *, top: int | None = None) -> Advice:
        """Which feeds to poll, and whether to act, wait or consult. `top` shortens each list."""
        if top is not None and not (isinstance(top, numbers.Integral) and top > 0):
            raise InputError(f"top is a number of rows, and {top!r} is not.")
        return Advice.of(self._advisor.advise(_moment(at), top or len(self._view.names)))

    def plan_polls(
        self, deadline: Time, at: Time | None = None, *, spacing: float = USUAL_SPACING
    ) -> PollPlan:
        """The order of polls, `spacing` seconds apart, that leaves least error at the deadline."""
        return PollPlan.of(self._advisor.before(_moment(deadline), _moment(at), spacing))

    def last_time(self, feed: str) -> float | None:
        """When the feed was last heard, in Unix seconds."""
        return self._single.last_time(str(feed))

    @property
    def feeds(self) -> Sequence[str]:
        return tuple(frames.feed_index(self._view))

    @property
    def counts(self) -> dict[str, int]:
        """Readings accepted, and dropped for each reason."""
        return {"accepted": self._view.ledger.accepted, **self._view.ledger.dropped}

    @property
    def evictions(self) -> dict[str, float]:
        """Feeds that the budget pushed out for each reason, their returns, and what those cost."""
        counts = self._view.evictions
        return {**counts.evictions, "returns": counts.returns, "loss": counts.loss}

    def beliefs(self, at: Time | None = None) -> pd.DataFrame:
        return frames.belief_frame(self._view, _moment(at))

    def explanations(self) -> pd.DataFrame:
        return frames.explanation_frame(self._view)

    def scores(self) -> pd.DataFrame:
        return frames.score_frame(
            self._view.scores(self._view.feed_slots), frames.feed_index(self._view)
        )

    def overall(self) -> pd.Series:
        return frames.score_frame(self._view.overall(), pd.Index(["overall"])).iloc[0]

    def calibration(self) -> tuple[pd.Series, pd.DataFrame]:
        """Over all feeds: the PIT histogram, and coverage by the length of the gap."""
        return frames.calibration_frames(self._view.overall())

    def challengers(self) -> pd.DataFrame:
        """Each challenger's ratios to persistence, beside the belief's on the same readings."""
        return pd.DataFrame.from_dict(self._view.standings(), orient="index")

    def _slot(self, feed: str) -> int:
        feed = str(feed)
        slot = self._engine.fleet.slots.get(feed)
        if slot is None or feed in self._engine.roles.declared:
            evicted = " It may have been evicted." if self._view.evictions.evicted else ""
            raise KeyError(f'No feed is named "{feed}".{evicted}')
        return slot

    def _look(self, feed: str, at: Time | None, **question: Any) -> Beliefs:
        if math.isnan(question.get("threshold", 0.0)):
            raise InputError("A threshold must be a number, not NaN.")
        return self._engine.beliefs(_moment(at), [self._slot(feed)], **question)


def _seconds(time: Time | None) -> float:
    if time is None:
        return clock.time()
    if isinstance(time, _REALS):
        return float(time)
    try:
        stamp = pd.Timestamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
        return (stamp if stamp.tzinfo else stamp.tz_localize(UTC)).timestamp()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{time!r} is no time. Give Unix seconds, a datetime or ISO text."
        ) from error


def _moment(time: Time | None) -> float:
    """The time of a question. A reading with such a fault is counted instead."""
    seconds = _seconds(time)
    if not EARLIEST_TIME <= seconds <= LATEST_TIME:
        raise InputError(f"{time!r} is no time from the year 1600 to 2999, in Unix seconds.")
    return seconds


def _read_cell(value: Any) -> tuple[float, bool, int]:
    """The number, whether it was a word, and the Outcome."""
    cells = {"time": to_column([0]), "value": to_column([value])}
    read = Mapper(Columns(time=("time",), value=("value",))).read(cells)
    return read.values.item(), read.worded.item(), read.outcomes.item()


_read_text = lru_cache(1024)(_read_cell)  # words such as "ON" come again and again
