"""Telling the columns that hold the time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.readings import InputError
from ....pipeline.wording import listing, quote
from .. import names
from ..cells.arrays import CellTable, as_text, compute, from_texts, join
from ..cells.dates import CLOCK_LIKE, DATE_LIKE, ZONED
from ..cells.zone_names import looks_like_zone, resolve_zone, zone_in_names
from ..rules import Columns, Rules
from .numbering import numbering
from .samples import SAMPLE_ROWS, CellKind, ColumnSample, Samples
from .statements import ReadTimes

_TIME_LIKE = re.compile(r"[-+.]?[0-9]")
_COMPACT_DATE = r"(19|20)[0-9]{2}[01][0-9][0-3][0-9]$"
_ZONE_COLUMN = re.compile(
    r".*(timezone|zeitzone|(utc|gmt|tz|zone)offset)(name|id|s|sec|seconds|hours|h)?"
)
_MAYBE_ZONE_COLUMN = re.compile(r"tz(name|cd|id|info)?|zone|.*offset|.*timezone.*|utc|gmt")
_HALF_OF_DAY = re.compile(r"(?i)[ap]\.?m\.?$")
_OF_TWELVE_HOURS = r"(.* )?(0?[1-9]|1[0-2])(:[0-9]{2}){1,2}"
_LARGEST_OFFSET = 14 * 60  # minutes
_FIRST_PARTS = ("", "01", "01", "00", "00", "00")  # from the year to the second


def dated_rows(times: ColumnSample) -> list[int]:
    """The sampled rows that have a time, and so are no footer or summary; all if none has."""
    cells = list(enumerate(times.cells))
    rows = [row for row, cell in cells if _TIME_LIKE.match(cell) or DATE_LIKE.match(cell)]
    return rows or list(range(len(cells)))


def time_candidates(samples: Samples) -> list[str]:
    """The columns that may hold the time or its date, with the likeliest first."""
    samples = _unreserved(samples)
    dates = [name for name, sample in samples.items() if _holds_dates(sample)]
    clocks, years = _clocks(samples), names.date_parts(samples)[:1]

    def preference(name: str) -> tuple[int, ...]:
        rank, sample = names.time_rank(name), samples[name]
        telling = name in dates or sample.epochs
        named = rank is not None and names.key(name) not in ("t", "year")
        # Beside a date that never changes, a time of day tells the rows apart.
        constant = not (sample.varies or clocks or years or sample.epochs)
        return (
            sample.kind is CellKind.EMPTY,
            not (named or sample.varies or clocks),
            not (telling or names.means_date(name)),
            names.means_other_time(name),
            constant and not _has_time_of_day(sample),
            not named,
            not telling,
            not sample.filled,
            not names.mentions_time(name),
            rank or 0,
        )

    candidates = [
        name
        for name, sample in samples.items()
        if name not in clocks
        and (
            names.time_rank(name) is not None
            or name in dates
            or ((names.mentions_time(name) or name == "column 1") and sample.epochs)
            or name in years
            or (names.means_date(name) and sample.mostly(_COMPACT_DATE))
        )
    ]
    if not candidates:
        raise InputError(
            f"No column holds dates or epochs. There are {listing(samples, 20)}. "
            "Pass --time COLUMN, and --time-format if its times are unusual."
        )
    return sorted(candidates, key=preference)


def time_columns(samples: Samples, best: str) -> tuple[str, ...]:
    """The column `best`, with any that complete it: a time of day, or the parts of a date."""
    found = _date_and_clock(samples, best)
    clock = samples[found[-1]]
    halves = [name for name, sample in _unreserved(samples).items() if sample.mostly(_HALF_OF_DAY)]
    # Beside times up to 23:59, such a column only groups the rows.
    return (*found, halves[0]) if halves and clock.always(_OF_TWELVE_HOURS) else found


def _date_and_clock(samples: Samples, best: str) -> tuple[str, ...]:
    samples, sample = _unreserved(samples), samples[best]
    parts = names.date_parts(name for name in samples if samples[name].always("[0-9]{1,4}"))
    if best in parts and not (_clocks(samples) and len(parts) != 3):
        return (*parts, *_clocks(samples)[:1])
    if not sample.distinct or sample.epochs or _has_time_of_day(sample):
        return (best,)
    order = list(samples)

    def preference(name: str) -> tuple[bool, bool, int, int]:
        distance = order.index(name) - order.index(best)
        paired = names.qualifiers(name) == names.qualifiers(best)
        return not paired, names.means_end(name), not names.mentions_time(name), abs(distance - 1)

    clocks = [name for name in _clocks(samples) if not names.means_duration(name)]
    if clocks and (_holds_dates(sample) or sample.mostly(_COMPACT_DATE)):
        return best, min(clocks, key=preference)
    for name, other in samples.items():
        same_days = map(str.startswith, other.cells, sample.cells)
        if other.kind is CellKind.DATE and _has_time_of_day(other) and all(same_days):
            return (name,)
    for name in samples if sample.repeats and not sample.always(r"[0-9.]{1,5}") else ():
        if name == best or not names.means_time_of_day(name) or not samples[name].varies:
            continue
        if numbering(samples[name]):
            return best, name
        if samples[name].always("[0-9]{1,4}") and 25 < max(map(int, samples[name].distinct)) < 100:
            raise InputError(
                f"{quote(name)} seems to number the intervals of each day, but no day is whole. "
                f"Export whole days, or pass --time {quote(best)} to read the dates alone."
            )
        if samples[name].mostly("[0-9]"):
            raise InputError(
                f"{quote(name)} seems to hold the time of day. Pass --time {quote(best)} "
                f'--time {quote(name)} and a --time-format such as "%Y-%m-%d %H".'
            )
    return (best,)


def with_stated_zone(
    samples: Samples, time: tuple[str, ...], read_times: ReadTimes
) -> tuple[str, ...]:
    """In place of a local time, columns that give the same moments as an epoch or with a zone."""

    def is_zoned(columns: tuple[str, ...]) -> bool:
        last = samples[columns[-1]]
        zoned = any(map(ZONED.search, last.cells[:1]))
        return zoned or bool(zone_in_names(columns)) or (last.epochs and len(columns) == 1)

    def read(columns: tuple[str, ...]) -> NDArray[np.float64]:
        return read_times(columns, [samples[name].texts for name in columns])

    if is_zoned(time) or not any(":" in cell for name in time for cell in samples[name].cells):
        return time
    for name in time_candidates(samples):
        if name in time or names.means_end(name) or names.means_other_time(name):
            continue
        other = (name,)
        if zone_in_names(other) and not _has_time_of_day(samples[name]):
            other = time_columns(samples, name)
        if is_zoned(other):
            # The local time may lack the seconds.
            minutes = read(time) // 60 - read(other) // 60
            minutes = minutes[np.isfinite(minutes)]
            shifted = len(minutes) and not (minutes % 15).any() and np.ptp(minutes) <= 60
            if shifted and 60 <= np.abs(minutes).max() <= _LARGEST_OFFSET:
                return other
    return time


def zone_columns(table: CellTable) -> list[str]:
    """The columns that tell each row's zone, the clearest first."""
    found: dict[str, bool] = {}
    for name, column in table.items():
        sure = _ZONE_COLUMN.fullmatch(names.key(name))
        if sure or _MAYBE_ZONE_COLUMN.fullmatch(names.key(name)):
            cells = {cell.strip() for cell in as_text(column[:SAMPLE_ROWS]).to_pylist()} - {""}
            if sure or (cells and all(map(looks_like_zone, cells))):
                found[name] = bool(cells) and None not in map(resolve_zone, cells)
    return sorted(found, key=lambda name: not found[name])


def refuse_side_by_side(samples: Samples, layout: Columns) -> None:
    """Stop where a value has a column of times of its own, other than the table's."""
    time = layout.time[0]
    owned = {
        name: value
        for name, value in pairwise(samples)
        if value in layout.value
        and (samples[name].kind is CellKind.DATE or samples[name].epochs)
        and (
            names.key(name) == names.key(time)
            or set() < names.qualifiers(name) <= names.qualifiers(value)
        )
    }
    for name, value in owned.items() if time in owned else ():
        pairs = zip(samples[name].cells, samples[time].cells, strict=True)
        if name not in layout.time and any(own and own != shared for own, shared in pairs):
            raise InputError(
                f"{quote(value)} has times of its own in {quote(name)}. Read one series at a "
                f"time, as with --time {quote(name)} --value {quote(value)}."
            )


def joined_stamps(columns: Sequence[str], cells: list[pa.Array], rules: Rules) -> pa.Array:
    """The cells of the time columns as one."""
    if len(cells) == 1:
        return cells[0]
    texts = [compute.utf8_trim_whitespace(as_text(column)) for column in cells]
    if not rules.time_format and (spread := names.date_parts(columns)):
        by_name = dict(zip(columns, texts, strict=True))
        parts = [compute.utf8_lpad(by_name.pop(name), 2, "0") for name in spread]
        parts += [pa.repeat(one, len(texts[0])) for one in from_texts(_FIRST_PARTS[len(parts) :])]
        clock = list(by_name.values()) or [join(parts[3:], ":")]
        return join([join(parts[:3], "-"), *clock], " ")
    # A date beside a time of day may carry a midnight of its own.
    day = compute.replace_substring_regex(texts[0], r"[ T]00:00[:.0]*$", "")
    if not rules.time_format:
        day = compute.replace_substring_regex(day, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    return join([day, *texts[1:]], " ")


def _unreserved(samples: Samples) -> Samples:
    return {name: one for name, one in samples.items() if names.key(name) not in ("feed", "value")}


def _holds_dates(sample: ColumnSample) -> bool:
    """Below a short table, lines of a footer may outnumber the dates."""
    if sample.kind is CellKind.TEXT:
        dated = [bool(DATE_LIKE.match(cell)) for cell in sample.cells if cell]
        return dated[0] and dated == sorted(dated, reverse=True)
    return sample.kind is CellKind.DATE


def _clocks(samples: Samples) -> list[str]:
    clocks = [name for name, sample in samples.items() if sample.kind is CellKind.CLOCK]
    # 18.10.00 is a time of day only beside another column of dates.
    dates = [name for name, sample in samples.items() if _holds_dates(sample)]
    return clocks or [
        name
        for name in (dates if len(dates) > 1 else ())
        if samples[name].mostly(CLOCK_LIKE)
        and names.mentions_time(name)
        and not names.means_date(name)
    ]


def _has_time_of_day(dates: ColumnSample) -> bool:
    return any(":" in cell and "00:00:00" not in cell for cell in dates.cells)
