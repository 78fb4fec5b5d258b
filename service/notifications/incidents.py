"""From alerts that are raised and cleared to the messages for one receiver."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable

import msgspec

from ...connectors.sinks.notify import Notification
from .wording import MOVED, IncidentAlert, alert_key, all_clear, partly_clear, raised

MOST_CAUSES = 20  # more than these at once are told in one message
STRAGGLER_WAIT = 900.0  # seconds after which a partial recovery is told

_LONGEST_GATHERING = 6  # times group_wait, if alerts keep coming


class Incident(msgspec.Struct):
    """The alerts that were told in one message, until all of them have cleared."""

    subject: str
    began: float
    causes: list[str]
    active: set[str]  # the members' keys
    cleared: dict[str, str] = {}  # why each of the others ended
    ended: float = 0.0  # when the latest of those cleared


class Incidents(msgspec.Struct):
    """All that a receiver must remember, which is stored as one record."""

    cursor: int = 0  # the last change of the alert history that was noted
    keys: dict[int, str] = {}  # of active alerts, by episode, since their feeds may be renamed
    untold: dict[str, IncidentAlert] = {}
    told: list[Incident] = []
    queue: list[Notification] = []
    outages: set[str] = set()  # the sources that are down, which the history does not hold


class Grouper:
    """`now` is a steady clock, which only times the waits. Messages give the alerts' own times."""

    def __init__(self, state: Incidents, wait: float, page: str) -> None:
        self.state, self._wait, self._page = state, wait, page
        self._first = self._latest = math.inf  # arrivals among the untold
        self._cleared_at: dict[int, float] = {}  # by the id of an incident
        self._index()

    def raise_alert(self, member: IncidentAlert, now: float) -> None:
        """One that returns before its all-clear, or joins a cause that was told, is no news."""
        if incident := self._by_key.get(member.key) or self._by_cause.get(member.cause):
            incident.cleared.pop(member.key, None)
            incident.active.add(member.key)
            self._by_key[member.key] = incident
        else:
            self.state.untold[member.key] = member
            self._first, self._latest = min(self._first, now), now

    def is_active(self, key: str) -> bool:
        if member := self.state.untold.get(key):
            return member.ended is None
        return key in self._by_key and key in self._by_key[key].active

    def rename(self, key: str, feed: str) -> str:
        """So that the alert's later messages name and link to the feed as it is now."""
        new = alert_key(key.partition(" ")[0], feed)
        if new in self.state.untold or new in self._by_key:
            return key
        if member := self.state.untold.pop(key, None):
            member.feed, self.state.untold[new] = feed, member
        elif (incident := self._by_key.get(key)) and key in incident.active:
            incident.active ^= {key, new}
            self._by_key[new] = self._by_key.pop(key)
        return new

    def clear_alert(self, key: str, time: float, reason: str, now: float) -> None:
        if (member := self.state.untold.get(key)) and member.silenced:
            del self.state.untold[key]
        elif member:
            member.ended, member.reason = time, reason
        elif (incident := self._by_key.get(key)) and key in incident.active:
            incident.active.remove(key)
            incident.cleared[key], incident.ended = reason, time
            self._cleared_at[id(incident)] = now

    def compose(self, now: float, silenced: Callable[[IncidentAlert], bool]) -> bool:
        """Queue the messages that are due, and say whether there were any."""
        state, queued = self.state, len(self.state.queue)
        if state.untold and self._first == math.inf:  # silenced, or left from before a restart
            self._first = self._latest = now
        if now >= min(self._latest + self._wait, self._first + _LONGEST_GATHERING * self._wait):
            self._first = self._latest = math.inf
            members = list(state.untold.values())
            for member in members:
                member.silenced = silenced(member)
            state.untold = {it.key: it for it in members if it.silenced and it.ended is None}
            self._open([member for member in members if not member.silenced], now)
        before = len(state.told)
        state.told = [incident for incident in state.told if self._goes_on(incident, now)]
        if len(state.queue) > queued or len(state.told) < before:
            self._index()
        return len(state.queue) > queued

    def _open(self, members: list[IncidentAlert], now: float) -> None:
        by_cause: defaultdict[str, list[IncidentAlert]] = defaultdict(list)
        for member in members:
            by_cause[member.cause or member.key].append(member)
        causes = list(by_cause.values())
        for together in [causes] if len(causes) > MOST_CAUSES else [[each] for each in causes]:
            message, group = raised(together, self._page), [m for each in together for m in each]
            incident = Incident(
                message.title,
                min(member.time for member in group),
                [each[0].cause for each in together if each[0].cause],
                {member.key for member in group if member.ended is None},
                {member.key: member.reason for member in group if member.ended is not None},
                max(member.ended or 0.0 for member in group),
            )
            self._cleared_at[id(incident)] = now
            self.state.told.append(incident)
            self.state.queue.append(message)

    def _goes_on(self, incident: Incident, now: float) -> bool:
        if not incident.cleared:
            return True
        quiet = now - self._cleared_at.setdefault(id(incident), now)
        if quiet < (STRAGGLER_WAIT if incident.active else self._wait):
            return True
        del self._cleared_at[id(incident)]
        cleared = {key: reason for key, reason in incident.cleared.items() if reason != MOVED}
        if left := incident.active:
            if cleared:
                self.state.queue.append(partly_clear(incident.subject, cleared, left, self._page))
            incident.cleared, incident.causes = {}, []  # so that a new outage is told
        elif cleared:
            times = incident.began, incident.ended
            self.state.queue.append(all_clear(incident.subject, cleared, *times, self._page))
        return bool(left)

    def _index(self) -> None:
        told = self.state.told
        self._by_key = {key: each for each in told for key in (*each.active, *each.cleared)}
        self._by_cause = {cause: each for each in told for cause in each.causes}
