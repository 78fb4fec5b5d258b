"""Keeping a state sink up to date with snapshots of the fleet."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import chain, islice
from threading import Event
from typing import Any

from ..connectors.sinks.sink import FeedState, FleetState, StateSinkSettings
from ..dashboards.alert_index import AlertIndex, count_alerts
from ..dashboards.cap import Cap
from ..pipeline.alerts.alert import Severity
from ..pipeline.alerts.table import ALERTS
from ..pipeline.settings import matches
from ..pipeline.views.traces import Traces
from .core import Service

_CHECK_EVERY = 0.25  # seconds
_REST = 5  # times as long as a snapshot took, so that the engine keeps time for readings
_FAULTS = {alert.label for alert in ALERTS if alert.severity.reaches(Severity.WARNING)}


class Mirroring:
    def __init__(self, service: Service, place: str, settings: StateSinkSettings) -> None:
        self._service, self._settings = service, settings
        self._sink = settings.open_state_sink(place.partition(".")[2])
        self._view = Traces(service.engine, service.engine.history)
        feeds = settings.feeds
        self._patterns = [feeds] if isinstance(feeds, str) else feeds
        self._cap = Cap(self._view, settings.max_feeds, self._patterns)

    def run(self, stopping: Event, connected: Callable[[], None]) -> None:
        with self._sink.connect() as write:
            connected()
            due = 0.0
            while not stopping.is_set():
                snapshot, start = None, time.monotonic()
                if start >= due:
                    snapshot = self._service.wait(self.snapshot)
                    due = start + max(self._settings.every, _REST * (time.monotonic() - start))
                write(snapshot)
                stopping.wait(min(_CHECK_EVERY, self._settings.every))

    def snapshot(self) -> FleetState:
        """Roles first, then feeds in the order of their appearing. For the engine's thread."""
        view, now = self._view, self._service.now()
        index, roles = AlertIndex(view, now), view.roles(now)
        names = chain(
            filter(self._matches, roles),
            self._cap.first_matching(),
            filter(self._matches, index.unslotted),
        )
        chosen = list(islice(dict.fromkeys(names), self._settings.max_feeds))
        slots = [view.slots[name] for name in chosen if name in view.slots and name not in roles]
        described = zip(view.describe(now, slots), view.on_off(slots).tolist(), strict=True)
        states = {name: _feed(name, feed, on_off) for (name, feed), on_off in described}
        states |= {name: _role(name, role) for name, role in roles.items()}
        for each in view.staged_alerts(now):
            if each.alert.label in _FAULTS:
                state = states.setdefault(each.feed, FeedState(each.feed, "unheard", {}))
                state.alerts[each.alert.label] = each.message
        counts = {name: n for name, n in count_alerts(index.bits).items() if name in _FAULTS}
        return FleetState([states[name] for name in chosen if name in states], counts)

    def _matches(self, name: str) -> bool:
        return any(matches(pattern, name) for pattern in self._patterns)


def _feed(name: str, feed: dict[str, Any], on_off: bool) -> FeedState:
    belief = feed["belief"]
    return FeedState(
        name,
        "on_off" if on_off else "number",
        _faults(feed),
        belief["mean" if on_off else "q50"],
        belief["q05"],
        belief["q95"],
        feed["last_value"],
        feed["last_time"],
    )


def _role(name: str, role: dict[str, Any]) -> FeedState:
    z = role["z"] if role["readings"] else None
    return FeedState(name, "role", _faults(role), z, last_time=role["last_time"])


def _faults(described: dict[str, Any]) -> dict[str, str]:
    return {it["alert"]: it["message"] for it in described["alerts"] if it["alert"] in _FAULTS}
