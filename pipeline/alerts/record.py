"""What is kept about a feed's health, and the log that kernels raise alerts into."""

from __future__ import annotations

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import kernel
from ...simd.records import Count, Flag, Record, Single, Small
from .bets import Bet
from .spells import Spells

# A row is a slot, a time, an alert and its Evidence. The first cell of row 0 counts the others.
Log = NDArray[np.float64]
Evidence = tuple[float, float, float, float]  # `findings.words` reads these, alert by alert
LOG_WIDTH = 7
DISSIPATIVE = 2.0  # a role's last piece of evidence; a unitary role gives its pole


class Alert(IntEnum):
    SATURATED = 0
    INVERTED = 1
    FROZEN = 2
    STALE = 3
    STARVED = 4
    MISCALIBRATED = 5
    UNSKILLED = 6
    THRESHOLD = 7

    @property
    def label(self) -> str:
        return self.name.lower()


SATURATED, INVERTED, FROZEN, STALE, STARVED, MISCALIBRATED, UNSKILLED, THRESHOLD = map(int, Alert)


class AlertState(Record, permanent=True):
    silences: Spells
    runs: Spells  # of one value, in readings; for an on/off feed or a role, of ON, in seconds
    first_time: float
    run_start: float
    run_readings: Count
    misses: Bet
    losses: Bet
    past_limit: Single  # the probability, when last checked
    checks: Small  # of the declared limits, since the last reading
    active: Small  # a bit for each Alert
    heard_off: Flag


def new_log(room: int) -> Log:
    """Rows that are never written take no memory."""
    log = np.empty((room + 1, LOG_WIDTH))
    log[0, 0] = 0.0
    return log


@kernel
def is_active(health: AlertState, alert: int) -> bool:
    return health.active & (1 << alert) != 0


@kernel
def clear_alert(health: AlertState, alert: int) -> None:
    health.active &= ~(1 << alert)


@kernel
def activate(health: AlertState, alert: int) -> bool:
    """Whether the alert is new."""
    before = health.active
    health.active |= 1 << alert
    return health.active != before


@kernel
def write(log: Log, slot: int, time: float, alert: int, evidence: Evidence) -> None:
    log[0, 0] += 1.0
    row = log[int(log[0, 0])]
    row[0], row[1], row[2] = slot, time, alert
    row[3], row[4], row[5], row[6] = evidence
