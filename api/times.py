"""The ways in which Python callers give a time."""

from __future__ import annotations

import numbers
import time as clock
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TypeGuard

import numpy as np
import pandas as pd

from ..pipeline.readings import EARLIEST_TIME, LATEST_TIME, InputError
from ..pipeline.wording import duration

Duration = float | timedelta | np.timedelta64 | str
Time = float | datetime | np.datetime64 | Duration
Times = list[Time] | tuple[Time, ...] | range | np.ndarray | pd.Index | pd.Series

_REALS = (float, int, numbers.Real)  # made once, since a single reading takes only microseconds
_SPANS = (timedelta, np.timedelta64)
MANY = (list, tuple, range, np.ndarray, pd.Index, pd.Series)


def is_relative(time: object) -> TypeGuard[Duration]:
    return isinstance(time, _SPANS) or (isinstance(time, str) and time.lstrip().startswith("+"))


def duration_of(span: Duration) -> float:
    """Seconds. Text is such as "+1d" or "1h30m", or anything that pandas takes."""
    with suppress(TypeError, ValueError):
        if isinstance(span, str):
            return duration(span.strip().removeprefix("+"))
        if not isinstance(span, _SPANS):
            return float(span)
    with suppress(ValueError):
        if isinstance(delta := pd.Timedelta(span), pd.Timedelta):
            return delta.total_seconds()
    raise InputError(f'{span!r} is no duration. Give one such as "10min" or "+1d".')


def durations_of(spans: Duration | Sequence[Duration]) -> list[float]:
    if isinstance(spans, str):
        spans = spans.split(",")
    return [duration_of(span) for span in np.atleast_1d(np.array(spans, object))]


def seconds_of(time: Time | None) -> float:
    if time is None:
        return clock.time()
    if isinstance(time, _REALS) and not isinstance(time, np.timedelta64):
        return float(time)
    if isinstance(time, _SPANS):
        raise InputError(f"{time!r} is a duration, and a reading needs a time.")
    try:
        stamp = pd.Timestamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
        return (stamp if stamp.tzinfo else stamp.tz_localize(UTC)).timestamp()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{time!r} is no time. Give Unix seconds, a datetime or ISO text."
        ) from error


def moment_of(time: Time | None) -> float:
    """The time of a question. A reading whose time is out of range is counted instead."""
    seconds = seconds_of(time)
    if not EARLIEST_TIME <= seconds <= LATEST_TIME:
        raise InputError(f"{time!r} is no time from the year 1600 to 2999, in Unix seconds.")
    return seconds
