"""Carry accepted readings to the declared roles that listen to them."""

from __future__ import annotations

import math
import zlib
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..alerts.record import Log, new_log
from ..fleet.table import Fleet
from ..readings import Batch, Outcome
from ..recurrence.calls import NO_PROVENANCE, RowColumns
from ..recurrence.sorting import ByFeed
from .step import REFERENCE, advance_roles, look_at_roles

Floats = NDArray[np.float64]


class Listener(NamedTuple):
    role: str
    input: int
    above: float
    polarity: int


class Roles:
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

    def hear(
        self, batch: Batch, groups: ByFeed, outcomes: NDArray[np.uint8], results: RowColumns
    ) -> Log:
        events = []
        for group, feed in enumerate(groups.feeds.tolist()):
            for listener in self._listeners.get(batch.names[int(feed)], ()):
                rows = groups.rows[groups.starts[group] : groups.starts[group + 1]]
                rows = rows[outcomes[rows] == Outcome.ACCEPTED]
                if len(rows) and (slot := self._slot(listener.role)) >= 0:
                    ys = np.where(batch.values[rows] > listener.above, 1, -1) * listener.polarity
                    events.append(np.broadcast_arrays(rows, slot, listener.input, ys))
        if not events:
            return new_log(0)
        table = np.concatenate(events, axis=1)
        rows, slots, inputs, ys = np.ascontiguousarray(
            table[:, np.argsort(table[0], kind="stable")]
        )
        log = new_log(2 * len(rows))
        provenance = results.provenance[rows] if len(results.provenance) else NO_PROVENANCE
        advance_roles(
            self._fleet.table,
            slots,
            inputs,
            1.0 * ys,
            batch.times[rows],
            results.holds[rows],
            provenance,
            self._fleet.outages,
            log,
        )
        return log

    def pass_time(self, until: float, watched: NDArray[np.bool_]) -> Log:
        """For the roles none of whose feeds has a slot that is not watched."""
        names, known = self._fleet.names, self._fleet.slots

        def is_watched(role: int) -> bool:
            feeds = self.declared[names[role]].feeds
            return all(watched[known[feed]] for feed in feeds if feed in known)

        slots = np.array(list(filter(is_watched, self.slots.tolist())), np.intp)
        log, zeros = new_log(len(slots)), np.zeros(len(slots))
        if len(slots):
            advance_roles(
                self._fleet.table,
                slots,
                slots,
                zeros,
                zeros + until,
                zeros,
                NO_PROVENANCE,
                self._fleet.outages,
                log,
            )
        return log

    def look(self, at: float) -> tuple[Floats, Log]:
        """For each of `slots`, z and the rate of relaxing. And the roles' active alerts."""
        slots = self.slots
        looks, log = np.empty((len(slots), 2)), new_log(2 * len(slots))
        if len(slots):
            look_at_roles(self._fleet.table, slots, float(at), looks, log)
        return looks, log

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
