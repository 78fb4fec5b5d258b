"""Finding the row of column names below titles and export details."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from ..parsing import names
from ..parsing.cells.dates import DATE_LIKE
from ..parsing.cells.parser import CellParser
from ..parsing.cells.zone_names import zone_in_names
from ..parsing.rules import Rules
from .intervals import time_headings
from .options import FileOptions

ROWS_SEARCHED = 200
_NUMBER = re.compile(r"[^\w\s]{0,2}[0-9][-+0-9.,:e ]*")
_TIME_UNIT = re.compile(r"[(\[]?(ms|us|ns|min|h|(?:UTC|GMT)[-+0-9: ]*)[)\]]?")

Row = Sequence[str]


class Header(NamedTuple):
    columns: list[str]
    row: int | None  # None if the table has no header
    first_data_row: int
    score: tuple[bool, bool, bool, int]  # to compare ways of splitting the same text

    @property
    def notes(self) -> list[str]:
        if self.row is None:
            return ["There is no header, so columns go by their numbers."]
        skipped = self.first_data_row - 1
        return [f"Title or heading rows skipped: {skipped}."] if skipped else []


def find_header(rows: Sequence[Row], options: FileOptions) -> Header:
    """The header among a table's first rows."""
    rows = [[cell.strip() for cell in row] for row in rows]
    declared = {names.key(name) for name in options.columns.time if not name.isdecimal()} - {""}
    data = [_is_data(row, declared) for row in rows]
    if (top := _row_of_times(rows)) is not None:
        data[top] = False
    timed = [not data[number] and _names_time(row, declared) for number, row in enumerate(rows)]
    if top is not None:
        timed[top] = True

    def candidate(number: int) -> Header:
        row = rows[number]
        below = next((later for later in range(number + 1, len(rows)) if data[later]), number)
        fits = below > number and _filled_width(rows[below]) <= len(row)
        distinct = {cell for cell in row if cell and cell[0] not in "[("}  # those are units
        score = len(row) > 1, timed[number], fits, len(distinct)
        # Under names that leave the first column blank stand further headings, such as units.
        stacked = fits and not row[0] and not timed[number]
        return Header(names.unique(row), number, below if stacked else number + 1, score)

    if options.header_line:
        return _past_units(candidate(min(options.header_line, len(rows)) - 1), rows, data)
    labels = [number for number, row in enumerate(rows) if any(row) and not data[number]]

    widths = list(map(_filled_width, rows))

    def follows_data(number: int) -> bool:
        return any(data[above] and widths[above] >= widths[number] for above in range(number))

    def rows_headed(header: Header) -> int:
        """A line of details may be as wide as the header, but has no long run of data below."""
        below = dropwhile(operator.not_, data[header.first_data_row :])
        return 0 if follows_data(header.row or 0) else len(list(takewhile(bool, below)))

    candidates = list(map(candidate, labels))
    # A summary of one row, under names of its own, may stand above the table.
    for summary, header in pairwise(one for one in list(candidates) if timed[one.row or 0]):
        between = data[summary.first_data_row : header.row]
        apart = not any(rows[(header.row or 0) - 1]) and summary.columns != header.columns
        if apart and sum(between) == 1 < sum(data[header.first_data_row :]):
            candidates.remove(summary)
    most = max((header.score for header in candidates), default=None)
    tied = [header for header in candidates if header.score == most]
    best = max(tied, key=rows_headed, default=None)
    first = data.index(True) if any(data) else 0
    if best and options.header_line is None:
        row = best.row or 0
        if not any(data) or (len(best.columns) > 1 and (timed[row] or not follows_data(row))):
            return _past_units(best, rows, data)
    width = max(map(len, rows), default=0)
    return Header(names.unique([""] * width), None, 0, (any(data), False, False, len(rows[first])))


def _row_of_times(rows: Sequence[Row]) -> int | None:
    """The row, above all other dates, whose columns are named by days or times of day."""
    for number, (row, below) in enumerate(pairwise([*rows, []])):
        dated = [bool(DATE_LIKE.match(cell)) for cell in row]
        plain = len(row) > 2 and not dated[0]
        if plain and (slots := time_headings(row)):
            under = [cell for name, cell in zip(row, below, strict=False) if name in slots]
            times = any(DATE_LIKE.match(cell) or ":" in cell for cell in under)
            beside = any(_NUMBER.fullmatch(cell) for cell in row if cell not in slots)
            if any(under) and not times and not beside and (any(dated) or _is_data(below, set())):
                return number
        if len(row) > 2 and _is_data(row, set()) and _is_data(below, set()) and all(row[:3]):
            break
    return None


def _past_units(header: Header, rows: Sequence[Row], data: Sequence[bool]) -> Header:
    """Loggers put rows of units and of statistics between the names and the first reading."""
    first = header.first_data_row
    if True not in data[first:]:
        return header
    parser, columns = CellParser(Rules()), list(header.columns)
    for number, row in enumerate(rows[first : data.index(True, first)], first):
        if any(sum(map(str.isdigit, cell)) > 4 or parser.parse(cell).worded for cell in row):
            break
        first = number + 1 if any(row) else first
        for at, (name, cell) in enumerate(zip(header.columns, row, strict=False)):
            if names.mentions_time(name) and (unit := _TIME_UNIT.fullmatch(cell)):
                columns[at] = f"{name} ({unit[1]})"
            elif names.mentions_time(name) and (zone := zone_in_names([cell])):
                columns[at] = f"{name} ({zone})"
    return header._replace(columns=names.unique(columns), first_data_row=first)


def _names_time(row: Row, declared: set[str]) -> bool:
    return any(names.time_rank(cell) is not None or names.key(cell) in declared for cell in row)


def _is_data(row: Row, declared: set[str]) -> bool:
    """Whether the row has a date or a number. Beside "time", a number may name a column."""
    if len(row) < 2:
        return False
    if _NUMBER.fullmatch(row[0]) or any(map(DATE_LIKE.match, row)):
        return True
    return any(map(_NUMBER.fullmatch, row)) and not _names_time(row, declared)


def _filled_width(row: Row) -> int:
    return max((number for number, cell in enumerate(row, 1) if cell), default=0)
