"""The names of the columns in a stream of CSV, from its header or else from its first row."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...pipeline.readings import InputError, Outcome
from ..parsing import names
from ..parsing.cells.dates import DATE_LIKE
from ..parsing.cells.parser import CellParser
from ..parsing.messages import MessageMapping
from ..parsing.messages.paths import ORIGIN
from ..parsing.messages.settings import several

_EPOCH = re.compile(r"[0-9]{10,19}(\.[0-9]*)?")
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?")
_WHOLE = re.compile(r"[0-9]+")


class ColumnNames:
    def __init__(self, mapping: MessageMapping) -> None:
        self._mapping, self._parser = mapping, CellParser(mapping.rules())

    def is_value(self, cell: str) -> bool:
        """Whether it is a number, an on/off word, or a word for no value."""
        return self._parser.parse(cell).outcome != Outcome.NOT_A_NUMBER

    def is_one_number(self, line: str) -> bool:
        """Whether a comma is within one number, as in 21,5, and not between a time and a value."""
        return self.is_value(line) and not _is_time(line.partition(",")[0])

    def is_header(self, cells: Sequence[str]) -> bool:
        """Beside "time", a number or a word such as "open" may name a column."""
        if any(map(_is_time, cells)):
            return False
        return self.names_time(cells) or not any(
            cell and self.is_value(cell) and cell not in self._declared for cell in cells
        )

    def names_time(self, cells: Sequence[str]) -> bool:
        """A lone "t" is as likely to be a feed."""
        return any(
            cell == self._mapping.time or (len(cell) > 1 and names.time_rank(cell) is not None)
            for cell in cells
        )

    def of_row(self, cells: Sequence[str], place: str) -> list[str]:
        """Names for a row that came with no header. Raises InputError if they are in doubt."""
        columns = [f"column {number}" for number in range(1, len(cells) + 1)]
        times = [at for at, cell in enumerate(cells) if _is_time(cell)][:1]
        if times and _CLOCK.fullmatch("".join(cells[times[0] + 1 : times[0] + 2])):
            times.append(times[0] + 1)
        rest = [at for at in range(len(cells)) if at not in times]
        values = [at for at in rest if self.is_value(cells[at])]
        texts = [at for at in rest if at not in values]
        # One of several numbers may number the sensor, and a second text may be a unit or a status.
        numbered = len(values) > 1 and any(_WHOLE.fullmatch(cells[at]) for at in values)
        if self._declared <= set(columns) and self._mapping.value:
            return columns
        if self._declared or numbered or len(texts) > 1 or not values:
            raise InputError(
                f"{place} begins with a row of data, and without a header its columns cannot be "
                "told apart. Begin with the header, as `tail -n +1 -f FILE` does."
            )
        roles = dict(zip(times, ("date", "time")[-len(times) :], strict=False))
        roles |= dict.fromkeys(texts, "feed")
        roles |= {values[0]: "value"} if len(values) == 1 else {}
        return [roles.get(at, column) for at, column in enumerate(columns)]

    @property
    def _declared(self) -> set[str]:
        mapping = self._mapping
        paths = mapping.time, mapping.feed, mapping.value, mapping.transfer_in, mapping.transfer_out
        return {path for each in paths for path in several(each or ())} - {ORIGIN}


def _is_time(cell: str) -> bool:
    return bool(DATE_LIKE.match(cell) or _EPOCH.fullmatch(cell))
