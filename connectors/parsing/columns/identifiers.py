"""Columns of numbers that measure nothing: codes, counters of rows, and parts of the date."""

from __future__ import annotations

from itertools import pairwise

from .. import names
from .samples import SAMPLE_ROWS, CellKind, ColumnSample, Samples

# So many steps of 1 in a row show a counter: fewer if it starts at 0 or 1, and more otherwise.
_SHORT_RUN, _LONG_RUN = 3, 20
_CALENDAR = {"year": 2100, "month": 12, "week": 53, "weekday": 7, "dayofweek": 7, "hour": 24}
_CALENDAR |= {"minute": 59, "dayofyear": 366, "doy": 366}


def identifiers(samples: Samples) -> list[str]:
    """The columns that name or count things. Cells alone never rule out every value."""
    named = [name for name in samples if names.means_identifier(name)]
    numeric = [
        name for name, one in samples.items() if one.kind is CellKind.NUMBER and name not in named
    ]
    seeming = [
        name
        for name in numeric
        if not names.means_quantity(name)
        and (
            _is_code(samples[name])
            or _counts_rows(name, samples[name])
            or _is_calendar(name, samples)
        )
        and samples[name].always(r"[0-9]+")
    ]
    return named + (seeming if len(seeming) < len(numeric) else [])


def _is_code(sample: ColumnSample) -> bool:
    """Whether a few long numbers recur, as EANs and IMEIs do. Round ones are bytes or wei."""
    codes = sample.distinct
    return (
        2 * len(codes) <= len(sample.cells)
        and len(set(map(len, codes))) == 1
        and sample.always(r"[0-9]{13,22}")
        and any(int(code) % 512 and int(code) % 1000 for code in codes)
    )


def _counts_rows(name: str, sample: ColumnSample) -> bool:
    if not (sample.leading or names.may_count_rows(name)):
        return False
    steps = [later - one for one, later in pairwise(sample.numbers[:SAMPLE_ROWS])]
    by_one = max(steps.count(1), steps.count(-1))
    if names.may_count_rows(name):  # a logger may restart, or lose a record
        return 2 * by_one > len(steps)
    needed = _SHORT_RUN if min(sample.numbers) <= 1 else _LONG_RUN
    return by_one == len(steps) >= needed


def _is_calendar(name: str, samples: Samples) -> bool:
    key = names.key(name)
    largest = 31 if key == "day" and "month" in map(names.key, samples) else _CALENDAR.get(key)
    return largest is not None and not any(n > largest for n in samples[name].numbers)
