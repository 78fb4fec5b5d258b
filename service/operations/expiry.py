"""Removing feeds that have long been dead."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ...pipeline.fleet.declarations import has_wildcard
from ...pipeline.fleet.downtime import SINCE, UNTIL
from ...pipeline.fleet.table import Indexes
from ...pipeline.names import any_of
from ...pipeline.readings import picked
from ...pipeline.wording import counted, listing, spoken
from ...storage.database import Database
from ...storage.journal.segments import Edit
from ...storage.shards.held import Shards

log = logging.getLogger(__name__)

USUAL_GAPS = 20  # a feed is not dead until it has missed so many readings

_FEEDS_AT_ONCE = 8192
_EVERY, _BETWEEN_PARTS = 3600.0, 5.0  # seconds
_NOTICE = """
INSERT INTO silent VALUES (?, ?, ?) ON CONFLICT (feed) DO UPDATE
SET last_time = excluded.last_time, noticed = excluded.noticed WHERE last_time != excluded.last_time
"""


class Expiry:
    """A feed expires when the service has listened for `after` seconds, and not heard it.

    Readings may be old when they arrive, so a feed must also have been seen to be silent for half
    of that time. Declared feeds and wallets never expire. For the engine's thread.
    """

    def __init__(
        self, shards: Shards, database: Database, after: float, apply: Callable[[Edit], None]
    ) -> None:
        self._shards, self._database, self._after, self._apply = shards, database, after, apply
        self._next_time, self._next_slot = -np.inf, 0
        # Exact names are pinned, which `_due` checks. A bare "*" declares no feed in particular.
        patterns = shards.engine.fleet.settings.feeds.items()
        wild = (key for key, its in patterns if has_wildcard(key) and its.pinned is not False)
        self._is_declared = any_of(key for key in wild if key.strip("*"))
        with database.transaction() as sql:
            columns = "feed TEXT PRIMARY KEY, last_time REAL, noticed REAL"
            sql.execute(f"CREATE TABLE IF NOT EXISTS silent ({columns}) WITHOUT ROWID")

    def tick(self, now: float) -> None:
        if now < self._next_time or self._after == np.inf:
            return
        fleet, first = self._shards.engine.fleet, self._next_slot
        end = min(first + _FEEDS_AT_ONCE, len(fleet))
        self._next_slot = end if end < len(fleet) else 0
        self._next_time = now + min(_BETWEEN_PARTS if self._next_slot else _EVERY, self._after / 10)
        with suppress(OSError):  # the next round tries again
            if names := self._due(np.arange(first, end), now):
                self._apply(Edit("expire", names))
                many, silence = counted(len(names), "feed"), spoken(self._after)
                log.warning("%s expired after %s of silence: %s.", many, silence, listing(names))

    def _due(self, slots: Indexes, now: float) -> list[str]:
        fleet, half = self._shards.engine.fleet, self._after / 2
        cadence, outages = fleet.states["cadence"], fleet.outages
        slots = slots[(fleet.states["readings"][slots] > 0) & ~fleet.pinned.values[slots]]
        slots = slots[now - cadence["last_time"][slots] > half]
        last = cadence["last_time"][slots]
        deaf = (outages[:, UNTIL] - np.maximum(outages[:, SINCE], last[:, None])).clip(0)
        silence = now - last - deaf.sum(axis=1)
        dead = silence > np.maximum(half, USUAL_GAPS * cadence["pace"][slots])
        names, due = picked(fleet.names, slots[dead]), []
        wallets = self._shards.wallets.among(names)
        with self._database.transaction() as sql:
            if not self._next_slot:  # of feeds that have returned or gone
                sql.execute("DELETE FROM silent WHERE noticed < ?", [now - 2 * self._after])
            for name, time, lasted in zip(names, last[dead].tolist(), silence[dead], strict=True):
                if name not in wallets and not self._is_declared(name):
                    sql.execute(_NOTICE, [name, time, now])
                    [(noticed,)] = sql.execute("SELECT noticed FROM silent WHERE feed = ?", [name])
                    if lasted >= self._after and now - noticed >= half:
                        due.append(name)
        return due
