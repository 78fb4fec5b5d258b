"""Stored feeds under today's settings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.alerts.kinds import approaching, stale, threshold
from ...pipeline.engine.core import Engine
from ...pipeline.fleet.declarations import declare, pinned
from ...pipeline.fleet.row import Feed
from ...pipeline.fleet.table import Fleet, Indexes
from ...pipeline.names import plain_name
from ...pipeline.readings import picked
from ..checkpoints.format import StoredRows
from ..frames import StateError
from .learning import ROLE, allow_relearning

# What a feed has learned depends on these declarations. Others only change how it is used.
_LEARNED_UNDER = {"on_off": "on_off", "feed_class": "class", "without": "without"}
_LIMITS = ("below", "above", "probability", "within")


class Loaded(NamedTuple):
    slots: Indexes
    as_stored: NDArray[np.bool_]  # so that the row need not be written again


def load_rows(engine: Engine, rows: StoredRows, place: str, relearn: bool) -> Loaded:
    """Put the rows in the fleet. Of two rows for one feed, the one with more readings stays."""
    fleet, names, table = engine.fleet, rows.names, np.require(rows.table, requirements="W")
    states = table.view(Feed.dtype)[:, 0]
    before, were_roles = states["declared"].copy(), states["is_role"].copy()
    derived = engine.derived  # other names are about to be respelled
    plain = [name if name in derived else plain_name(name) for name in names]
    declare(states, plain, fleet.settings)
    changed = {
        key: before[name] != states["declared"][name] for name, key in _LEARNED_UNDER.items()
    }
    if roles := fleet.settings.roles:  # a role would take over the row
        changed[ROLE] = np.array([name in roles for name in names], np.bool_) & ~were_roles
    afresh = np.any(list(changed.values()), axis=0) & (states["readings"] > 0)
    if afresh.any():
        keys = [key for key, differs in changed.items() if differs[afresh].any()]
        allow_relearning(place, keys, picked(names, np.flatnonzero(afresh)), relearn)
        table[afresh] = 0
        declare(states, plain, fleet.settings)
    judged_anew = _judge_anew(states, before)
    slots = _admit(fleet, names, place)
    richer = (states["readings"] >= fleet.states["readings"][slots]) | afresh
    fleet.announce(slots)
    fleet.table[slots[richer]] = table if richer.all() else table[richer]
    engine.retention.uses.values[slots[richer]] = rows.uses[richer]
    engine.reordering.buffers.restore(slots[richer], rows.buffers)
    engine.groups.roster.restore(slots[richer], rows.members)
    return Loaded(slots, richer & ~afresh & ~judged_anew & (were_roles == states["is_role"]))


def _judge_anew(states: NDArray[np.void], before: NDArray[np.void]) -> NDArray[np.bool_]:
    """An alert on a limit that has changed must not wait for a reading, which may be days away.

    It is cleared here, and the next round of the fleet raises it again if it still holds.
    """
    declared, health, value = states["declared"], states["health"], states["last_value"]
    moved = np.any([before[key] != declared[key] for key in _LIMITS], axis=0)
    health["checks"][moved] = 0
    within = (declared["below"] <= value) & (value <= declared["above"])
    health["active"][moved & within] &= ~np.uint32(threshold.ALERT.mask | approaching.ALERT.mask)
    patient = before["stale_after"] != declared["stale_after"]
    health["active"][patient] &= ~np.uint32(stale.ALERT.mask)
    return moved | patient


def _admit(fleet: Fleet, names: list[str], place: str) -> Indexes:
    """Also where pinned feeds fill the budget, so that the others are evicted on the record."""
    slots = fleet.admit(names)
    if refused := picked(names, np.flatnonzero(slots < 0)):
        if pinned(refused, fleet.settings).any():
            raise StateError(f"{place} holds more pinned feeds than max_feeds. Raise it, or unpin.")
        pins = fleet.pinned.values.copy()
        fleet.pinned.values[:] = False
        slots[slots < 0] = fleet.admit(refused)
        fleet.pinned.values[: len(pins)] = pins
    return slots
