"""From numbers to values: missing markers, one unit for each feed, scale and range."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ....pipeline.readings import LARGEST_VALUE, NO_FEED, Outcome
from ....pipeline.wording import quote
from ..notes import Notes
from ..units import CURRENCY, Unit, find_unit
from .numbers import Numbers

_MOST_UNITS = 1_000_000
_UNIT_OR_MULTIPLE = {"K": "kelvins or thousands", "B": "bytes or billions"}
_REMEDY = "Export plain numbers (in Grafana, turn off Formatted data)."
_REMEDY_FOR_MONEY = (
    "Pass --value for another column, or --feed for the one that names the currency. "
    "Export plain numbers if there is none."
)


def finish_values(numbers: Numbers, missing: Sequence[float], scale: float) -> None:
    """Drop the markers, then scale, then drop what is out of range."""
    if missing:
        numbers.outcomes[np.isin(numbers.values, missing) & ~numbers.worded] = Outcome.MISSING
    if scale != 1.0:
        with np.errstate(over="ignore"):
            numbers.values = np.where(numbers.worded, numbers.values, numbers.values * scale)
    numbers.outcomes[np.abs(numbers.values) > LARGEST_VALUE] = Outcome.OUT_OF_RANGE
    if numbers.outcomes.any():
        numbers.values = np.where(numbers.outcomes == Outcome.ACCEPTED, numbers.values, np.nan)


class FeedUnits:
    """Keeps each feed in the first unit that it showed: after 950 W, 1.2 kW is 1200."""

    def __init__(self, notes: Notes, first: dict[str, str]) -> None:
        self._notes = notes
        self._first = first

    def convert(self, numbers: Numbers, names: Sequence[str], feeds: NDArray[np.int32]) -> None:
        indexes = numbers.unit_indexes
        if indexes is None:
            return
        self._notes.add("Units and currency signs beside numbers were taken off.")
        usable = (numbers.outcomes == Outcome.ACCEPTED) & (feeds != NO_FEED)
        bare_feeds = set(np.unique(feeds[usable & (indexes < 0)]).tolist())
        rows = np.flatnonzero(usable & (indexes >= 0))
        pairs = feeds[rows].astype(np.int64) * len(numbers.units) + indexes[rows]
        _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
        factors = np.ones(len(firsts))
        for pair in np.argsort(firsts):
            row = int(rows[firsts[pair]])
            name, unit = names[feeds.item(row)], numbers.units[indexes.item(row)]
            factors[pair] = self._factor(row, name, unit, feeds[row] in bare_feeds)
        with np.errstate(over="ignore"):
            numbers.values[rows] *= factors[codes]
        numbers.outcomes[rows[np.isnan(factors[codes])]] = Outcome.NOT_A_NUMBER

    def _factor(self, row: int, name: str, unit: Unit, also_bare: bool) -> float:
        kept = self._first.get(name) or unit.name
        first = find_unit(kept) or Unit(kept, kept, 1.0)
        if len(self._first) < _MOST_UNITS:
            self._first[name] = first.name
        if also_bare and (either := _UNIT_OR_MULTIPLE.get(unit.name)):
            self._notes.ambiguous(row, f"{unit.name} in {quote(name)} could be {either}. {_REMEDY}")
            return np.nan
        if unit.base != first.base:
            money = all(re.fullmatch(CURRENCY, it) or not find_unit(it) for it in (kept, unit.name))
            self._notes.ambiguous(
                row,
                f"{quote(name)} changes its unit from {first.name} to {unit.name}. "
                + (_REMEDY_FOR_MONEY if money else _REMEDY),
            )
            return np.nan
        if unit.size != first.size:
            self._notes.add(f"{unit.name} became {first.name} in feeds that began with that.")
        return unit.size / first.size
