"""Raise alerts as time passes, and tell the log and the alerts topic."""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from ..connectors.sinks.sink import Publish
from ..pipeline.alerts.findings import Cleared, Finding
from ..pipeline.engine.core import Engine, Ingested
from ..pipeline.engine.playback import alert_table
from ..pipeline.readings import EARLIEST_TIME, Batch, Outcome
from ..storage.alert_recorder import AlertRecorder

log = logging.getLogger(__name__)

_EVERY = 0.5  # seconds between rounds of the fleet, at the least
_FEEDS_AT_ONCE = 65_536  # all of them may raise an alert, and that takes time and memory
_REST = 10  # times as long as a look took, so that a huge fleet leaves time for its readings
_OLD = 60.0  # a reading that is this old on arrival is history being filled in
_PAUSE = 2.0  # seconds with no old reading, after which the filling in is over
_PATIENCE = 300.0  # seconds to wait for a feed's next old reading, while others still get some
_LINES, _LINES_EVERY = 20, 10.0  # the most alerts that are logged in so many seconds
_CAUSES_REMEMBERED = 1000


class Alerting:
    def __init__(self, engine: Engine, publish: Publish) -> None:
        self._engine, self._publish = engine, publish
        self.recorder: AlertRecorder | None = None  # none while the journal is replayed
        self._next_look = 0.0
        self._next_slot = 0
        self._filled_at = engine.fleet.column(np.float64, -math.inf)  # with an old reading
        roles = engine.fleet.settings.roles.values()
        self._inputs = [feed for role in roles for feed in role.feeds]
        self._last_old = -math.inf
        self._lines, self._lines_since = 0, -math.inf
        self._logged: deque[str] = deque(maxlen=_CAUSES_REMEMBERED)

    def note(self, batch: Batch, ingested: Ingested, now: float) -> None:
        old = (ingested.outcomes == Outcome.ACCEPTED) & (batch.times < now - _OLD)
        if old.any():
            self._last_old = time.monotonic()
            slots = ingested.slots[batch.feeds[old]]
            self._filled_at.values[slots[slots >= 0]] = self._last_old
        heard_until = EARLIEST_TIME if old.any() else now  # other feeds' history may be yet to come
        raised = self._engine.causes.explain(ingested.alerts, heard_until=heard_until)
        self._announce(raised, ingested.cleared)

    def watch(self, now: float) -> None:
        """A feed whose history is still arriving is not silent, however old its last reading."""
        start = time.monotonic()
        if start < self._next_look:
            return
        fleet, filled_at = self._engine.fleet, self._filled_at.values
        if start > self._last_old + _PAUSE:
            filled_at[:] = -math.inf
        turn = slice(self._next_slot, self._next_slot + _FEEDS_AT_ONCE)
        spared, inputs = np.ones(len(fleet), np.bool_), fleet.find(self._inputs)
        spared[turn] = spared[inputs[inputs >= 0]] = False
        spared |= filled_at > start - _PATIENCE
        raised = self._engine.watch(now, except_for=np.flatnonzero(spared))
        raised = self._engine.causes.explain(raised)
        slots = fleet.find([alert.feed for alert in raised])
        fleet.announce(slots[slots >= 0])  # or a restart would raise them again
        self._announce(raised)
        if self.recorder:
            self.recorder.reconcile(now, ~spared)
        self._next_slot = turn.stop if turn.stop < len(fleet) else 0
        pause = 0.0 if self._next_slot else _EVERY
        self._next_look = start + max(pause, _REST * (time.monotonic() - start))

    def _announce(self, raised: Sequence[Finding], cleared: Sequence[Cleared] = ()) -> None:
        """Recovery raises alerts again. The topic may have lost them, but they are not news."""
        if raised:
            self._publish("alerts", lambda: alert_table(raised))
        if self.recorder and (news := self.recorder.note(raised, cleared)):
            self._log(news)

    def _log(self, alerts: Sequence[Finding]) -> None:
        if time.monotonic() > self._lines_since + _LINES_EVERY:
            self._lines, self._lines_since = 0, time.monotonic()
        logged = set(self._logged)
        news = {each.cause or each: each for each in alerts if each.cause not in logged}
        for alert in list(news.values())[: max(_LINES - self._lines, 0)]:
            log.warning("%s", alert.cause_message or alert.message)
            self._logged += filter(None, [alert.cause])
        if self._lines <= _LINES < self._lines + len(news):
            log.warning("More alerts are being raised than are logged. The page has them all.")
        self._lines += len(news)
