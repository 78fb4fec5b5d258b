"""The alert on a belief that is past a declared limit, with a reading or through a silence."""

from __future__ import annotations

import math

from ...simd.compiling import kernel
from ..fleet.row import Feed
from .raising import raise_alert
from .record import (
    THRESHOLD,
    Log,
    clear_alert,
    is_active,
)


@kernel
def next_check(feed: Feed) -> float:
    """When to check the declared limits: on each reading, and then at ages that grow by a fifth."""
    health, cadence = feed.health, feed.cadence
    if not feed.declared.probability or feed.readings == 0:
        return math.inf
    if health.checks == 0:
        return cadence.last_time
    if is_active(health, THRESHOLD) or cadence.gaps == 0 or health.checks > 100:
        return math.inf
    return cadence.last_time + cadence.pace * 2.0 ** (0.25 * (health.checks - 5))


@kernel
def foresight(feed: Feed) -> float:
    """A raised threshold is checked one mean gap ahead, so that it clears only with a margin.

    A switch that is back within its limit has all the margin that it can have.
    """
    return feed.cadence.pace if feed.numeric and is_active(feed.health, THRESHOLD) else 0.0


@kernel
def note_check(feed: Feed, slot: int, time: float, past_limit: float, log: Log) -> None:
    health = feed.health
    health.checks += 1
    health.past_limit = past_limit
    if is_active(health, THRESHOLD):
        if past_limit < 0.125 * feed.declared.probability:
            clear_alert(health, THRESHOLD)
    elif past_limit >= feed.declared.probability:
        raise_alert(feed, slot, THRESHOLD, time, log)
