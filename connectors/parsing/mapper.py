"""From the columns of a table to a batch of readings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...pipeline.readings import NO_FEED, Batch, Outcome, PackedNames
from ...storage.wallets.transfers import TransferIds
from . import names
from .cells.arrays import CellTable, as_text, from_numpy, from_texts, is_number, join, number_text
from .cells.feeds import Feeds, named_by_cells, numbered
from .cells.numbers import NumberReader, Numbers
from .cells.times import TimeReader
from .cells.values import FeedUnits, finish_values
from .cells.zone_names import zone_in_names
from .columns.layout import find_layout, is_flux_result
from .columns.numbering import Numbering, numbering
from .columns.time_columns import joined_stamps, zone_columns
from .columns.transfers import TransferRules
from .notes import CellError, Notes
from .rules import Columns, Rules


@dataclass(frozen=True, slots=True)
class FileFacts:
    """What is known of a table from the file around it."""

    commas_likely: bool = False
    zone: str = ""
    series: tuple[str, ...] = ()  # columns that are known to tell feeds apart


class Mapper:
    """Reads the successive tables of one source, and remembers what they have settled.

    `series` names the feed of a table that has neither a feed column nor a telling name for its
    value, and `prefix` goes before every name. With transfers, values are net amounts: pass the
    batches through `running_balances` once they are in time order. `units` holds each feed's
    unit, for a caller that stores them.
    """

    def __init__(
        self,
        columns: Columns | None = None,
        rules: Rules | None = None,
        *,
        series: str = "value",
        prefix: str = "",
        transfer_ids: TransferIds | None = None,
        units: dict[str, str] | None = None,
        file: FileFacts | None = None,
    ) -> None:
        self.layout = self._declared = columns or Columns()
        self.transfer_ids = transfer_ids or TransferIds()
        self._rules = rules = rules or Rules()
        self._series, self._prefix = series, prefix
        self._file = file or FileFacts()
        self._zone_column: str | None = None
        self._zone = ""
        self._transfers: TransferRules
        self._numbering: Numbering | None = None
        self._header: list[str] | None = None
        self._sole_value: str | None = None
        self._notes = Notes(rules.strict)
        self._numbers = NumberReader(rules, self._notes, self._file.commas_likely)
        self._units = FeedUnits(self._notes, {} if units is None else units)
        epochs = self._numbers.under(Rules(decimal_mark=rules.decimal_mark))
        self._times = TimeReader(rules, self._notes, epochs, from_start=file is not None)

    @property
    def notes(self) -> list[str]:
        """Short sentences on how the tables were read."""
        return self._notes.sentences

    @property
    def width(self) -> int:
        """How many readings each row of the latest table gave."""
        return len(self.layout.value) or 1

    @property
    def columns_read(self) -> set[str]:
        """Of the latest table, if it has values and not transfers."""
        layout, signs = self.layout, self._transfers.sign_columns
        return {*layout.time, *layout.feed, *layout.value, *signs, self._zone_column or ""}

    def read(self, table: CellTable, malformed: NDArray[np.bool_] | None = None) -> Batch:
        """The readings of the table, row by row; `malformed` marks rows that are not to be used.

        Raises InputError if the columns cannot be told, and CellError at an ambiguous cell.
        """
        batch = self.read_packed(table, malformed)
        return replace(batch, names=list(batch.names))

    def read_packed(self, table: CellTable, malformed: NDArray[np.bool_] | None = None) -> Batch:
        """The same as `read`, with the names left as PackedNames."""
        if table and not len(next(iter(table.values()))):
            return Batch.of((), [], [], [])
        if list(table) != self._header:
            self._lay_out(table)
        layout = self.layout
        feed_names, feeds = self._feeds(table)
        numbers = self._values(table, feed_names, feeds)
        cells, later = [table[name] for name in layout.time], None
        if self._numbering:
            cells[1], later = self._numbering.read(cells[1], bool(self._rules.zone), self._notes)
        stamps = joined_stamps(layout.time, cells, self._rules)
        zones = table[self._zone_column] if self._zone_column else self._zone
        times = self._times.read(stamps, layout.time[0], feeds[:: self.width], zones)
        if later is not None:
            times = times + later
        if self.width > 1:
            times = times.repeat(self.width)

        outcomes = numbers.outcomes
        outcomes[np.isnan(times)] = Outcome.BAD_TIME
        outcomes[feeds == NO_FEED] = Outcome.BAD_FEED
        if malformed is not None:
            outcomes[malformed.repeat(self.width)] = Outcome.MALFORMED
        batch = Batch(feed_names, feeds, times, numbers.values, numbers.worded, outcomes)
        if layout.transfer_id:
            self.transfer_ids.mark_repeats(batch, as_text(table[layout.transfer_id]).to_pylist())
        return batch

    def _lay_out(self, table: CellTable) -> None:
        declared = self._declared
        grown = self._header is not None and set(self._header) <= set(table)  # by a new field
        if grown and not is_flux_result(table):
            declared = replace(declared, time=self.layout.time, feed=self.layout.feed)
        rules, notes = self._rules, self._notes
        self.layout, samples = find_layout(
            table, declared, rules, notes, self._trial_times, self._file.series
        )
        self._transfers = TransferRules(samples, self.layout, rules, notes)
        time = self.layout.time
        # A header speaks of its own column, while a column of zones may be about the device.
        named = zone_in_names(time)
        self._zone = named or ("" if rules.zone else self._file.zone)
        self._zone_column = None if named else next(iter(zone_columns(table)), None)
        by_number = len(time) == 2 and not names.date_parts(time) and not rules.time_format
        self._numbering = numbering(samples[time[1]]) if by_number else None
        if self._header is None and len(self.layout.value) == 1:
            self._sole_value = self.layout.value[0]
        self._header = list(table)

    def _trial_times(self, columns: Sequence[str], cells: list[pa.Array]) -> NDArray[np.float64]:
        """The times in some columns, or NaN, with no effect on how the table is read."""
        rules, notes = replace(self._rules, zone=None), Notes(strict=False)
        reader = TimeReader(rules, notes, NumberReader(Rules(), notes, False))
        stamps = joined_stamps(columns, cells, rules)
        return reader.read(stamps, columns[0], np.zeros(len(stamps), np.int32))

    def _feeds(self, table: CellTable) -> tuple[PackedNames, Feeds]:
        """The feeds' names, and the feed of each reading."""
        layout, sole = self.layout, self._sole_value
        if layout.feed:
            cells = as_text(join([table[name] for name in layout.feed], "/"))
            endings = ["" if name == sole else f"/{name}" for name in layout.value] or [""]
            edges = " \t\r\n\u00a0" + "/" * (len(layout.feed) > 1)
            return named_by_cells(cells, edges, self._prefix, endings)
        nameless = sole and (names.means_value(sole) or names.is_unnamed(sole))
        found = [
            self._series if nameless and name == sole else self._prefix + name
            for name in layout.value or ["balance"]
        ]
        known, numbers = numbered(from_texts(found))
        return known, np.tile(numbers, len(table[layout.time[0]]))

    def _values(self, table: CellTable, feed_names: Sequence[str], feeds: Feeds) -> Numbers:
        layout = self.layout
        columns = [table[name] for name in layout.value or layout.transfers]
        try:
            numbers = self._numbers.read(_row_by_row(columns))
            of_cells = feeds.repeat(len(columns)) if layout.transfers else feeds
            self._units.convert(numbers, feed_names, of_cells)
        except CellError as error:
            raise CellError(error.row // len(columns), str(error)) from None
        finish_values(numbers, self._numbers.parser.missing_numbers, self._rules.scale)
        return self._transfers.apply(table, numbers)


def _row_by_row(columns: Sequence[pa.Array]) -> pa.Array:
    """The cells of several columns as one, so that they settle their decimal mark together."""
    if len(columns) == 1:
        return columns[0]
    if len({column.type for column in columns}) > 1:
        if all(is_number(column.type) for column in columns):
            columns = [column.cast(pa.float64(), safe=False) for column in columns]
        else:
            columns = list(map(number_text, columns))
    order = np.arange(len(columns) * len(columns[0])).reshape(len(columns), -1).T.ravel()
    return pa.concat_arrays(columns).take(from_numpy(order))
