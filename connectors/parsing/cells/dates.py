"""Dates as people write them, with or without a time of day and an offset."""

from __future__ import annotations

import re
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.wording import quote
from ..notes import Notes
from ..rules import Rules
from .arrays import as_text, compute, distinct, from_numpy, from_texts, join, to_numpy
from .zone_names import resolve_zone, zone_in_names

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NUMERIC_DATE = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})\.?")
DATE_LIKE = re.compile(
    rf"(?i)\s*(?:(?:{_NUMERIC_DATE.pattern}|[0-9]{{8}}(?=T[0-9]{{4}}))(?:$|[\sT_,Z])"
    rf"|[0-9]{{4}}-[01][0-9]\s*$|(?:[a-z]{{1,12}},? )?(?:[0-9]{{1,4}}\w{{0,2}}[-./ ]+)?"
    rf"(?:{_MONTH})[a-z]{{0,6}}[-./, ]+[0-9])"
)
CLOCK_LIKE = re.compile(r"(?i)\s*[0-9]{1,2}(?::[0-9]{2}|\.[0-9]{2}\.[0-9]{2}\s*$|\s*[ap]m)")
ZONED = re.compile(r"(?i)[0-9][:T][0-9.,]+ ?(?:[ap]m )?(?:Z\b|UTC|GMT|[-+][0-9]{2})")

# Dates repeat, so each distinct one is parsed once; only the clock is read row by row.
_PARTS = (
    r"(?i)^(?P<date>.{6,40}?)(?:(?:,?\s+(?:at\s+|-\s+)?|[T_])(?P<hour>\d{1,2})"
    r"(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,12}))?)?"
    r"|(?P<whole>[\s\pZ]*[ap]m))(?P<rest>(?:[^\d.:].{0,60})?))?$"
)
_BASIC_ISO = r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)"
_REST = re.compile(
    r"(?i)\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>[a-z]{1,5})?\s*"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?[0-9])(?::?(?P<minutes>[0-5][0-9]))?)?"
    r"(?P<aside>\s*[(\[].*[)\]]|\s+[a-z]{3,5})?\s*(?P<year>[0-9]{4})?"
)
_EPOCH = date(1970, 1, 1).toordinal()


class _Rest(NamedTuple):
    """What follows the clock."""

    offset: float = 0.0  # NaN if it cannot be read
    local: bool = True
    half: int = -1  # 0 for AM, 12 for PM
    year: str = ""
    abbreviation: str = ""


class DateReader:
    """Reads written times. Whether the day or the month comes first is settled by the table."""

    def __init__(self, rules: Rules, notes: Notes) -> None:
        self._rules = rules
        self._notes = notes
        self._examples: dict[bool, str] = {}  # a date that can only be day first, or only not

    def read(self, texts: pa.Array) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Microseconds since 1970 or NaN, and which of them are local times."""
        texts = compute.replace_substring_regex(texts, _BASIC_ISO, r"\1-\2-\3T\4:\5:\6")
        found = compute.extract_regex(texts, _PARTS)
        parts = {
            field.name: as_text(column)
            for field, column in zip(found.type, found.flatten(), strict=True)
        }
        endings, codes = distinct(join([parts["whole"], parts["rest"]], ""))
        rests = [_read_rest(ending) for ending in endings]
        offsets = np.array([rest.offset for rest in rests], np.float64).take(codes)
        for code, rest in enumerate(rests):
            if rest.abbreviation and not self._rules.zone:
                offsets[codes == code] = np.nan
                self._notes.ambiguous(
                    int(np.argmax(codes == code)), unknown_zone(rest.abbreviation)
                )
        years = from_texts([rest.year for rest in rests]).take(from_numpy(codes))
        days = self._days(join([parts["date"], years], " "))

        hour, minute, second = (_digits(parts[name]) for name in ("hour", "minute", "second"))
        halves = np.take([rest.half for rest in rests], codes)
        valid = (hour < 24) & (minute < 60) & (second <= 60) | (hour == 24) & (minute + second == 0)
        valid &= (halves < 0) | (hour <= 12)
        hour = np.where(halves < 0, hour, hour % 12 + halves)
        seconds = days * 86400 + hour * 3600 + minute * 60 + second - offsets
        fraction = _digits(compute.ascii_rpad(parts["fraction"], 12, "0"))
        micros = np.where(valid, seconds * 1e6 + np.floor(fraction / 1e6 + 0.5), np.nan)
        return micros, np.take([rest.local for rest in rests], codes)

    def _days(self, dates: pa.Array) -> NDArray[np.float64]:
        texts, codes = distinct(dates)
        texts = [text.strip(" ,") for text in texts]
        either = np.array([_both_ways(text, self._rules.day_first is not None) for text in texts])
        day_first, month_first = either.T
        if self._rules.day_first is not None:
            return (day_first if self._rules.day_first else month_first).take(codes)

        for order, (fits, other) in {True: either.T, False: either.T[::-1]}.items():
            for code in np.flatnonzero(np.isnan(other) & ~np.isnan(fits))[:1]:
                self._examples.setdefault(order, texts[code])
        differing = np.flatnonzero((day_first != month_first) & ~np.isnan(either).all(axis=1))
        if not len(differing):
            return day_first.take(codes)
        dotted = all("." in texts[code] for code in differing)  # only ever written day first
        if len(self._examples) == 1 or (dotted and not self._examples):
            order = False not in self._examples
            self._notes.add(f"Dates have the {'day' if order else 'month'} first.")
            return (day_first if order else month_first).take(codes)

        if self._examples:
            one, other = (quote(self._examples[order]) for order in (True, False))
            cause = f"{one} has the day first, but {other} has the month first"
        else:
            one, other = (date.fromordinal(int(day) + _EPOCH) for day in either[differing[0]])
            cause = f"{quote(texts[differing[0]])} could be "
            cause += f"{one.day} {one:%B} or {other.day} {other:%B}"
        row = int(np.argmax(codes == differing[0]))
        self._notes.ambiguous(row, f"{cause}. Pass --day-first or --month-first.")
        return np.where(day_first == month_first, day_first, np.nan).take(codes)


def unknown_zone(zone: str) -> str:
    return (
        f"{quote(zone) if zone else 'This row'} does not say which time zone is meant. "
        "Pass --zone with a name such as Europe/Berlin."
    )


def _digits(texts: pa.Array) -> NDArray[np.float64]:
    return to_numpy(compute.ascii_lpad(texts, 1, "0").cast(pa.float64()))


def _read_rest(text: str) -> _Rest:
    parts = _REST.fullmatch(text)
    if not parts:
        return _Rest(offset=np.nan)
    offset = int(parts["hours"] or 0) * 3600 + int(parts["minutes"] or 0) * 60
    zone = (parts["zone"] or "").upper()
    if not zone and not parts["sign"] and (aside := zone_in_names([parts["aside"] or ""])):
        stated = resolve_zone(aside)
        zone, offset = ("UTC", stated) if isinstance(stated, float) else (aside, 0)
    local = not parts["sign"] and zone not in ("Z", "UTC", "GMT")
    return _Rest(
        offset=-offset if parts["sign"] == "-" else offset,
        local=local,
        half={"a": 0, "p": 12}.get((parts["half"] or "").lower(), -1),
        year=parts["year"] or "",
        abbreviation=zone if local and zone != "UHR" else "",
    )


def _both_ways(text: str, year_last: bool) -> tuple[float, float]:
    """Days since 1970 with the day first, and with the month first. NaN where that fails."""
    numeric = _NUMERIC_DATE.fullmatch(text)
    if not numeric:
        day = _spelled_out(text) if DATE_LIKE.match(text) else np.nan
        return day, day
    first, mark, second, last = numeric.groups()
    if len(first) == 4:
        day = _day(first, second, last)
        return day, day
    if len(last) == 2 and mark == "-" and not year_last:  # 26-01-05 may as well begin with its year
        return np.nan, np.nan
    return _day(last, second, first), _day(last, first, second)


def _day(year: str, month: str, day: str) -> float:
    try:
        full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        return date(full_year, int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return np.nan


def _spelled_out(text: str) -> float:
    from dateutil import parser

    # The parser fills gaps from a default, so two defaults show up a missing year.
    try:
        one, other = (
            parser.parse(text, default=datetime(year, 1, 1), ignoretz=True) for year in (2000, 2004)
        )
    except (ValueError, ArithmeticError):
        return np.nan
    whole_day = one == other and one.time() == datetime.min.time()
    return one.toordinal() - _EPOCH if whole_day else np.nan
