"""`offline`: a device, or its broker, has said so on an availability or last-will topic."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...detectors.state import THRESHOLD_BIT, Log, clear_alert, is_active, raise_alert
from ...fleet.row import Feed
from ...wording import spoken
from ..alert import Alert, Severity

BIT = 16
REMEDY = "Check the device's power, battery and link."


class Offline(NamedTuple):
    seconds: float

    def describe(self) -> str:
        lasted = f", and has for {spoken(self.seconds)}" if self.seconds >= 1.0 else ""
        return f"says that its device is offline{lasted}. {REMEDY}"


@kernel
def gather(feed: Feed, time: float) -> Offline:
    return Offline(time - feed.health.run_start)


ALERT = Alert(
    bit=BIT,
    label="offline",
    severity=Severity.WARNING,
    evidence=Offline,
    gather=gather,
    summary="{feed} says that its device is offline",
    remedy=REMEDY,
)


@kernel
def is_availability(feed: Feed) -> bool:
    """It speaks only when something changes, so no other alert applies to it.

    The name is not enough: a machine's availability may be a percentage.
    """
    return feed.declared.availability and feed.said_on_off


@kernel
def note(feed: Feed, slot: int, time: float, value: float, worded: bool, log: Log) -> None:
    """Call this for each reading of a feed that is named like an availability topic."""
    health = feed.health
    says_so = worded or feed.said_on_off
    if says_so:  # stored state may have alerts that nothing else would clear
        health.active &= 1 << BIT | 1 << THRESHOLD_BIT
    if value != 0.0 or not says_so:
        clear_alert(health, BIT)
    elif not is_active(health, BIT):
        health.run_start = time
        raise_alert(health, slot, BIT, time, Offline(0.0), log)
