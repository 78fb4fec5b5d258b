"""Columns of times: epochs, ISO 8601, written dates, or a declared format."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.readings import EARLIEST_TIME, LATEST_TIME, InputError
from ....pipeline.wording import quote
from ..names import means_date, stated_ticks
from ..notes import CellError, Notes
from ..rules import TICKS_PER_SECOND, Rules
from .arrays import (
    as_text,
    compute,
    distinct,
    from_numpy,
    is_number,
    matches,
    select,
    to_numpy,
    try_cast,
)
from .dates import DateReader, unknown_zone
from .numbers import NumberReader
from .spans import has_glued_spans, starts, without_glued_ends
from .zone_names import resolve_zone, split_off_zones
from .zones import to_utc

Floats = NDArray[np.float64]
Feeds = NDArray[np.int32]
Zones = str | pa.Array

_SMALLEST_EPOCH = 1e8  # 1973: smaller numbers count seconds from a start of their own
_LARGEST_SECONDS = 1e11
_EXCEL_1970 = 25569
_EXCEL_1990, _EXCEL_2050 = 32874, 54789
_MOST_ZONES = 1000
_LOOKED_AT = 1000
_ISO_TYPES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in ("UTC", None)]
_NUMBER = r"^[-+]?([0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?|[0-9]{1,3}([., '][0-9]{3})+([.,][0-9]*)?)$"
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class _Times(NamedTuple):
    seconds: Floats
    local: NDArray[np.bool_] | None = None  # which of them still lack their zone
    zones: pa.Array | None = None  # as the cells themselves name them


class TimeReader:
    """Turns cells into Unix seconds, or NaN. Written times are kept to the microsecond.

    With `from_start`, the first cells are those of a whole file, and not of any part of a stream.
    """

    def __init__(
        self, rules: Rules, notes: Notes, numbers: NumberReader, from_start: bool = False
    ) -> None:
        self._rules = rules
        self._notes = notes
        self._numbers = numbers
        self._dates = DateReader(rules, notes)
        self._unit_fits = self._glued_spans = False
        self._at_start = from_start

    def read(self, cells: pa.Array, column: str, feeds: Feeds, zones: Zones = "") -> Floats:
        """`zones` is what the table says of the zone of these times, for all or for each."""
        try:
            times, local, own = self._read(cells, column)
            if local is not None and local.any():
                rows = np.flatnonzero(local & (times >= EARLIEST_TIME) & (times <= LATEST_TIME))
                self._place(times, rows, feeds, zones if own is None else own)
        except CellError as error:
            self._notes.ambiguous(error.row, str(error))
            return np.full(len(cells), np.nan)
        self._at_start = False
        plausible = (times >= EARLIEST_TIME) & (times <= LATEST_TIME)
        return times if plausible.all() else np.where(plausible, times, np.nan)

    def _read(self, cells: pa.Array, column: str) -> _Times:
        if pa.types.is_date(cells.type):
            cells = cells.cast(pa.timestamp("ms"))
        if pa.types.is_timestamp(cells.type):
            return _stamps(cells)
        if pa.types.is_duration(cells.type):
            return _Times(_micros(cells) / 1e6)
        if self._rules.time_format not in (None, "excel"):
            return _formatted(as_text(cells), self._rules.time_format or "")
        if is_number(cells.type):
            return self._epochs(to_numpy(cells.cast(pa.float64(), safe=False)), column)
        texts = as_text(cells)
        if (parsed := try_cast(texts, pa.float64())) is not None:
            return self._epochs(to_numpy(parsed), column)
        self._glued_spans |= self._rules.strict and has_glued_spans(texts)
        if self._glued_spans:
            self._notes.add("A span of time was read as its start.")
            texts = without_glued_ends(texts)
        for kind in _ISO_TYPES:
            if (parsed := try_cast(texts, kind)) is not None:
                return _stamps(parsed)
        texts = compute.utf8_trim_whitespace(texts)
        # A span or a zone's name makes a cell longer, and looking at all would halve the speed.
        longest = texts.take(compute.top_k_unstable(compute.binary_length(texts), _LOOKED_AT))
        if split_off_zones(longest)[1] is None and starts(longest).equals(longest):
            return self._mixed(texts, column)
        texts, zones = split_off_zones(texts)
        if not (begun := starts(texts)).equals(texts):
            self._notes.add("A span of time was read as its start.")
        return self._mixed(begun, column)._replace(zones=zones)

    def _mixed(self, texts: pa.Array, column: str) -> _Times:
        numeric = matches(texts, _NUMBER)
        times, local = np.full(len(texts), np.nan), np.zeros(len(texts), np.bool_)
        rows = np.flatnonzero(~numeric)
        try:
            if len(rows):
                micros, local[rows] = self._dates.read(select(texts, ~numeric))
                times[rows] = micros / 1e6
            if len(rows := np.flatnonzero(numeric)):
                numbers = self._numbers.read(select(texts, numeric)).values
                if not np.isnan(times).all() and not self._rules.time_format:
                    # 42 among dates is no time.
                    numbers = np.where(np.abs(numbers) < _SMALLEST_EPOCH, np.nan, numbers)
                times[rows], unplaced, _ = self._epochs(numbers, column)
                local[rows] = False if unplaced is None else unplaced
        except CellError as error:
            raise CellError(int(rows[error.row]), str(error)) from None
        return _Times(times, local)

    def _place(self, times: Floats, rows: NDArray[np.intp], feeds: Feeds, zones: Zones) -> None:
        """Move these local times to UTC, from the zone that is stated, or else declared."""
        if isinstance(zones, str):
            stated, codes = [zones], np.zeros(len(rows), np.int32)
        else:
            stated, codes = distinct(as_text(zones).take(from_numpy(rows)))
        if len(stated) > _MOST_ZONES:
            raise CellError(rows[0], f"The rows name over {_MOST_ZONES:,} time zones.")
        groups: dict[float | str | None, list[int]] = {}
        for code, zone in enumerate(map(str.strip, stated) if len(rows) else ()):
            meaning = resolve_zone(zone) if zone else None
            if meaning is not None:
                self._notes.add("Times were read in the zone that the table states.")
            elif self._rules.zone:
                self._notes.add(f"Local times were read in {self._rules.zone}.")
            elif zone or len(stated) > 1:
                raise CellError(rows[np.argmax(codes == code)], unknown_zone(zone))
            else:
                self._notes.add("Times with no zone were read as UTC; --zone names another.")
            groups.setdefault(self._rules.zone if meaning is None else meaning, []).append(code)
        for meaning, members in groups.items():
            if meaning:
                some = rows[np.isin(codes, members)]
                micros = np.round(times[some] * 1e6)
                if isinstance(meaning, str):
                    times[some] = to_utc(micros, feeds[some], meaning, self._notes) / 1e6
                else:
                    times[some] = (micros - meaning * 1e6) / 1e6

    def _epochs(self, numbers: Floats, column: str) -> _Times:
        if self._rules.time_format == "excel":
            millis = np.round((numbers.clip(-1e9, 1e9) - _EXCEL_1970) * 86_400e3)
            return _Times(millis / 1e3, np.ones(len(numbers), np.bool_))
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        if np.isnan(low):
            return _Times(numbers)
        if unit := self._rules.time_unit:
            return _Times(self._declared(numbers, unit))
        dated = means_date(column)
        for digits, form in _COMPACT.items():
            century = 10 ** (digits - 2)
            if (dated or digits > 10) and low >= 19 * century and high < 21 * century:
                whole = from_numpy(np.nan_to_num(numbers).astype(np.int64))
                times = _formatted(as_text(whole), form)
                if np.isnan(times.seconds).mean() < 0.1:
                    self._notes.add(f"Times were read as {form}.")
                    return times
        if dated and high < _SMALLEST_EPOCH:
            row = int(np.argmin(np.isnan(numbers)))
            raise CellError(
                row,
                f"{numbers[row]:.15g} under {quote(column)} needs a format. Pass --time-format, "
                "such as %y%m%d or excel, or --time-unit s.",
            )
        if (ticks := stated_ticks(column)) != 1:
            self._notes.add(f"Times were read in the unit that {quote(column)} states.")
            return _Times(_seconds(numbers, np.float64(ticks)))
        if self._at_start and _like_days(numbers, column):
            row = int(np.argmax(numbers >= _EXCEL_1990))
            raise CellError(
                row,
                f"{numbers[row]:.15g} under {quote(column)} could be a spreadsheet's day or "
                "seconds. Pass --time-format excel, or --time-unit s.",
            )
        if high < _SMALLEST_EPOCH:
            self._notes.add("Times are small numbers, and were read as seconds.")
        if max(-low, high) < _LARGEST_SECONDS:
            return _Times(numbers)
        return _Times(_seconds(numbers, _ticks_by_size(numbers)))

    def _declared(self, numbers: Floats, unit: str) -> Floats:
        times = _seconds(numbers, np.float64(TICKS_PER_SECOND[unit]))
        by_size = _seconds(numbers, _ticks_by_size(numbers))
        too_far = (times < EARLIEST_TIME) | (times > LATEST_TIME)
        too_early = (times < _SMALLEST_EPOCH) & (by_size > 1e9) & (by_size < 4e9)
        absurd = too_far | too_early
        if absurd[~np.isnan(numbers)].all() and not self._unit_fits:
            row = int(np.argmax(absurd))
            raise CellError(
                row,
                f"With --time-unit {unit}, {numbers[row]:.19g} is in the year "
                f"{np.floor(1970 + times[row] / 31_556_952):.6g}. Pass another unit, or none.",
            )
        self._unit_fits = True
        return times


def _stamps(stamps: pa.Array) -> _Times:
    return _Times(_micros(stamps) / 1e6, np.full(len(stamps), not stamps.type.tz))


def _formatted(texts: pa.Array, form: str) -> _Times:
    import pandas as pd

    if "%" not in form:
        raise InputError(f"--time-format {quote(form)} should be like %d.%m.%Y, or excel.")
    cells = compute.utf8_trim_whitespace(texts).to_pandas()
    try:
        stamps = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {quote(form)} cannot be used: {error}.") from error
    return _Times(_micros(pa.array(stamps)) / 1e6, np.full(len(texts), "%z" not in form.lower()))


def _like_days(numbers: Floats, column: str) -> bool:
    """Whether nearly all numbers are a spreadsheet's days of our era, under a name with no unit."""
    if re.search(r"(?i)(?<![a-z])(s|secs?|seconds|elapsed|uptime)(?![a-z])", column):
        return False
    days = numbers[(numbers >= _EXCEL_1990) & (numbers < _EXCEL_2050)]
    if len(days) <= 0.9 * np.count_nonzero(~np.isnan(numbers)):
        return False
    steps = np.diff(np.unique(days))
    return not len(steps) or bool((steps % 60).any())  # whole minutes apart, they are seconds


def _ticks_by_size(numbers: Floats) -> Floats:
    ticks = np.array([1.0, 1e3, 1e6, 1e9])
    return ticks.take(np.searchsorted(_LARGEST_SECONDS * ticks[:-1], np.abs(numbers), "right"))


def _seconds(numbers: Floats, ticks: Floats | np.float64) -> Floats:
    return np.where(ticks == 1e9, np.round(numbers / 1e3) / 1e6, numbers / ticks)


def _micros(stamps: pa.Array) -> Floats:
    ticks = to_numpy(stamps.view(pa.int64()).fill_null(from_numpy(np.zeros(1, np.int64))[0]))
    per_second = TICKS_PER_SECOND[stamps.type.unit]
    micros = ((ticks + 500) // 1000) * 1.0 if per_second > 1e6 else ticks * (1e6 / per_second)
    return np.where(to_numpy(stamps.is_valid()), micros, np.nan) if stamps.null_count else micros
