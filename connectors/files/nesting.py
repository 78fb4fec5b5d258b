"""Rows that stand in a list inside a JSON record, such as a device's samples."""

from __future__ import annotations

import re
from typing import Any

from ...pipeline.readings import LONGEST_FEED_NAME, InputError
from ..parsing import names
from ..parsing.cells.dates import CLOCK_LIKE, DATE_LIKE
from ..parsing.cells.records import Record, flatten

_DEEPEST = 8
_SAMPLE = 20
_TERSE_TIMES = ("dt", "x")
_MOST_INHERITED, _FREE_CELLS = 30, 100_000
_EPOCH = re.compile(r"[12][0-9]{9}([0-9]{3})*(\.[0-9]*)?")
_READING = re.compile(r"(?i)\W{0,2}[0-9].*|on|off|true|false")
_NOT_A_SERIES = re.compile(r"(?i)(page|part|chunk|batch)[-_ 0-9]*")


def is_time(cell: Any) -> bool:
    text = str(cell)[:64] if type(cell) in (str, int, float) else ""
    return bool(_EPOCH.fullmatch(text) or DATE_LIKE.match(text))


def time_field(record: Record) -> str | None:
    """The field that holds the record's time."""
    cells = {name: cell for name, cell in record.items() if type(cell) in (str, int, float)}
    for name in cells:
        if names.time_rank(_leaf(name)) is not None:
            return name
    for name, cell in cells.items():
        named = names.mentions_time(name) or _leaf(name) in _TERSE_TIMES
        if (named or (type(cell) is str and not cell.isdecimal())) and is_time(cell):
            return name
    return None


def unnested(record: Record, depth: int = _DEEPEST) -> list[Record]:
    """The rows in a flat record's lists, each with the record's other fields; else the record."""
    tables, taken = tables_in(record, depth)
    if not tables:
        return [record]
    own = {name: _short(cell) for name, cell in record.items() if name not in taken}
    time, readings = time_field(own), [name for name in own if _is_reading(name, own[name])]
    if not time and not any(type(cell) is str or _is_label(name) for name, cell in own.items()):
        # Only a number, such as a floor's, can tell this record's rows from the next one's.
        number = next((name for name in readings if type(own[name]) is int), None)
        own = {f"{name} id" if name == number else name: cell for name, cell in own.items()}
    rows: list[Record] = []
    shared = set.intersection(*(set(name.split(".")) for name in tables))
    for name, table in tables.items():
        their_time = time_field(table[0])
        clocks = bool(their_time and CLOCK_LIKE.match(str(table[0][their_time])))  # of a date
        if time and readings and not their_time:
            own |= _as_fields(name, table)
            continue
        passed = {
            field: cell
            for field, cell in own.items()
            if not (time and their_time and ((field == time and not clocks) or field in readings))
        }
        series = ".".join(part for part in name.split(".") if part not in shared)
        if len(tables) > 1 and not (_NOT_A_SERIES.fullmatch(series) or is_time(series)):
            passed["series"] = series or _leaf(name)
        if len(passed) > _MOST_INHERITED and len(passed) * len(table) > _FREE_CELLS:
            raise InputError(
                f"Over {_MOST_INHERITED} fields stand beside a long list of rows. Export the rows "
                "as JSON Lines, with the fields that they need."
            )
        passed = {
            f"outer {field}" if field in table[0] else field: passed[field] for field in passed
        }
        better = time or ("time" if their_time in _TERSE_TIMES else their_time)
        if their_time and better and better != their_time and not clocks:
            table = [{better if it == their_time else it: row[it] for it in row} for row in table]
        rows += [passed | row for row in table]
    return [own, *rows] if time and readings else rows


def tables_in(record: Record, depth: int = _DEEPEST) -> tuple[dict[str, list[Record]], set[str]]:
    """The rows in the record's lists by their names, and the fields that they were made of."""
    lists = {name: cell for name, cell in record.items() if type(cell) is list and cell and depth}
    tables, taken = {}, set[str]()
    for name, items in lists.items():
        prefix, rows, used = name.removesuffix(_leaf(name)), [], [name]
        if all(type(item) is dict for item in items):
            rows = [row for item in items for row in unnested(flatten(item), depth - 1)]
        elif all(type(item) is list for item in items):
            header = lists.get(used_header := prefix + "columns")
            rows, used = _of_rows(items, header, name), [name, used_header]
        elif names.time_rank(_leaf(name).removesuffix("s")) is not None and name not in taken:
            used = [it for it in lists if it.startswith(prefix) and len(lists[it]) == len(items)]
            header = ["time" if it == name else it.removeprefix(prefix) for it in used]
            header = ["value" if it == "values" else it for it in header]
            rows = [dict(zip(header, row)) for row in zip(*map(lists.get, used))]  # noqa: B905
            name = prefix.removesuffix(".") or name
        if any(map(_is_row, rows[:_SAMPLE])):
            tables[name] = rows
            taken.update(used)
    return tables, taken


def _of_rows(items: list[list[Any]], header: list[Any] | None, name: str) -> list[Record]:
    first = items[0]
    if header is None or len(header) != len(first):
        timed = [at for at, cell in enumerate(first[:2]) if is_time(cell)]
        if not timed or len(first) < 2:
            return []
        header = ["value"] if len(first) == 2 else [f"field {n}" for n in range(1, len(first))]
        header.insert(timed[-1 if _leaf(name) == "datapoints" else 0], "time")  # Graphite's order
    titles = [str(it.get("name", it.get("text")) if type(it) is dict else it) for it in header]
    return [dict(zip(titles, item, strict=False)) for item in items]


def _is_row(record: Record) -> bool:
    """Whether it has a reading, and says when or of what. A list of tags or labels has none."""
    if not any(_is_reading(name, cell) for name, cell in record.items()):
        return False
    return bool(time_field(record)) or any(map(_is_label, record))


def _is_label(name: str) -> bool:
    return names.means_feed(_leaf(name)) or names.may_qualify_feed(_leaf(name))


def _is_reading(name: str, cell: Any) -> bool:
    if type(cell) in (list, dict) or names.time_rank(_leaf(name)) is not None or _is_label(name):
        return False
    if names.means_value(_leaf(name)):
        return type(cell) is not str or bool(_READING.fullmatch(cell[:64]))
    number = type(cell) is not str or re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell[:64])
    if not number or names.means_identifier(name):
        return False
    return not (names.mentions_time(name) and is_time(cell))


def _as_fields(name: str, table: list[Record]) -> Record:
    """Rows with no time of their own, as further fields of a record that has readings."""
    fields = {}
    for row in table:
        labels = [str(_short(cell)) for field, cell in row.items() if _is_label(field)]
        for field in filter(lambda field: _is_reading(field, row[field]), row):
            path = [name, *labels] if names.means_value(field) else [name, *labels, field]
            fields[".".join(path)] = row[field]
    return fields


def _short(cell: Any) -> Any:
    """Every row repeats it, and text that is too long for a name has no other use."""
    return cell[: 2 * LONGEST_FEED_NAME] if type(cell) is str else cell


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]
