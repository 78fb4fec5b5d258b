"""Reading one file into the sort, and accounting for its rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ...pipeline.readings import NO_FEED, Batch, InputError, Outcome, PackedNames
from ...pipeline.wording import listing, quote
from ...storage.wallets.transfers import TransferIds
from ..overlap import behind
from ..parsing import Mapper, names
from ..parsing.cells.arrays import as_text, from_texts, join
from ..parsing.notes import CellError
from .chunk import Chunk, LocatedError
from .finding import InputFile
from .formats import open_table
from .intervals import unpivoted
from .options import FileOptions
from .sorting import ExternalSort
from .text import NOT_TEXT
from .words import WordCounts

_MOST_TEXT_FEEDS = 10_000
_MOST_HEADERS = 200  # rows with no time that are looked at in each chunk


class _Fault(NamedTuple):
    cause: str
    remedy: str


# The earlier a fault stands here, the likelier it is to be why no row is usable.
_FAULTS = {
    Outcome.NOT_A_NUMBER: _Fault("has the value {value}", "Pass --value, --on-word or --off-word"),
    Outcome.OUT_OF_RANGE: _Fault("has the value {value}, which is too large", "Pass --scale"),
    Outcome.MISSING: _Fault("has {value}, which stands for no value", "Pass --value COLUMN"),
    Outcome.BAD_TIME: _Fault("has the time {time}", "Pass --time-format, or --time COLUMN"),
    Outcome.BAD_FEED: _Fault("has no feed name, or one that is too long", "Pass --feed COLUMN"),
    Outcome.MALFORMED: _Fault(
        "is broken, or has more cells than the header", "Check its quotes and separators"
    ),
}


@dataclass(slots=True)
class FileReport:
    """What became of one file."""

    notes: list[str] = field(default_factory=list)
    usable: bool = False
    faults: dict[Outcome, str] = field(default_factory=dict)  # the first of each kind
    text_feeds: dict[str, None] = field(default_factory=dict)
    column_feeds: set[str] = field(default_factory=set)  # named by a header alone
    numeric_only: set[str] = field(default_factory=set)  # feeds whose on/off words are no readings

    @property
    def why_unusable(self) -> str:
        for outcome, fault in _FAULTS.items():
            if outcome in self.faults:
                return f"No row is usable: {self.faults[outcome]}. {fault.remedy}."
        return "There are no rows of data: the file is empty, or has only a header."


def read_file(
    file: InputFile,
    options: FileOptions,
    sorter: ExternalSort,
    transfer_ids: TransferIds,
    advance: Callable[[int], None],
) -> FileReport:
    """Add the file's rows to the sort. Raises InputError with the file's name and the place."""
    try:
        return _read(file, options, sorter, transfer_ids, advance)
    except LocatedError as error:
        raise InputError(f"{file.name}, {error.place}: {error}") from None
    except InputError as error:
        cause = str(error)
    except UnicodeError:
        cause = f"This is not {options.encoding or 'UTF-8'} text. {NOT_TEXT}"
    except OSError as error:
        cause = f"{error.strerror or error}."
    raise InputError(f"{file.name}: {cause}") from None


def _read(
    file: InputFile,
    options: FileOptions,
    sorter: ExternalSort,
    transfer_ids: TransferIds,
    advance: Callable[[int], None],
) -> FileReport:
    report, words = FileReport(), WordCounts()
    with open_table(file, options, advance) as opened:
        table, columns = unpivoted(opened, options.columns)
        mapper = Mapper(
            columns,
            options.rules,
            series=file.series,
            prefix=f"{file.stem}/" if options.name_by_file else "",
            transfer_ids=transfer_ids,
            file=table.facts,
        )

        def add(chunk: Chunk) -> None:
            batch = _mapped(chunk, mapper, report)
            words.count(batch, partial(_value_at, chunk, mapper))
            sorter.add(batch)

        with behind(add) as take:
            for chunk in table.chunks:
                take(chunk)
    report.numeric_only, on_words = words.settle()
    report.notes = [f"Read as {table.description}.", *table.notes, *mapper.notes, *on_words]
    if sorter.end_file():
        report.notes.append("Rows are newest first, so those that share a time were reversed.")
    report.notes += [
        f"First dropped as {outcome.label}: {fault}."
        for outcome, fault in report.faults.items()
        if outcome != Outcome.MISSING
    ]
    if report.text_feeds:
        report.notes.append(f"Text states were left out of {listing(report.text_feeds, 4)}.")
    return report


def _mapped(chunk: Chunk, mapper: Mapper, report: FileReport) -> Batch:
    if not chunk.columns:  # nothing but broken records so far
        rows = 0 if chunk.malformed is None else len(chunk.malformed)
        report.faults.setdefault(Outcome.MALFORMED, f"{chunk.place(0)} is not a JSON object")
        nothing, nameless = np.full(rows, np.nan), PackedNames(from_texts([]))
        return Batch.of(
            nameless, [NO_FEED] * rows, nothing, nothing, None, [Outcome.MALFORMED] * rows
        )
    try:
        batch = mapper.read_packed(chunk.columns, chunk.malformed)
    except CellError as error:
        raise LocatedError(chunk.place(error.row), str(error)) from None
    if not mapper.layout.feed:
        report.column_feeds.update(batch.names)
    if not batch.outcomes.any():
        report.usable |= len(batch) > 0
        return batch
    _refuse_second_table(chunk, mapper, batch)
    for outcome in map(Outcome, np.flatnonzero(np.bincount(batch.outcomes)).tolist()):
        if outcome not in _FAULTS:
            report.usable = True
        elif outcome not in report.faults:
            report.faults[outcome] = _fault(chunk, mapper, batch, outcome)
    if len(report.text_feeds) < _MOST_TEXT_FEEDS:
        for feed in np.unique(batch.feeds[batch.outcomes == Outcome.NOT_A_NUMBER]).tolist():
            report.text_feeds[batch.names[int(feed)]] = None
    return batch


def _refuse_second_table(chunk: Chunk, mapper: Mapper, batch: Batch) -> None:
    """Stop at a header with other names, if the rows below it were read under the first one's."""
    outcomes = batch.outcomes.reshape(-1, mapper.width)
    undated = np.flatnonzero(outcomes[:, 0] == Outcome.BAD_TIME)[:_MOST_HEADERS]
    time = mapper.layout.time[0]
    for row in undated.tolist():
        cell = chunk.text(time, row)
        if not cell.strip() or (names.time_rank(cell) is None and cell.strip() != time):
            continue
        header = [chunk.text(name, row) for name in chunk.columns]
        same = list(map(names.key, names.unique(header))) == list(map(names.key, chunk.columns))
        if not same and (outcomes[row : row + 3] == Outcome.ACCEPTED).any():
            raise LocatedError(
                chunk.place(row),
                f"Another table begins here, with the columns {listing(names.unique(header))}. "
                "Put each table in a file of its own.",
            )


def _value_at(chunk: Chunk, mapper: Mapper, reading: int) -> tuple[str, str]:
    """The place of a reading, and its value as written."""
    row, column = divmod(reading, mapper.width)
    name = (mapper.layout.transfers or mapper.layout.value)[column]
    return chunk.place(row), chunk.text(name, row)


def _fault(chunk: Chunk, mapper: Mapper, batch: Batch, outcome: Outcome) -> str:
    """The place of the first row with this outcome, and what is wrong there."""
    row, column = divmod(int(np.argmax(batch.outcomes == outcome)), mapper.width)
    layout = mapper.layout
    time, value = (
        quote(as_text(join([chunk.columns[name][row : row + 1] for name in some], " "))[0].as_py())
        for some in (layout.time, layout.transfers or layout.value[column : column + 1])
    )
    return f"{chunk.place(row)} {_FAULTS[outcome].cause.format(time=time, value=value)}"
