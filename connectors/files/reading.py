"""Reading one file into the spool, and accounting for its rows."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ...pipeline.readings import NO_FEED, Batch, InputError, Outcome, PackedNames
from ...pipeline.wording import listing, quote
from ...storage.wallets.transfers import TransferIds
from ..overlap import behind
from ..parsing import CellError, Mapper
from ..parsing.cells.arrays import as_text, from_texts, join
from ..parsing.columns import names
from .chunk import Chunk, PlacedError
from .formats import open_table, stem
from .intervals import unpivoted
from .options import FileOptions
from .spool import Spool
from .text import NOT_TEXT
from .words import WordCensus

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
class Account:
    """What became of one file."""

    notes: list[str] = field(default_factory=list)
    usable: bool = False
    faults: dict[Outcome, str] = field(default_factory=dict)  # the first of each kind
    text_feeds: dict[str, None] = field(default_factory=dict)
    column_feeds: set[str] = field(default_factory=set)  # named by a header alone
    wordless: set[str] = field(default_factory=set)  # feeds whose on/off words are no readings

    @property
    def why_unusable(self) -> str:
        for outcome, fault in _FAULTS.items():
            if outcome in self.faults:
                return f"No row is usable: {self.faults[outcome]}. {fault.remedy}."
        return "There are no rows of data: the file is empty, or has only a header."


def read_file(
    path: str,
    options: FileOptions,
    spool: Spool,
    transfer_ids: TransferIds,
    advance: Callable[[int], None],
) -> Account:
    """Add the file's rows to the spool. Raises InputError with the file's name and the place."""
    try:
        return _read(path, options, spool, transfer_ids, advance)
    except PlacedError as error:
        raise InputError(f"{label(path)}, {error.place}: {error}") from None
    except InputError as error:
        cause = str(error)
    except UnicodeError:
        cause = f"This is not {options.encoding or 'UTF-8'} text. {NOT_TEXT}"
    except (OSError, EOFError, zlib.error) as error:
        system = getattr(error, "strerror", None)
        cause = f"{system}." if system else f"The gzip file is damaged or cut short ({error})."
    raise InputError(f"{label(path)}: {cause}")


def label(path: str) -> str:
    return "standard input" if path == "-" else path


def _read(
    path: str,
    options: FileOptions,
    spool: Spool,
    transfer_ids: TransferIds,
    advance: Callable[[int], None],
) -> Account:
    account, words = Account(), WordCensus()
    with open_table(path, options, advance) as opened:
        table, columns = unpivoted(opened, options.columns)
        mapper = Mapper(
            columns,
            options.rules,
            series=stem(path),
            prefix=f"{stem(path)}/" if options.name_by_file else "",
            transfer_ids=transfer_ids,
            file=table.facts,
        )

        def spooled(chunk: Chunk) -> None:
            batch = _mapped(chunk, mapper, account)
            words.count(batch, partial(_value_at, chunk, mapper))
            spool.add(batch)

        with behind(spooled) as take:
            for chunk in table.chunks:
                take(chunk)
    account.wordless, on_words = words.settle()
    account.notes = [f"Read as {table.description}.", *table.notes, *mapper.notes, *on_words]
    if spool.end_file():
        account.notes.append("Rows are newest first, so those that share a time were reversed.")
    account.notes += [
        f"First dropped as {outcome.label}: {fault}."
        for outcome, fault in account.faults.items()
        if outcome != Outcome.MISSING
    ]
    if account.text_feeds:
        account.notes.append(f"Text states were left out of {listing(account.text_feeds, 4)}.")
    return account


def _mapped(chunk: Chunk, mapper: Mapper, account: Account) -> Batch:
    if not chunk.columns:  # nothing but broken records so far
        rows = 0 if chunk.malformed is None else len(chunk.malformed)
        account.faults.setdefault(Outcome.MALFORMED, f"{chunk.place(0)} is not a JSON object")
        nothing, nameless = np.full(rows, np.nan), PackedNames(from_texts([]))
        return Batch.of(
            nameless, [NO_FEED] * rows, nothing, nothing, None, [Outcome.MALFORMED] * rows
        )
    try:
        batch = mapper.read_packed(chunk.columns, chunk.malformed)
    except CellError as error:
        raise PlacedError(chunk.place(error.row), str(error)) from None
    if not mapper.layout.feed:
        account.column_feeds.update(batch.names)
    if not batch.outcomes.any():
        account.usable |= len(batch) > 0
        return batch
    _refuse_second_table(chunk, mapper, batch)
    for outcome in map(Outcome, np.flatnonzero(np.bincount(batch.outcomes)).tolist()):
        if outcome not in _FAULTS:
            account.usable = True
        elif outcome not in account.faults:
            account.faults[outcome] = _fault(chunk, mapper, batch, outcome)
    if len(account.text_feeds) < _MOST_TEXT_FEEDS:
        for feed in np.unique(batch.feeds[batch.outcomes == Outcome.NOT_A_NUMBER]).tolist():
            account.text_feeds[batch.names[int(feed)]] = None
    return batch


def _refuse_second_table(chunk: Chunk, mapper: Mapper, batch: Batch) -> None:
    """Stop at a header with other names, if the rows below it were read under the first one's."""
    outcomes = batch.outcomes.reshape(-1, mapper.width)
    undated = np.flatnonzero(outcomes[:, 0] == Outcome.BAD_TIME)[:_MOST_HEADERS]
    time = mapper.layout.time[0]
    for row in undated.tolist():
        cell = as_text(chunk.columns[time][row : row + 1])[0].as_py()
        if not cell.strip() or (names.time_rank(cell) is None and cell.strip() != time):
            continue
        header = [as_text(cells[row : row + 1])[0].as_py() for cells in chunk.columns.values()]
        same = list(map(names.key, names.unique(header))) == list(map(names.key, chunk.columns))
        if not same and (outcomes[row : row + 3] == Outcome.ACCEPTED).any():
            raise PlacedError(
                chunk.place(row),
                f"Another table begins here, with the columns {listing(names.unique(header))}. "
                "Put each table in a file of its own.",
            )


def _value_at(chunk: Chunk, mapper: Mapper, reading: int) -> tuple[str, str]:
    """The place of a reading, and its value as written."""
    row, column = divmod(reading, mapper.width)
    name = (mapper.layout.transfers or mapper.layout.value)[column]
    return chunk.place(row), as_text(chunk.columns[name][row : row + 1])[0].as_py()


def _fault(chunk: Chunk, mapper: Mapper, batch: Batch, outcome: Outcome) -> str:
    """The place of the first row with this outcome, and what is wrong there."""
    row, column = divmod(int(np.argmax(batch.outcomes == outcome)), mapper.width)
    layout = mapper.layout
    time, value = (
        quote(as_text(join([chunk.columns[name][row : row + 1] for name in some], " "))[0].as_py())
        for some in (layout.time, layout.transfers or layout.value[column : column + 1])
    )
    return f"{chunk.place(row)} {_FAULTS[outcome].cause.format(time=time, value=value)}"
