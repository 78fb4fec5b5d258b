"""`starved`: a feed or role is declared, and has never been heard."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...fleet.table import Fleet
from ...settings import FeedSettings
from ...wording import spoken
from ..alert import Alert, Severity
from ..findings import Finding

GRACE = 900.0  # seconds, for a feed with no declared hold or `stale_after`
REMEDY = "Check the spelling of the name, and the source that should carry it."


class Wait(NamedTuple):
    seconds: float

    def describe(self) -> str:
        waited = spoken(self.seconds)
        return f"is starved: it is declared, and has heard nothing in {waited}. {REMEDY}"


ALERT = Alert(
    bit=4,
    label="starved",
    severity=Severity.WARNING,
    evidence=Wait,
    summary="{feed} is declared, and no worker has heard it",
    remedy=REMEDY,
    wait="5m",  # for a worker that is restarting
)


def _grace(declared: FeedSettings) -> float:
    return declared.stale_after or declared.hold or GRACE


class FirstReadings:
    """They have no state yet, so they wait from the first time that the engine saw."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, settings = fleet, fleet.settings
        names = [pattern for pattern in settings.feeds if not {"*", "?"} & set(pattern)]
        names += [name for role in settings.roles.values() for name in role.listened_to]
        self._waiting = {name: _grace(settings.for_feed(name)) for name in names}
        for name, role in settings.roles.items():
            self._waiting[name] = max(self._waiting[feed] for feed in role.feeds)
        self._graces = dict(self._waiting)
        self._raised: set[str] = set()
        self._own_starts: dict[str, float] = {}
        self._start = math.inf

    def note_time(self, time: float) -> None:
        self._start = time if self._start == math.inf else self._start

    def postpone(self, seconds: float) -> None:
        """So much has been added to the clock without any listening."""
        self._start += seconds
        self._own_starts = {name: start + seconds for name, start in self._own_starts.items()}

    def restore(self, name: str, raised_at: float) -> None:
        """An earlier run found this name starved."""
        if name in self._waiting:
            self._raised.add(name)
            self._own_starts[name] = raised_at - self._waiting[name]

    def expect(self, name: str, now: float) -> None:
        """The name has lost its readings. If it is declared, it waits anew."""
        if name in self._graces:
            self._raised.discard(name)
            self._waiting[name], self._own_starts[name] = self._graces[name], now

    def due(self, now: float) -> list[Finding]:
        """Those that newly fell due before now, whether or not they have been heard since."""
        self.note_time(now)
        found = []
        for name, grace in list(self._waiting.items()):
            due, first_heard = self._start_of(name) + grace, self._first_heard(name)
            if name not in self._raised and due < min(now, first_heard):
                self._raised.add(name)
                found.append(Finding(due, name, ALERT, Wait(grace)))
            if first_heard < math.inf:
                del self._waiting[name]
        return found

    def active(self, now: float) -> list[Finding]:
        names = (name for name in self._waiting if name in self._raised)
        starved = (name for name in names if self._first_heard(name) == math.inf)
        return [Finding(now, name, ALERT, Wait(now - self._start_of(name))) for name in starved]

    def _start_of(self, name: str) -> float:
        return self._own_starts.get(name, self._start)

    def _first_heard(self, name: str) -> float:
        slot = self._fleet.slots.get(name)
        state = None if slot is None else self._fleet.states[slot]
        heard = state is not None and (
            state["readings"] or (state["is_role"] and state["model"]["role"]["heard"])
        )
        return float(state["health"]["first_time"]) if state is not None and heard else math.inf
