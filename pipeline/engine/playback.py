"""Play a time-ordered history through an engine, and tabulate forecasts and a regular grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..alerts.findings import Cleared, Finding
from ..causes.endings import Endings
from ..order.strays import Period, without_strays
from ..readings import (
    EARLIEST_TIME,
    LARGEST_VALUE,
    LATEST_TIME,
    Batch,
    InputError,
    Outcome,
    PackedNames,
)
from ..recurrence.arguments import FORECAST_COLUMNS
from ..recurrence.calls import Beliefs
from .backtest import Backtest
from .core import Engine, Ingested

MOST_GRID_ROWS = 1_000_000_000
_GRID_ROWS_AT_ONCE = 500_000

Sink = Callable[[pa.Table], object]


def _schema(*columns: str) -> pa.Schema:
    numbers = [(name, pa.float64()) for name in (*columns, *FORECAST_COLUMNS)]
    feed = pa.dictionary(pa.int32(), pa.string())
    return pa.schema([("time", pa.float64()), ("feed", feed), *numbers])


FORECASTS = _schema("value")
BELIEFS = _schema("held", "age")
ALERTS = pa.schema([("time", pa.float64()), ("feed", pa.string()), ("alert", pa.string())])


class Played(NamedTuple):
    alerts: list[Finding]  # each time that one was raised, in order
    end: float  # the history's last time
    cleared: list[Cleared]
    ends: dict[Finding, float]  # of the silences that are over


def play(
    engine: Engine,
    batches: Iterable[Batch],
    *,
    forecasts: Sink | None = None,
    beliefs: Sink | None = None,
    every: float | None = None,
    outlook: bool = False,
    backtest: Backtest | None = None,
    watch_to_end: bool = True,
    part_of: Period | None = None,
) -> Played:
    """Send each accepted reading's forecast to one sink, and the grid to the other.

    The grid has a row for each feed at each multiple of `every` seconds, from the feed's first
    reading to the history's last. It holds beliefs, or with `outlook` outlooks. Without
    `watch_to_end`, more history may follow, so silences that are still open raise no alert.

    If these are some feeds of a larger history, `part_of` is its period. Their alerts then get no
    causes, as those may lie in other feeds.
    """
    if every is not None and not 1e-3 <= every < math.inf:
        raise InputError(f"the grid's step must be at least a millisecond, not {every:g} s.")

    alerts, cleared = list[Finding](), list[Cleared]()
    end, endings = -math.inf, Endings(engine.fleet)

    def ingest(batch: Batch, ticks: NDArray[np.float64]) -> None:
        last = float(batch.times[-1]) if watch_to_end and len(batch) else -math.inf
        heard = last if EARLIEST_TIME <= last <= LATEST_TIME else -math.inf
        wanted = forecasts is not None
        ingested = engine.ingest(
            batch, forecasts=wanted, ticks=ticks, outlook=outlook, heard_until=heard
        )
        alerts.extend(ingested.alerts)
        cleared.extend(ingested.cleared)
        endings.note(ingested.alerts, ingested.by_feed, ingested.slots)
        if forecasts is not None:
            forecasts(forecast_table(batch, ingested))
        if beliefs is not None and len(ticks):
            beliefs(_belief_table(ingested.looked_at, ticks, ingested.beliefs))

    grid = None if every is None else _Grid(every, ingest, bool(engine.groups.inputs))
    if part_of is None:
        batches = without_strays(batches)
    else:
        batches, end = map(part_of.without_strays, batches), part_of.end
        engine.first_readings.note_time(part_of.start)
    for batch in backtest.paused(batches) if backtest else batches:
        # A row with no usable value still shows that time has passed.
        timed = batch.times[(batch.times >= EARLIEST_TIME) & (batch.times <= LATEST_TIME)]
        if len(timed):
            engine.first_readings.note_time(float(timed.min()))
            end = max(end, float(timed.max()))
        if grid is None:
            ingest(batch, np.empty(0))
        else:
            grid.take(batch, len(engine.fleet))
    if grid is not None:
        grid.finish(engine.latest_time)
    if watch_to_end and end > -math.inf:
        alerts.extend(engine.watch(end))
    alerts.sort()
    told = alerts if part_of else engine.causes.explain(alerts, endings.times)
    return Played(told, end, cleared, endings.times)


class _Grid:
    """Cuts batches at ticks, so that memory stays bounded however long a silence is.

    With `lockstep`, no feed runs ahead of a tick, as a member of a group looks at the others.
    """

    def __init__(
        self, every: float, ingest: Callable[[Batch, NDArray[np.float64]], None], lockstep: bool
    ) -> None:
        self.every, self.ingest, self.lockstep = every, ingest, lockstep
        self.first_tick: int | None = None
        self.next_tick = 0

    def take(self, batch: Batch, known_feeds: int) -> None:
        usable = (batch.outcomes == Outcome.ACCEPTED) & (abs(batch.values) <= LARGEST_VALUE)
        usable &= (batch.times >= EARLIEST_TIME) & (batch.times <= LATEST_TIME)
        clock = np.maximum.accumulate(np.where(usable, batch.times, -math.inf))
        done = 0
        if usable.any():
            if self.first_tick is None:
                self.first_tick = self.next_tick = math.ceil(clock[usable.argmax()] / self.every)
            # The tick at the batch's last time waits: the next batch may hold readings for it.
            end = math.ceil(clock[-1] / self.every)
            feeds = max(known_feeds, np.count_nonzero(np.bincount(batch.feeds[usable] + 1)))
            if (end - self.first_tick) * feeds > MOST_GRID_ROWS:
                raise InputError(
                    f"a grid of {self.every:g} s over {feeds:,} feeds would have more than "
                    f"{MOST_GRID_ROWS:,} rows. Choose a longer step."
                )
            while self.next_tick < end:
                stop = min(end, self.next_tick + 1 + _GRID_ROWS_AT_ONCE // feeds)
                if self.lockstep:
                    following = clock[:-1].searchsorted(self.next_tick * self.every, side="right")
                    stop = min(stop, math.floor(clock[following] / self.every))
                ticks = self._ticks(max(stop, self.next_tick + 1))
                cut = int(np.searchsorted(clock, ticks[-1], side="right"))
                self.ingest(batch[done:cut], ticks)
                done = cut
        self.ingest(batch[done:], np.empty(0))

    def finish(self, last_time: float) -> None:
        if self.first_tick is not None and self.next_tick * self.every <= last_time:
            self.ingest(Batch.of([], [], [], []), self._ticks(self.next_tick + 1))

    def _ticks(self, end: int) -> NDArray[np.float64]:
        ticks, self.next_tick = np.arange(self.next_tick, end, dtype=np.float64) * self.every, end
        return ticks


def alert_table(alerts: Sequence[Finding]) -> pa.Table:
    rows = [{"time": each.time, "feed": each.feed, "alert": each.alert.label} for each in alerts]
    return pa.Table.from_pylist(rows, ALERTS)


def _feed_column(feeds: NDArray[np.integer], names: Sequence[str]) -> pa.Array:
    texts = names.texts if isinstance(names, PackedNames) else pa.array(names, pa.string())
    return pa.DictionaryArray.from_arrays(feeds.astype(np.int32), texts.cast(pa.string()))


def forecast_table(batch: Batch, ingested: Ingested) -> pa.Table:
    accepted = ingested.outcomes == Outcome.ACCEPTED
    rows = slice(None) if accepted.all() else accepted
    feeds = _feed_column(batch.feeds[rows], batch.names)
    numbers = [pa.array(column, from_pandas=True) for column in ingested.forecasts[rows].T]
    return pa.table([batch.times[rows], feeds, batch.values[rows], *numbers], schema=FORECASTS)


def _belief_table(names: Sequence[str], ticks: NDArray[np.float64], beliefs: Beliefs) -> pa.Table:
    tick, slot = np.nonzero(~np.isnan(beliefs.age.T))
    rows = Beliefs(beliefs.looks[slot, tick])
    columns = [rows.held, rows.age, rows.mean, *rows.quantiles.T]
    numbers = [pa.array(column, from_pandas=True) for column in columns]
    return pa.table([ticks[tick], _feed_column(slot, names), *numbers], schema=BELIEFS)
