"""The incremental object: give it readings as they come, and ask it about any time."""

from __future__ import annotations

import copy
import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from threading import RLock
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from ..connectors.parsing import Columns, Mapper, Rules, to_column
from ..connectors.parsing.time_styles import TimeStyle
from ..pipeline.alerts.findings import Finding
from ..pipeline.beliefs.question import BELIEF, FORECAST, OUTLOOK
from ..pipeline.decisions.advice import USUAL_SPACING, Advisor
from ..pipeline.engine.backtest import Backtest
from ..pipeline.engine.challengers import Challenger
from ..pipeline.engine.core import Engine
from ..pipeline.engine.playback import BELIEFS, FORECASTS, play
from ..pipeline.engine.single import Single
from ..pipeline.readings import Batch, InputError, Outcome
from ..pipeline.recurrence.arguments import FORECAST_COLUMNS
from ..pipeline.recurrence.calls import Beliefs
from ..pipeline.settings import Settings
from ..pipeline.views.reaching import chance_of_reaching
from ..pipeline.views.view import View
from ..pipeline.wording import moment, spoken
from . import frames
from .advice import Advice, PollPlan
from .answers import Belief, TimeToReach, Update
from .inputs import Location, Readings, read_all, settings_of
from .locking import locked
from .past import Past
from .times import MANY, Duration, Time, Times, duration_of, is_relative, moment_of, seconds_of

# Made once, since a single reading takes only microseconds.
_NUMBERS, _NUMPY_SCALARS = (float, int), (np.number, np.bool_)
_LABELS = [outcome.label for outcome in Outcome]


class Tracker:
    """Beliefs about any number of feeds. Threads may share it, and their calls take turns.

    A time is Unix seconds, a datetime or ISO text. One with no zone is UTC, and None is now.
    A question's time may also be "+1d" or a timedelta. That counts from the latest reading, or from
    now once the tracker has been given a reading with no time.
    It keeps no readings, so a question about a time before the last one is an InputError, unless
    the tracker comes from `replay`.

    >>> tracker = Tracker()
    >>> for day, balance in enumerate([5.0, 4.6, 4.1, 3.7, 3.1, 2.7, 2.2, 1.8]):
    ...     _ = tracker.update("wallet", balance, time=day * 86400)
    >>> tracker.probability_below("wallet", 0.5, at=8 * 86400) < 0.1
    True
    >>> tracker.update("wallet", 1.8, time=7 * 86400).outcome
    'duplicate'
    """

    def __init__(
        self,
        settings: Settings | Location | None = None,
        *,
        challengers: Mapping[str, Any] | None = None,
    ) -> None:
        self._engine = Engine(settings_of(settings))
        self._engine.challengers += [Challenger(*entry) for entry in (challengers or {}).items()]
        self._view, self._advisor = View(self._engine), Advisor(self._engine)
        self._single, self._lock = Single(self._engine), RLock()
        self._past: Past | None = None
        self._live = False
        self._last_alert = -math.inf  # the time of the latest one raised in a silence

    @locked
    def __getstate__(self) -> dict[str, Any]:
        """Copied here, so that no other thread changes it while it is being read."""
        return copy.deepcopy({name: it for name, it in vars(self).items() if name != "_lock"})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())

    def update(self, feed: str, value: Any, time: Time | None = None) -> Update:
        """Forecast one reading, score the forecast, and then learn from the reading."""
        if isinstance(value, _NUMPY_SCALARS):
            value = value.item()
        if isinstance(value, _NUMBERS) and abs(value) < 1e300:
            read = value, isinstance(value, bool), 0
        else:
            read = _read_text(value) if isinstance(value, str) else _read_cell(value)
        with self._lock:
            seconds = seconds_of(time)  # "now" is read in turn, or the reading could come late
            self._live = self._live or time is None
            outcome, forecast, alerts = self._single.take(str(feed), seconds, *read)
            alerts = alerts and self._engine.causes.explain(alerts)
            if self._past and not outcome:
                self._past.known_until = min(self._past.known_until, seconds)
        made = None if math.isnan(forecast[0]) else Belief._make(forecast)
        return Update(_LABELS[outcome], made, alerts)

    def update_many(
        self,
        frame: Readings,
        *,
        time: str | None = None,
        feed: str | None = None,
        value: str | None = None,
        rules: Rules | None = None,
    ) -> pd.DataFrame:
        """Take a frame's readings in time order, and return the accepted ones' forecasts.

        Columns that are not named are recognised as they are in a file.
        """
        return self._play(*read_all(frame, time, feed, value, rules), None, whole=False)[0]

    @locked
    def _play(
        self,
        batch: Batch,
        style: TimeStyle,
        every: float | None,
        *,
        whole: bool,
        outlook: bool = False,
        backtest: Backtest | None = None,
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
            outlook=outlook,
            backtest=backtest,
            watch_to_end=whole,
        )
        if self._past:
            firsts = [table["time"][0].as_py() for table in forecasts if len(table)]
            self._past.known_until = min([self._past.known_until, *firsts])
        self._note_alerts(played.alerts if whole else [])
        return (
            frames.joined(forecasts, FORECASTS, style),
            frames.joined(grid, BELIEFS, style.finer),
            style.finer.restyled(frames.told_alerts(played.alerts)).to_pandas(),
        )

    @overload
    def belief(self, feed: str, at: Time | None = None) -> Belief: ...
    @overload
    def belief(self, feed: str, at: Times) -> pd.DataFrame: ...
    def belief(self, feed: str, at: Time | Times | None = None) -> Belief | pd.DataFrame:
        """The value then, given silence since the last reading. Several times give a row each."""
        return self._answer(feed, at, BELIEF)

    @overload
    def forecast(self, feed: str, at: Time | None = None) -> Belief: ...
    @overload
    def forecast(self, feed: str, at: Times) -> pd.DataFrame: ...
    def forecast(self, feed: str, at: Time | Times | None = None) -> Belief | pd.DataFrame:
        """The value then, given that the next reading arrives then."""
        return self._answer(feed, at, FORECAST)

    @overload
    def outlook(self, feed: str, at: Time | None = None) -> Belief: ...
    @overload
    def outlook(self, feed: str, at: Times) -> pd.DataFrame: ...
    def outlook(self, feed: str, at: Time | Times | None = None) -> Belief | pd.DataFrame:
        """The value then, whatever readings come in between."""
        return self._answer(feed, at, OUTLOOK)

    @locked
    def time_to_reach(self, feed: str, level: float, at: Time | None = None) -> TimeToReach:
        """How long from this time until the feed first reaches the level, if nobody tops it up."""
        then, slot, time = self._feed_as_of(feed, at)
        return TimeToReach._make(then._view.time_to_reach(slot, _level(level), time))

    @locked
    def probability_of_reaching(
        self, feed: str, level: float, by: Time, at: Time | None = None
    ) -> float:
        """That the feed will have reached the level `by` then, as known `at` a time."""
        then, slot, time = self._feed_as_of(feed, at)
        if (horizon := self._moment(by, time) - time) < 0:
            raise InputError(f"`by` is {spoken(-horizon)} before `at`, which is {moment(time)}.")
        return chance_of_reaching(then._engine, slot, _level(level), time, horizon)

    def quantile(self, feed: str, level: float, at: Time | None = None) -> float:
        if not (isinstance(level, numbers.Real) and 0.0 < level < 1.0):
            raise InputError(f"A quantile's level lies between 0 and 1, and {level!r} does not.")
        return float(self._look(feed, at, levels=[level]).quantiles[0, 0, 0])

    def probability_below(self, feed: str, threshold: float, at: Time | None = None) -> float:
        return float(self._look(feed, at, threshold=_threshold(threshold)).below[0, 0])

    def probability_above(self, feed: str, threshold: float, at: Time | None = None) -> float:
        return float(self._look(feed, at, threshold=_threshold(threshold)).above[0, 0])

    @locked
    def describe(self, feed: str, at: Time | None = None) -> dict[str, Any]:
        """All that is known of a feed, as `GET /feeds/NAME` gives it."""
        then, slot, time = self._feed_as_of(feed, at)
        if (
            then is self
            and self._view.alert_bits[slot]
            and time < self._last_alert
            and at is not None
        ):
            then = self._earlier(time, self._last_alert, "an alert was raised")
        return next(then._view.describe(time, [then._slot(feed)]))[1]

    @locked
    def watch(self, now: Time | None = None) -> list[Finding]:
        """Raise the alerts that have fallen due in silence. Call it as time passes."""
        raised = self._engine.causes.explain(self._engine.watch(self._moment(now)))
        self._note_alerts(raised)
        return raised

    @locked
    def alerts(self, at: Time | None = None) -> pd.DataFrame:
        """The alerts that have been raised and not cleared, in words as of this time."""
        then, time = self._as_of(at, with_alerts=True)
        return frames.alert_frame(then._view.alerts(time))

    @locked
    def roles(self, at: Time | None = None) -> dict[str, dict[str, Any]]:
        """Each declared role's z, and its scores against its reference."""
        then, time = self._as_of(at, with_alerts=True)
        return then._view.roles(time)

    @locked
    def advise(self, at: Time | None = None, *, top: int | None = None) -> Advice:
        """Which feeds to poll, and whether to act, wait or consult. `top` shortens each list."""
        if top is not None and not (isinstance(top, numbers.Integral) and top > 0):
            raise InputError(f"top is a number of rows, and {top!r} is not.")
        then, time = self._as_of(at)
        return Advice.of(then._advisor.advise(time, top or len(then._view.names)))

    @locked
    def plan_polls(
        self, deadline: Time, at: Time | None = None, *, spacing: Duration = USUAL_SPACING
    ) -> PollPlan:
        """The order of polls, `spacing` apart, that leaves least error at the deadline."""
        then, time = self._as_of(at)
        due = self._moment(deadline, time)
        return PollPlan.of(then._advisor.before(due, time, duration_of(spacing)))

    @locked
    def last_time(self, feed: str) -> float | None:
        """When the feed was last heard, in Unix seconds."""
        return self._single.last_time(str(feed))

    @property
    @locked
    def feeds(self) -> Sequence[str]:
        return tuple(frames.feed_index(self._view))

    @property
    @locked
    def counts(self) -> dict[str, int]:
        """Readings accepted, and dropped for each reason."""
        return {"accepted": self._view.counts.accepted, **self._view.counts.dropped}

    @property
    @locked
    def evictions(self) -> dict[str, float]:
        """Feeds that the budget pushed out for each reason, their returns, and what those cost."""
        counts = self._view.evictions
        return {**counts.evictions, "returns": counts.returns, "loss": counts.loss}

    @locked
    def beliefs(self, at: Time | None = None) -> pd.DataFrame:
        then, time = self._as_of(at)
        return frames.belief_frame(then._view, time)

    @locked
    def explanations(self) -> pd.DataFrame:
        return frames.explanation_frame(self._view)

    @locked
    def scores(self) -> pd.DataFrame:
        return frames.score_frame(
            self._view.scores(self._view.feed_slots), frames.feed_index(self._view)
        )

    @locked
    def scores_by_age(self) -> pd.DataFrame:
        """Each feed's outlook an hour, a day and a week ahead, against persistence at that age."""
        view = self._view
        return frames.age_frame(view.scores(view.feed_slots), frames.feed_index(view))

    @locked
    def overall(self) -> pd.Series:
        return frames.score_frame(self._view.overall(), pd.Index(["overall"])).iloc[0]

    @locked
    def calibration(self) -> tuple[pd.Series, pd.DataFrame]:
        """Over all feeds: the PIT histogram, and coverage by the length of the gap."""
        return frames.calibration_frames(self._view.overall())

    @locked
    def challengers(self) -> pd.DataFrame:
        """Each challenger's ratios to persistence, beside the belief's on the same readings."""
        return pd.DataFrame.from_dict(self._view.standings(), orient="index")

    def _slot(self, feed: str) -> int:
        feed = str(feed)
        slot = self._engine.fleet.slots.get(feed)
        if slot is None or feed in self._engine.derived:
            evicted = " It may have been evicted." if self._view.evictions.evicted else ""
            raise KeyError(f'No feed is named "{feed}".{evicted}')
        return slot

    @locked
    def _look(self, feed: str, at: Time | None, **question: Any) -> Beliefs:
        then, slot, time = self._feed_as_of(feed, at)
        return then._engine.beliefs(time, [slot], **question)

    def _answer(self, feed: str, at: Any, question: int) -> Any:
        with self._lock:
            if not isinstance(at, MANY):
                then, slot, time = self._feed_as_of(feed, at)
                return Belief._make(then._single.look(slot, time, question))
            origin = self._present() if any(map(is_relative, at)) else None
            rows = [self._answer(feed, self._moment(each, origin), question) for each in at]
            return pd.DataFrame(rows, pd.Index(at, name="at"), list(FORECAST_COLUMNS))

    def _present(self) -> float:
        latest = -math.inf if self._live else self._view.latest_time
        return moment_of(latest if latest > -math.inf else None)

    def _moment(self, at: Time | None, origin: float | None = None) -> float:
        if is_relative(at):
            at = (self._present() if origin is None else origin) + duration_of(at)
        return moment_of(at)

    def _note_alerts(self, raised: Sequence[Finding]) -> None:
        self._last_alert = max([self._last_alert, *(each.time for each in raised)])

    def _feed_as_of(self, feed: str, at: Time | None) -> tuple[Tracker, int, float]:
        """The tracker as of that time for this feed, the feed's slot in it, and the time."""
        slot, time, last = self._slot(feed), self._moment(at), self._single.last_time(str(feed))
        if self._past and time < self._past.known_until and feed in self._engine.groups.inputs:
            last = self._engine.groups.latest_time  # its neighbours' later readings must not count
        if at is None or last is None or time >= last:
            return self, slot, time
        then = self._earlier(time, last, f'"{feed}" was last heard')
        if then.last_time(feed) is None:
            raise InputError(f'There was no belief about "{feed}" yet at {moment(time)}.')
        return then, then._slot(feed), time

    def _as_of(self, at: Time | None, *, with_alerts: bool = False) -> tuple[Tracker, float]:
        """The tracker that had every feed's readings up to that time, and the time."""
        time = self._moment(at)
        if at is not None and time < (last := self._view.latest_time):
            return self._earlier(time, last, "a feed was last heard"), time
        if at is not None and with_alerts and time < self._last_alert:
            return self._earlier(time, self._last_alert, "an alert was raised"), time
        return self, time

    def _earlier(self, time: float, event_time: float, event: str) -> Tracker:
        if self._past and time < self._past.known_until:
            return self._past.tracker_at(time)
        raise InputError(
            f"{moment(time)} is {spoken(event_time - time)} before {event}, and a tracker keeps no "
            "readings to go back by. Leave the time out for now, or give the readings to "
            "replay(), whose tracker answers for any time in their history."
        )


def _level(level: object) -> float:
    if not (isinstance(level, numbers.Real) and math.isfinite(level)):
        raise InputError(f"A level must be a finite number, and {level!r} is not.")
    return float(level)


def _threshold(threshold: Any) -> float:
    with suppress(TypeError):
        if not math.isnan(threshold):
            return float(threshold)
    raise InputError(f"A threshold must be a number, and {threshold!r} is not.")


def _read_cell(value: Any) -> tuple[float, bool, int]:
    """The number, whether it was a word, and the Outcome."""
    cells = {"time": to_column([0]), "value": to_column([value])}
    read = Mapper(Columns(time=("time",), value=("value",))).read(cells)
    return read.values.item(), read.worded.item(), read.outcomes.item()


_read_text = lru_cache(1024)(_read_cell)  # words such as "ON" come again and again
