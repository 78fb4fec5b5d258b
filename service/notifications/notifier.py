"""Following the history of alerts for one receiver, and delivering its messages in order."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event

import msgspec

from ...connectors.sinks.notify import NotifySettings
from ...dashboards.health import SourceHealth
from ...pipeline.alerts.alert import Severity
from ...pipeline.settings import matches
from ...pipeline.wording import spoken
from ...storage.alert_log import Episode
from ...storage.database import Database
from ..core import Service
from .incidents import Grouper, Incidents
from .wording import CLEARED, DOWN, IncidentAlert, alert_key

MOST_QUEUED = 1000  # messages; past this, alerts wait and are then told together
DOWN_FOR = 120.0  # seconds before a source's outage is told

_LOOK_EVERY = 0.25
_TABLE = "CREATE TABLE IF NOT EXISTS notifications (receiver TEXT PRIMARY KEY, state BLOB NOT NULL)"


class Notifier:
    """At least once. It runs on a thread of its own, and never waits for the engine.

    The queue is stored together with the cursor into the history. So a crash either keeps a
    message, or leaves the changes that it was made from to be read again.
    """

    def __init__(self, service: Service, name: str, settings: NotifySettings, page: str) -> None:
        self._service, self._name = service, name
        self._receiver, self._least = settings.open_receiver(), Severity(settings.severity)
        self._patterns = [settings.feeds] if isinstance(settings.feeds, str) else settings.feeds
        self.health = service.receivers[name] = SourceHealth(up=True)
        self._down_since: dict[str, float] = {}
        stored = self._load()
        self._state = stored or Incidents(service.alert_log.last_sequence)
        self._grouper = Grouper(self._state, settings.group_wait, page)
        if stored is None:  # a new receiver hears of what is active, and not of the past
            for episode in reversed(service.alert_log.find(active=True, limit=-1)[1]):
                self._raise(_member(episode))
            self._save()

    def run(self, stopping: Event, delivered: Callable[[], None]) -> None:
        """Raises SourceDown, to be run again after a pause."""
        while not stopping.is_set():
            self.look()
            if self.deliver_next():
                delivered()
            else:
                stopping.wait(_LOOK_EVERY)

    def deliver_next(self) -> bool:
        if not (queue := self._state.queue):
            return False
        self._receiver.send(queue[0])
        del queue[0]
        self._save()
        self.health.messages += 1
        return True

    def look(self) -> None:
        """Note what has changed, and queue the messages that are due."""
        state, grouper = self._state, self._grouper
        while events := self._service.alert_log.events(state.cursor):
            for sequence, kind, episode in events:
                if kind == "raised":
                    self._raise(_member(episode))
                elif key := state.keys.pop(episode.id, None):
                    key, reason = grouper.rename(key, episode.feed), episode.reason or CLEARED
                    grouper.clear_alert(key, episode.ended or 0.0, reason, time.monotonic())
                state.cursor = sequence
        self._look_at_the_service()
        if len(state.queue) < MOST_QUEUED and grouper.compose(time.monotonic(), self._is_silenced):
            self._save()
        self.health.lag = len(state.queue)

    def _look_at_the_service(self) -> None:
        """While a source is down its feeds are not blamed, so its own outage has to be told."""
        service, outages, now = self._service, self._state.outages, time.monotonic()
        working = {name: source.up for name, source in list(service.sources.items())}
        working["state"] = service.state_writable
        for name in list(outages):
            if working.get(name, True):
                outages.remove(name)
                reason = CLEARED if name in working else "removed"
                self._grouper.clear_alert(alert_key(DOWN, name), time.time(), reason, now)
        failing = (name for name, works in working.items() if not works)
        self._down_since = {name: self._down_since.get(name, now) for name in failing}
        for name, since in self._down_since.items():
            if now - since >= DOWN_FOR and name not in outages:
                outages.add(name)
                what = "cannot be written" if name == "state" else "is down"
                said = f"{name} {what}, for {spoken(now - since)} now. The log names the cause."
                self._raise(IncidentAlert(time.time(), name, DOWN, Severity.CRITICAL, said))

    def _raise(self, member: IncidentAlert) -> None:
        routed = any(matches(pattern, member.feed) for pattern in self._patterns)
        if routed and member.severity.reaches(self._least):
            if member.episode is not None:
                if self._grouper.is_active(member.key):
                    self._follow_rename(member.key)
                self._state.keys[member.episode] = member.key
            self._grouper.raise_alert(member, time.monotonic())

    def _follow_rename(self, key: str) -> None:
        """Move an active alert to its feed's present name, which frees the old for a new feed."""
        keys = self._state.keys
        for number in [number for number, its in keys.items() if its == key]:
            if episode := self._service.alert_log.get(number):
                keys[number] = self._grouper.rename(key, episode.feed)

    def _is_silenced(self, member: IncidentAlert) -> bool:
        """Asked when the alert is due to be told, by which time its feed may have a new name."""
        service = self._service
        if member.episode is not None and (episode := service.alert_log.get(member.episode)):
            if episode.feed != member.feed:
                self._follow_rename(member.key)
                member.message = episode.message
            return service.is_muted(episode)
        return service.silences.covers(member.feed, member.alert, time.time())

    def _load(self) -> Incidents | None:
        with self._service.database.transaction() as sql:
            sql.execute(_TABLE)
            query = "SELECT state FROM notifications WHERE receiver = ?"
            row = sql.execute(query, [self._name]).fetchone()
        return row and msgspec.msgpack.decode(row[0], type=Incidents)

    def _save(self) -> None:
        """A full disk is the service's to report, and is no reason to tell nobody."""
        row = self._name, msgspec.msgpack.encode(self._state)
        with suppress(OSError), self._service.database.transaction() as sql:
            sql.execute("INSERT OR REPLACE INTO notifications VALUES (?, ?)", row)


def drop_other_receivers(database: Database, names: list[str]) -> None:
    """One that is declared again later should not be sent all that happened in between."""
    with suppress(OSError), database.transaction() as sql:
        sql.execute(_TABLE)
        marks = ", ".join("?" * len(names))
        sql.execute(f"DELETE FROM notifications WHERE receiver NOT IN ({marks})", names)


def _member(episode: Episode) -> IncidentAlert:
    severity = Severity(episode.severity)
    about = episode.began, episode.feed, episode.alert, severity, episode.message
    return IncidentAlert(*about, episode.cause, episode.cause_message, episode.id)
