"""What a live service tells the engine of itself: its outages, and steps of its clock."""

from __future__ import annotations

import zlib

import numpy as np

from ..fleet.downtime import (
    ANY_SOURCE,
    FLAG_BITS,
    LOSSLESS,
    ON_ARRIVAL,
    SINCE,
    SOURCE,
    UNDATED,
    UNTIL,
)
from .core import Engine

MOST_OUTAGES = 256  # the latest are kept
_NUMBERS = 2 ** (16 - FLAG_BITS) - LOSSLESS - 1


def source_number(name: str) -> int:
    """It is the same after a restart. Two sources that share one excuse each other's outages."""
    return LOSSLESS + 1 + zlib.crc32(name.encode()) % _NUMBERS if name else ANY_SOURCE


def note_outage(engine: Engine, source: str, since: float, until: float) -> None:
    """Nothing could be heard from this source, or from any if it is "", between these times."""
    number, known = source_number(source), engine.fleet.outages
    touching = (known[:, SOURCE] == number) & (known[:, UNTIL] >= since)
    since = known[touching, SINCE].min(initial=since)
    until = known[touching, UNTIL].max(initial=until)
    outages = np.vstack([known[~touching], [since, until, number]])
    engine.fleet.outages = outages[np.argsort(outages[:, SINCE], kind="stable")][-MOST_OUTAGES:]


def note_step(engine: Engine, step: float, now: float) -> None:
    """The clock has jumped by `step` seconds, to `now`.

    A jump ahead may be time that did pass, as in a paused machine, so it is an outage. A jump back
    takes along the times that the clock gave, or they would be ahead of all that follow.
    """
    fleet, states = engine.fleet, engine.fleet.states
    stamped = states["provenance"] & ON_ARRIVAL > 0
    if step > 0:
        note_outage(engine, "", now - step, now)
    else:
        fleet.outages = fleet.outages[fleet.outages[:, SINCE] < now]
        fleet.outages[:, UNTIL] = np.minimum(fleet.outages[:, UNTIL], now)
    fleet.announce(np.flatnonzero(stamped))
    states["provenance"][stamped] |= UNDATED  # the gap to the next reading is not known
    cadence, health = states["cadence"], states["health"]
    ahead = np.flatnonzero(stamped & (cadence["last_time"] > now) & (step < 0))
    engine.reordering.buffers.close(ahead)
    last = cadence["last_time"][ahead] = np.minimum(cadence["last_time"][ahead] + step, now)
    for start in (health["first_time"], health["run_start"], states["presence"]["last_text"]):
        start[ahead] = np.minimum(start[ahead], last)
