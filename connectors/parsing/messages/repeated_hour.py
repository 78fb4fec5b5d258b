"""Local times in the hour that comes twice, when messages bring them one by one."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ....pipeline.readings import Batch
from ..cells.dates import ZONED

# A feed's last time and its usual gap, or NaNs.
Timeline = Callable[[str], tuple[float, float]]

_STEP = 900.0  # seconds; clocks change on a quarter of an hour
_NEAR = 0.25  # of the repeated stretch: a delay, or a step back, that is nothing unusual
_EPOCH = re.compile(r"[0-9.]{9,}")


def is_local(cell: object, time_format: str | None) -> bool:
    if time_format:
        return "%z" not in time_format.lower()
    if isinstance(cell, int | float):
        return 19e12 <= cell < 21e12  # digits such as 20261025023000
    text = str(cell).strip()[:64]
    if _EPOCH.fullmatch(text):
        return len(text) == 14 and text.isdigit()
    return not ZONED.search(text)


def repeated(times: NDArray[np.float64], zone: str) -> dict[int, tuple[float, float]]:
    """The rows whose local time came twice, each with both of its instants."""
    steps = np.floor(times / _STEP)
    found: dict[int, tuple[float, float]] = {}
    for step in np.unique(steps[~np.isnan(steps)]).tolist():
        early, late = _shifts(step * _STEP, zone)
        if early != late:
            for row in np.flatnonzero(steps == step).tolist():
                found[row] = times.item(row) + early, times.item(row) + late
    return found


def choose_passes(
    batch: Batch,
    doubts: Sequence[tuple[int, float, float, float]],
    timeline: Timeline,
    together: bool,
) -> list[int]:
    """Give each doubtful row its instant, and return those that begin or carry on a second pass.

    Each of `doubts` is a row, its two instants and its message's time, in the order of sending.
    The instant near the message's time is taken, or else the one that continues the feed's pace.
    """
    # Rows that came `together` may be in any order. If they hold both passes, the mapper saw that.
    told = {batch.feeds.item(row) for row, _, late, _ in doubts if batch.times[row] == late}
    if together:
        doubts = sorted(doubts, key=lambda doubt: batch.times.item(doubt[0]))
    timelines: dict[int, tuple[float, float]] = {}
    second: list[int] = []
    for row, early, late, sent in doubts:
        if (feed := batch.feeds.item(row)) < 0:
            continue
        last, pace = timelines.get(feed) or timeline(batch.names[feed])
        if not pace > 0:
            gaps = np.diff(np.unique(batch.times[batch.feeds == feed]))
            pace = float(np.median(gaps)) if len(gaps) else math.inf
        near = _NEAR * (late - early)
        if together and feed in told:
            time = batch.times.item(row)
        elif min(abs(sent - early), abs(sent - late)) < near:
            time = early if sent < early + near else late
        elif last > late + 4 * near:  # history, which says nothing of where the feed is now
            time = early
        else:
            on_pace = early <= last and abs(late - last - pace) < near  # as an hourly feed is
            time = late if early < last - near or on_pace else early
        if time == late and time > last:
            second.append(row)
        batch.times[row] = time
        fresh = math.isnan(last) or last > late + 4 * near
        timelines[feed] = time if fresh else max(time, last), pace
    return second


@lru_cache(4096)
def _shifts(time: float, zone: str) -> tuple[float, float]:
    """From this instant to the first and the second that have its local time."""
    local = datetime.fromtimestamp(max(time, 0.0), ZoneInfo(zone))
    first, second = (local.replace(fold=fold).timestamp() - local.timestamp() for fold in (0, 1))
    return first, second
