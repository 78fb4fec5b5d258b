"""The ways in which Python callers give a time."""

from __future__ import annotations

import numbers
import time as clock
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from ..pipeline.readings import EARLIEST_TIME, LATEST_TIME, InputError

Time = float | datetime | np.datetime64 | str

_REALS = (float, int, numbers.Real)  # made once, since a single reading takes only microseconds


def seconds_of(time: Time | None) -> float:
    if time is None:
        return clock.time()
    if isinstance(time, _REALS):
        return float(time)
    try:
        stamp = pd.Timestamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
        return (stamp if stamp.tzinfo else stamp.tz_localize(UTC)).timestamp()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{time!r} is no time. Give Unix seconds, a datetime or ISO text."
        ) from error


def moment_of(time: Time | None) -> float:
    """The time of a question. A reading with such a fault is counted instead."""
    seconds = seconds_of(time)
    if not EARLIEST_TIME <= seconds <= LATEST_TIME:
        raise InputError(f"{time!r} is no time from the year 1600 to 2999, in Unix seconds.")
    return seconds
