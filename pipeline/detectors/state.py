"""What a row keeps for its alerts, and the log that kernels raise them into."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import kernel
from ...simd.records import Count, Flag, Record, Single, Small
from .durations import Durations
from .e_detector import EDetector
from .envelope import SeenRange
from .long_gaps import GapAges
from .repetition import Alternation
from .timetable import Timetable

# Each row is one alert. The first cell of row 0 counts the others.
Log = NDArray[np.float64]
SLOT, TIME, BIT, EVIDENCE = range(4)  # its columns
CLEARED = 32  # added to the bit, in a row that says that the alert ended
FIGURES = 6  # the most that a kernel's evidence may hold
# Withdrawing a limit clears these, and declarations cannot import the alerts.
THRESHOLD_BIT, APPROACHING_BIT = 7, 22
HISTORY = 20  # readings, before an undeclared feed can alert


class Excursion(Record):
    """The evidence of a jump or a drift, as it was when the alert was raised."""

    value: float
    expected: Single  # these three are measured from the envelope's origin
    low: Single
    high: Single
    calm_hours: Small  # since the feed was last out of character
    calm_moves: Small
    surprised: Small  # moves for which the last surprising reading still counts


class AlertState(Record, permanent=True):
    silences: Durations
    runs: Durations  # of one value, in readings; for an on/off feed or a role, of ON, in seconds
    first_time: float
    run_start: float
    run_readings: Count
    misses: EDetector
    outlook_misses: EDetector  # the same, an hour, a day and a week ahead
    losses: EDetector
    past_limit: Single  # the probability, when last checked
    checks: Small  # of the declared limits, since the last reading
    active: Count  # a bit for each alert
    heard_off: Flag  # or for a number, it has been 0
    wary_gaps: Small  # that are still to come, in which `stale` waits longer after a brief silence
    doubt_hours: Small  # that are left of the week since the intervals last failed
    relapsed: Flag  # they failed twice within such a week
    gap_ages: GapAges
    timetable: Timetable
    envelope: SeenRange
    episode: Excursion
    alternation: Alternation


def new_log(room: int) -> Log:
    """Rows that are never written take no memory."""
    log = np.empty((room + 1, EVIDENCE + FIGURES))
    log[0, 0] = 0.0
    return log


@kernel
def is_active(health: AlertState, bit: int) -> bool:
    return health.active & (1 << bit) != 0


@kernel
def clear_alert(health: AlertState, bit: int) -> None:
    health.active &= ~(1 << bit)


@kernel
def raise_alert(
    health: AlertState, slot: int, bit: int, time: float, evidence: Any, log: Log
) -> None:
    """An alert that is already active is not logged again."""
    if not is_active(health, bit):
        health.active |= 1 << bit
        write(log, slot, time, bit, evidence)


@kernel
def write(log: Log, slot: int, time: float, bit: int, evidence: Any) -> None:
    log[0, 0] += 1.0
    row = int(log[0, 0])
    log[row, SLOT], log[row, TIME], log[row, BIT] = slot, time, bit
    for place in range(len(evidence)):
        log[row, EVIDENCE + place] = evidence[place]


@kernel
def log_cleared(
    health: AlertState, slot: int, was_active: int, had_rows: float, time: float, log: Log
) -> None:
    """Log the end of each alert that was active, or was raised since the log had so many rows."""
    for row in range(int(had_rows) + 1, int(log[0, 0]) + 1):
        was_active |= 1 << int(log[row, BIT])
    for bit in range(CLEARED):
        if was_active & (1 << bit) and not is_active(health, bit):
            write(log, slot, time, CLEARED + bit, (0.0,))
