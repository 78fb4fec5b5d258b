"""Which columns of a table hold the time, the feed and the values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from ....pipeline.readings import InputError
from ....pipeline.wording import listing, quote
from .. import names
from ..cells.arrays import CellTable
from ..cells.parser import CellParser
from ..notes import Notes
from ..rules import Columns, Rules
from .identifiers import identifiers
from .recognition import balance_columns, feed_columns, refuse_mixed_units, value_columns
from .samples import CellKind, ColumnSample, Samples
from .statements import ReadTimes, account_columns, booking_time
from .time_columns import (
    dated_rows,
    refuse_side_by_side,
    time_candidates,
    time_columns,
    with_stated_zone,
    zone_columns,
)

_INFLUX_OWN = ("result", "table", "_start", "_stop")
_MOST_TIMES = 6  # that are tried on a statement
_NO_FEED = "none"  # as the declared feed: no column names it


def find_layout(
    table: CellTable,
    declared: Columns,
    rules: Rules,
    notes: Notes,
    read_times: ReadTimes,
    series: Sequence[str] = (),
) -> tuple[Columns, Samples]:
    """The declared columns under their exact names, the others as recognised, and their samples.

    `series` are columns that name the feed, together with those that are recognised.
    """
    single = declared.feed == (_NO_FEED,) and _NO_FEED not in map(names.key, table)
    layout = _resolved(replace(declared, feed=()) if single else declared, list(table))
    parser = CellParser(rules)
    whole = {
        name: ColumnSample(table[name], parser, leading=not at) for at, name in enumerate(table)
    }
    if is_flux_result(table):
        layout = _influx(layout, whole)
        whole = {n: one for n, one in whole.items() if n not in _INFLUX_OWN or n in _taken(layout)}

    series = [name for name in series if name in table and name not in _taken(layout)]
    aside = {*series, *zone_columns(table)}

    def free(samples: Samples) -> Samples:
        taken = _taken(layout) | aside
        return {
            name: sample
            for name, sample in samples.items()
            if name not in taken and not (names.is_unnamed(name) and sample.kind is CellKind.EMPTY)
        }

    samples = _dated(whole, layout.time[0] if layout.time else time_candidates(free(whole))[0])
    balances = balance_columns(samples) or list(filter(names.means_balance, layout.value))
    if not layout.time:
        candidates = time_candidates(free(samples))[: _MOST_TIMES if balances else 1]
        choices = [
            time_columns(free(samples), name) if len(table) > 2 else (name,) for name in candidates
        ]
        time = booking_time(samples, choices, read_times) if choices[1:] else choices[0]
        if not (balances or rules.zone or zone_columns(table)):
            time = with_stated_zone(free(samples), time, read_times)
        layout, samples = replace(layout, time=time), _dated(whole, time[0])
    if not layout.feed and not single:
        others, stamps = free(samples), [samples[name] for name in layout.time]
        if named := [name for name in others if names.key(name) in ("feed", "entityid")]:
            feed = named[:1]
        elif layout.transfers or (balances and set(layout.value) <= set(balances)):
            times = read_times(layout.time, [one.texts for one in stamps]).tolist()
            feed = account_columns(samples, list(others), times)
        else:
            values = [samples[name] for name in layout.value]
            moments = cache(partial(read_times, layout.time, [one.texts for one in stamps]))
            feed = feed_columns(others, [one.cells for one in stamps], moments, layout, values)
        layout = replace(layout, feed=(*series, *feed))
    if not layout.value and not layout.transfers:
        # A column that only summary rows fill, such as a closing balance, holds no readings.
        others = {
            name: sample
            for name, sample in free(samples).items()
            if sample.distinct or not whole[name].distinct
        }
        naming = {name: samples[name] for name in layout.feed}
        layout = replace(layout, value=value_columns(others, naming, list(table)))
        refuse_mixed_units(samples, layout)
        refuse_side_by_side(samples, layout)
    _describe(layout, samples, free(samples), notes)
    return layout, samples


def is_flux_result(table: CellTable) -> bool:
    return "_time" in table and "table" in table


def _taken(layout: Columns) -> set[str | None]:
    marks = layout.transfer_id, layout.transfer_failed
    return {*layout.time, *layout.feed, *layout.value, *layout.transfers, *marks}


def _dated(samples: Samples, time: str) -> Samples:
    """The samples without footers and summary rows, which say nothing of what a column holds."""
    rows = dated_rows(samples[time])
    if len(rows) == len(samples[time].cells):
        return samples
    return {name: sample.within(rows) for name, sample in samples.items()}


def _resolved(declared: Columns, present: Sequence[str]) -> Columns:
    def find(wanted: str) -> str:
        if wanted in present:
            return wanted
        alike = [name for name in present if name.casefold() == wanted.strip().casefold()]
        alike = alike or [name for name in present if names.key(name) == names.key(wanted)]
        if len(alike) == 1:
            return alike[0]
        if wanted.isdecimal() and 1 <= int(wanted[:9]) <= len(present):
            return present[int(wanted) - 1]
        raise InputError(f"No column is named {quote(wanted)}. There are {listing(present, 20)}.")

    if declared.value and declared.transfers:
        raise InputError("Pass either --value, or --transfer-in and --transfer-out.")
    if (declared.transfer_id or declared.transfer_failed) and not declared.transfers:
        raise InputError("Name the amounts of the transfers with --transfer-in or --transfer-out.")
    return Columns(
        time=tuple(map(find, declared.time)),
        feed=tuple(map(find, declared.feed)),
        value=tuple(dict.fromkeys(map(find, declared.value))),
        transfer_in=tuple(map(find, declared.transfer_in)),
        transfer_out=tuple(map(find, declared.transfer_out)),
        transfer_id=declared.transfer_id and find(declared.transfer_id),
        transfer_failed=declared.transfer_failed and find(declared.transfer_failed),
    )


def _influx(layout: Columns, samples: Samples) -> Columns:
    """In a Flux result, measurement, field and all tags together name a series."""
    layout = replace(layout, time=layout.time or ("_time",))
    series = [name for name in ("_measurement", "_field") if name in samples]
    others = sorted(
        name
        for name in samples
        if name[0] != "_" and not names.is_unnamed(name) and name not in _INFLUX_OWN
    )
    if "_value" in samples:
        layout = replace(layout, value=layout.value or ("_value",))
    else:  # pivoted, with a column for each field
        others = [name for name in others if _is_tag(name, samples)]
    if names.INFLUX_YIELD in samples:
        others.append(names.INFLUX_YIELD)
    elif "result" in samples and samples["result"].varies:
        others.append("result")
    return replace(layout, feed=layout.feed or (*series, *others))


def _is_tag(name: str, samples: Samples) -> bool:
    """Whether the column is text, or a whole number that changes only from table to table."""
    sample, tables = samples[name], samples["table"]
    if sample.kind is not CellKind.NUMBER:
        return sample.kind is CellKind.TEXT
    fixed = len(set(zip(tables.cells, sample.cells, strict=True))) == len(tables.distinct)
    naming = names.means_feed(name) or names.means_identifier(name)
    own = len(sample.distinct) == len(tables.distinct) and 3 * len(tables.distinct) <= len(
        tables.cells
    )
    return fixed and sample.varies and sample.always(r"[0-9]+") and (naming or own)


def _describe(layout: Columns, samples: Samples, unused: Samples, notes: Notes) -> None:
    parts = [f"Time is in {listing(layout.time)}"]
    if layout.feed:
        parts.append(f"the feed in {listing(layout.feed)}")
    if layout.transfers:
        parts.append(f"transfers in {listing(layout.transfers)} add up to a balance")
    else:
        parts.append(f"values in {listing(layout.value)}")
    notes.add("; ".join(parts) + ".")
    left_out: dict[str, list[str]] = {}
    codes = identifiers({name: samples[name] for name in samples if name not in layout.time})
    for name, sample in unused.items():
        sort = "Text" if sample.kind is CellKind.TEXT else "Other"
        left_out.setdefault("Identifier" if name in codes else sort, []).append(name)
    for sort, columns in left_out.items():
        notes.add(f"{sort} columns left out: {listing(columns)}.")
    if transfers := [name for name in layout.value if names.means_transfer(name)]:
        notes.add(
            f"To add up {listing(transfers)} to a balance, pass --transfer-in and --transfer-out."
        )
