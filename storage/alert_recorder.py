"""Keeps the history of alerts in step with an engine."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
from numpy.typing import NDArray

from ..pipeline.alerts.findings import Cleared, Finding
from ..pipeline.alerts.kinds import starved
from ..pipeline.alerts.table import ALERTS
from ..pipeline.engine.core import Engine
from ..pipeline.engine.playback import Played
from ..pipeline.readings import picked
from ..pipeline.retention.evicted import Evicted
from .alert_log import AlertLog, Ending
from .database import Database
from .journal.segments import Edit

log = logging.getLogger(__name__)

_AT_ONCE = 5000  # alerts that one round of `reconcile` looks at


class AlertRecorder:
    """For the engine's thread.

    `note` writes what the engine reports, with exact times. Alerts also come and go unreported:
    with a restart, new settings, a partition or a late reading. `reconcile` finds those by
    comparing the log with the rows, and so also makes up for any write that failed.

    A feed with an active alert may be on a Kafka partition that is about to be claimed. It may be
    missing for `patience` seconds before its alerts are taken to have moved to another worker.
    """

    def __init__(
        self,
        engine: Engine,
        alerts: AlertLog,
        wall: Callable[[], float] = time.time,
        patience: float = 0.0,
    ) -> None:
        self._engine, self._log, self._wall, self._patience = engine, alerts, wall, patience
        self._logged = engine.fleet.column(np.uint32)  # a bit for each alert that the log has open
        self._staged: set[tuple[str, str]] = set()  # the same, for alerts that rows do not keep
        self._cursor = 0
        self._missing: dict[int, float] = {}  # by episode, since when its feed is
        self._failing = False
        for each in alerts.find(active=True, alert=starved.ALERT.label, limit=-1)[1]:
            engine.first_readings.restore(each.feed, each.began)
        engine.retention.listeners.append(self._note_evicted)

    def note(self, raised: Sequence[Finding], cleared: Sequence[Cleared] = ()) -> Sequence[Finding]:
        """Gives the raised alerts that the log did not have, or all if it cannot be written."""
        if not raised and not cleared:
            return raised
        endings = (Ending(each.time, each.feed, each.alert.label, each.time) for each in cleared)
        changes, news = sorted([*raised, *endings], key=lambda it: it.time), raised
        with self._writing():
            news = self._log.record(changes, self._wall())
            slots = self._engine.fleet.find([each.feed for each in raised])
            masks = np.array([each.alert.mask * bool(each.alert.gather) for each in raised])
            np.bitwise_or.at(self._logged.values, slots[slots >= 0], masks[slots >= 0].astype("u4"))
        return news

    def note_edit(self, edit: Edit) -> None:
        now = self._wall()
        with self._writing():
            if edit.action == "rename":
                self._log.rename(edit.names[0], edit.to, now)
            else:
                reason = {"forget": "forgotten", "expire": "expired"}.get(edit.action, "reset")
                self._log.end_all(edit.names, now, reason)  # pyright: ignore[reportArgumentType]
        self._staged = {key for key in self._staged if key[0] not in edit.names}

    def reconcile(self, now: float, watched: NDArray[np.bool_] | bool = True) -> None:
        """Call this when the `watched` slots have been heard, and have raised all, up to now."""
        engine, logged = self._engine, self._logged.values
        active = engine.fleet.states["health"]["active"]
        found = (each for each in engine.staged_alerts(now) if not each.alert.gather)
        staged = {(each.feed, each.alert.label): each for each in found}
        with self._writing():
            changes: list[Finding | Ending] = [*self._check_open_alerts(now, set(staged))]
            changes += [self._staged_ending(*key, now) for key in self._staged - staged.keys()]
            changes += [each for key, each in staged.items() if key not in self._staged]
            slots = np.flatnonzero(watched & (active != logged))[:_AT_ONCE]
            changes += self._differences(slots, now)
            self._log.record(changes, self._wall())
            logged[slots], self._staged = active[slots], set(staged)

    @property
    def is_midway(self) -> bool:
        """Whether `reconcile` has more of the log's open alerts to look at."""
        return bool(self._cursor)

    def _differences(self, slots: NDArray[np.intp], now: float) -> Iterator[Finding | Ending]:
        fleet, logged = self._engine.fleet, self._logged.values
        active, times = fleet.states["health"]["active"], fleet.states["cadence"]["last_time"]
        for alert in ALERTS if len(slots) else ():
            gone = slots[logged[slots] & ~active[slots] & alert.mask > 0]
            for name, last in zip(picked(fleet.names, gone), times[gone].tolist(), strict=True):
                yield Ending(last, name, alert.label, now)
        if len(new := slots[active[slots] & ~logged[slots] > 0]):
            for each in self._engine.alerts(now, new):
                if each.alert.gather and not logged[fleet.slots[each.feed]] & each.alert.mask:
                    yield each

    def _check_open_alerts(self, now: float, staged: set[tuple[str, str]]) -> Iterator[Ending]:
        """Some of the log's open alerts, in turn: mark their rows, or end those that have none."""
        rows = self._log.active_after(self._cursor, _AT_ONCE)
        self._cursor = rows[-1][0] if len(rows) == _AT_ONCE else 0
        masks = {alert.label: alert.mask for alert in ALERTS if alert.gather}
        for episode, feed, label in rows:
            slot, since = self._engine.fleet.slots.get(feed), self._missing.pop(episode, None)
            if (feed, label) in staged:
                continue
            if slot is not None and label in masks:
                self._logged.values[slot] |= masks[label]
            elif slot is not None or label == starved.ALERT.label:
                yield self._staged_ending(feed, label, now)
            elif not self._patience:
                yield Ending(now, feed, label, now, "evicted" if label in masks else "cleared")
            elif since is not None and time.monotonic() > since + self._patience:
                yield Ending(now, feed, label, now, "moved")
            else:
                self._missing[episode] = time.monotonic() if since is None else since

    def _staged_ending(self, feed: str, label: str, now: float) -> Ending:
        """An alert that began before its feed's first reading was ended by that reading."""
        fleet, slot = self._engine.fleet, self._engine.fleet.slots.get(feed)
        first = now if slot is None else float(fleet.states["health"]["first_time"][slot])
        return Ending(first, feed, label, now)

    def _note_evicted(self, evicted: Evicted) -> None:
        if evicted.reason == "alerting":
            with self._writing():
                self._log.end_all(evicted.names, evicted.time, "evicted")

    @contextmanager
    def _writing(self) -> Generator[None]:
        """The history must never stop the readings."""
        try:
            yield
        except OSError as error:
            if not self._failing:
                log.error("Cannot write the history of alerts: %s.", error)
            self._failing = True
        else:
            self._failing = False


@contextmanager
def replayed_alerts(engine: Engine, played: Played) -> Generator[AlertLog]:
    """The alerts of a history that the engine has played, as a service would have logged them."""
    with closing(Database()) as database:
        alerts = AlertLog(database)
        recorder = AlertRecorder(engine, alerts, lambda: played.end)
        recorder.note(played.alerts, played.cleared)
        recorder.reconcile(played.end)
        while recorder.is_midway:
            recorder.reconcile(played.end)
        yield alerts
