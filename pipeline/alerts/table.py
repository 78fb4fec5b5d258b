"""Every alert there is. Metrics, the page, Prometheus's rules and `audit` all follow this table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry, kernel
from ..detectors.state import BIT, CLEARED, EVIDENCE, Log, is_active, write
from ..fleet.row import Feed, feed_at
from .alert import Alert
from .findings import Cleared, Finding
from .kinds import (
    approaching,
    burn,
    drifted,
    frozen,
    idle,
    inverted,
    jumped,
    lossy,
    miscalibrated,
    noisy,
    offline,
    outflow,
    parted,
    saturated,
    shortfall,
    stale,
    starved,
    threshold,
    unavailable,
    unskilled,
)

ALERTS = (  # the most urgent first
    outflow.ALERT,
    threshold.ALERT,
    offline.ALERT,
    shortfall.ALERT,
    burn.ALERT,
    approaching.ALERT,
    saturated.ALERT,
    inverted.ALERT,
    frozen.ALERT,
    jumped.ALERT,
    stale.ALERT,
    starved.ALERT,
    unavailable.ALERT,
    parted.ALERT,
    drifted.ALERT,
    noisy.ALERT,
    lossy.ALERT,
    miscalibrated.ALERT,
    unskilled.ALERT,
    idle.ALERT,
)
SILENCES = stale.ALERT.mask | offline.ALERT.mask  # these are grouped by cause
_BY_BIT: dict[int, Any] = {alert.bit: alert for alert in ALERTS}


def _rows(log: Log, *, cleared: bool) -> list[list[Any]]:
    rows = log[1 : int(log[0, 0]) + 1]
    return rows[(rows[:, BIT] >= CLEARED) == cleared].tolist() if len(rows) else []


def read_cleared(logs: Iterable[Log], names: Sequence[str]) -> list[Cleared]:
    rows = (row[:EVIDENCE] for log in logs for row in _rows(log, cleared=True))
    return [Cleared(time, names[int(slot)], _BY_BIT[bit - CLEARED]) for slot, time, bit in rows]


def read_logs(logs: Iterable[Log], names: Sequence[str]) -> list[Finding]:
    found = []
    for log in logs:
        for row in _rows(log, cleared=False):
            slot, time, bit = row[:EVIDENCE]
            alert = _BY_BIT[bit]
            evidence = alert.evidence(*row[EVIDENCE : EVIDENCE + len(alert.evidence._fields)])
            found.append(Finding(time, names[int(slot)], alert, evidence))
    return sorted(found)


@kernel
def _write_none(feed: Feed, slot: int, time: float, log: Log) -> None:
    pass


def _and_write(write_others: Callable[..., None], alert: Alert) -> Callable[..., None]:
    """Kernels cannot loop over a table of functions, so the calls are chained."""
    bit, gather = alert.bit, alert.gather
    if gather is None:
        return write_others

    @kernel
    def write_all(feed: Feed, slot: int, time: float, log: Log) -> None:
        write_others(feed, slot, time, log)
        if is_active(feed.health, bit):
            write(log, slot, time, bit, gather(feed, time))

    return write_all


_write_active = reduce(_and_write, ALERTS, _write_none)


@entry
def log_active(table: NDArray[np.uint8], slots: NDArray[np.intp], time: float, log: Log) -> None:
    """Log each alert that these rows have active, with its evidence as of this time."""
    for slot in slots:
        _write_active(feed_at(table, slot), slot, time, log)
