"""Carry accepted readings to the declared roles that listen to them."""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..alerts.findings import Cleared, Finding
from ..alerts.table import ALERTS, log_active, read_cleared, read_logs
from ..detectors.state import new_log
from ..fleet.table import Fleet
from ..recurrence.arguments import NO_PROVENANCE
from ..stages import Stage, Taken
from .step import REFERENCE, ROWS_A_VOTE, Votes, advance_roles, look_at_roles

Floats = NDArray[np.float64]


class Listener(NamedTuple):
    role: str
    input: int
    above: float
    polarity: int


class Roles(Stage):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self.declared = fleet, fleet.settings.roles
        self._fingerprints = {
            name: zlib.crc32(msgspec.json.encode(role)) for name, role in self.declared.items()
        }
        self._listeners: dict[str, list[Listener]] = {}
        for name, role in self.declared.items():
            if role.reference is not None:
                self._listen(role.reference, Listener(name, REFERENCE, 0.0, 1))
            for number, (feed, rule) in enumerate(role.feeds.items()):
                self._listen(feed, Listener(name, number, rule.above, rule.polarity))

    def _listen(self, feed: str, listener: Listener) -> None:
        self._listeners.setdefault(feed, []).append(listener)

    @property
    def inputs(self) -> Collection[str]:
        return self._listeners

    @property
    def slots(self) -> NDArray[np.intp]:
        """Of the declared roles that have heard from a feed."""
        known = self._fleet.slots
        return np.array([known[name] for name in self.declared if self._is_current(name)], np.intp)

    def _is_current(self, name: str) -> bool:
        """Whether the name has a row that was learned under today's declaration."""
        if name not in self._fleet.slots:
            return False
        row = self._fleet.states[self._fleet.slots[name]]
        return row["is_role"] and row["model"]["role"]["fingerprint"] == self._fingerprints[name]

    def take(self, taken: Taken) -> list[Finding]:
        batch, columns, events = taken.batch, taken.columns, []
        self._fleet.announce(self.slots)
        for place, feed in enumerate(taken.by_feed.feeds.tolist()):
            for listener in self._listeners.get(batch.names[int(feed)], ()):
                if len(rows := taken.rows_of(place)) and (slot := self._slot(listener.role)) >= 0:
                    values = batch.values[rows]
                    ys = np.where(values > listener.above, 1, -1) * listener.polarity
                    on_off = ((values == 0.0) | (values == 1.0)) & (0.0 <= listener.above < 1.0)
                    polarities = on_off * listener.polarity
                    events.append(np.broadcast_arrays(rows, slot, listener.input, ys, polarities))
        if not events:
            return []
        self._fleet.announce(self.slots)  # with those that have just got a row
        table = np.concatenate(events, axis=1)
        rows, slots, inputs, *signs = table.take(np.argsort(table[0], kind="stable"), axis=1)
        provenance = columns.provenance[rows] if len(columns.provenance) else NO_PROVENANCE
        ys, polarities = np.array(signs, np.float64)
        times, holds = batch.times[rows], columns.holds[rows]
        return self._advance(
            Votes(slots, inputs, ys, polarities, times, holds, provenance), taken.cleared
        )

    def _advance(self, votes: Votes, cleared: list[Cleared]) -> list[Finding]:
        log = new_log(ROWS_A_VOTE * len(votes.slots))
        if len(votes.slots):
            advance_roles(self._fleet.table, votes, self._fleet.outages, log)
        cleared += read_cleared([log], self._fleet.names)
        return read_logs([log], self._fleet.names)

    def pass_time(self, until: float, watched: NDArray[np.bool_]) -> list[Finding]:
        """For the roles none of whose feeds has a slot that is not watched."""
        names, known = self._fleet.names, self._fleet.slots

        def is_watched(role: int) -> bool:
            feeds = self.declared[names[role]].feeds
            return all(watched[known[feed]] for feed in feeds if feed in known)

        slots = np.array(list(filter(is_watched, self.slots.tolist())), np.intp)
        zeros = np.zeros(len(slots))
        return self._advance(Votes(slots, slots, zeros, zeros, zeros + until, zeros), [])

    def active_alerts(self, at: float) -> list[Finding]:
        log = new_log(len(ALERTS) * len(slots := self.slots))
        if len(slots):
            log_active(self._fleet.table, slots, float(at), log)
        return read_logs([log], self._fleet.names)

    def look(self, at: float) -> Floats:
        """For each of `slots`, z and the rate of relaxing."""
        slots = self.slots
        looks = np.empty((len(slots), 2))
        if len(slots):
            look_at_roles(self._fleet.table, slots, float(at), looks)
        return looks

    def _slot(self, name: str) -> int:
        """The role's row. What it learned under another declaration is dropped."""
        role, slot = self.declared[name], int(self._fleet.admit([name])[0])
        if slot >= 0 and not self._is_current(name):
            self._fleet.table[slot] = 0
            row = self._fleet.states[slot]
            state = row["model"]["role"]
            row["is_role"], state["fingerprint"] = True, self._fingerprints[name]
            state["drive"]["unitary"] = role.kind == "unitary"
            state["drive"]["declared_rate"] = math.log(2) / (role.half_life or math.inf)
        return slot
