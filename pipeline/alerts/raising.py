"""Put a feed's alert into the log, with the evidence that its state gives."""

from __future__ import annotations

from ...simd.compiling import kernel
from ..fleet.row import Feed
from .record import (
    FROZEN,
    MISCALIBRATED,
    SATURATED,
    STALE,
    THRESHOLD,
    Evidence,
    Log,
    activate,
    is_active,
    write,
)


@kernel
def evidence(feed: Feed, alert: int, time: float) -> Evidence:
    health = feed.health
    if alert == STALE:
        return time - feed.cadence.last_time, health.silences.longest[0], feed.cadence.pace, 0.0
    if alert == FROZEN:
        return float(health.run_readings), health.runs.longest[0], feed.last_value, 0.0
    if alert == SATURATED:
        return time - health.run_start, health.runs.longest[0], float(health.run_readings), 0.0
    if alert == THRESHOLD:
        return health.past_limit, feed.declared.below, feed.declared.above, feed.last_value
    return (health.misses if alert == MISCALIBRATED else health.losses).lately, 0.0, 0.0, 0.0


@kernel
def raise_alert(feed: Feed, slot: int, alert: int, time: float, log: Log) -> None:
    if activate(feed.health, alert):
        write(log, slot, time, alert, evidence(feed, alert, time))


@kernel
def write_active(feed: Feed, slot: int, time: float, log: Log) -> None:
    for alert in range(THRESHOLD + 1):
        if is_active(feed.health, alert):
            write(log, slot, time, alert, evidence(feed, alert, time))
