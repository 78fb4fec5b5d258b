"""A stream of bytes as messages: a line each, in JSON, as a bare value, or as a row of CSV."""

from __future__ import annotations

import codecs
import csv
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest

import msgspec

from ..parsing import names
from ..parsing.messages import Envelope, MessageMapping, Messages
from ..parsing.messages.envelopes import LONGEST_MESSAGE
from ..parsing.wire.line_protocol import begins_with_points
from .columns import ColumnNames

_DELIMITERS = ",;\t"
_DIGIT = re.compile(rb"[0-9]")


class Lines:
    """Holds back the last line until it is whole. `offset` counts the bytes that were let go."""

    def __init__(
        self, name: str, mapping: MessageMapping, clock: Callable[[], float], offset: int = 0
    ) -> None:
        self.offset = offset
        self._name, self.clock = name, clock
        self._names = ColumnNames(mapping)
        self._rest = b""
        self._header: list[str] | None = None  # empty if the lines are no CSV
        self._delimiter = ","

    @property
    def end(self) -> int:
        """The offset of the next byte to bring."""
        return self.offset + len(self._rest)

    def carry_on(self, before: Lines) -> None:
        """Go on from where another reader of the same stream has stopped."""
        self.offset, self._rest = before.offset, before._rest
        self._header, self._delimiter = before._header, before._delimiter

    def note_first(self, line: bytes) -> bool:
        """Whether the stream's first line is a header, by which the others are then read."""
        text = line.decode("utf-8-sig", "replace").strip()
        self._delimiter = max(_DELIMITERS, key=text.count)
        cells = [cell.strip() for cell in self._cells(text)]
        # The end of a line of JSON comes first if the stream was joined in the middle of it.
        is_json = text.startswith(("{", "[")) or (text.endswith(("}", "]")) and '":' in text)
        is_point = begins_with_points(line)
        if is_json or is_point or len(cells) < 2 or self._names.is_one_number(text):
            self._header = []
            return False
        named = self._names.is_header(cells)
        self._header = _numbered(cells) if named else self._names.of_row(cells, self._name)
        return named

    def take(self, chunk: bytes, last: bool = False) -> Messages:
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        payloads, offsets = [], []
        for line in lines:
            self._add(line, payloads, offsets)
            self.offset += len(line) + 1
        if last or len(self._rest) > LONGEST_MESSAGE:  # so an endless line is refused in pieces
            self._add(self._rest, payloads, offsets)
            self.offset, self._rest = self.end, b""

        def envelope(index: int) -> Envelope:
            return Envelope(self._name, self.clock(), f"byte {offsets[index]}")

        return Messages(payloads, envelope, logged=bool(self._header))

    def _add(self, line: bytes, payloads: list[bytes], offsets: list[int]) -> None:
        line = line if self.offset else line.removeprefix(codecs.BOM_UTF8)
        if line.strip() and not self._heads(line):
            payloads.append(self._row(line, self._header) if self._header else line)
            offsets.append(self.offset)

    def _heads(self, line: bytes) -> bool:
        """A header comes again, perhaps changed, when `tail -F` passes on to a new file."""
        if self._header is None:
            return self.note_first(line)
        if not self._header or _DIGIT.match(line):
            return False
        cells = self._cells(line.decode("utf-8-sig", "replace").strip())
        same = cells[:1] == self._header[:1] and _numbered(cells) == self._header
        again = len(cells) > 1 and (same or self._is_new_header(cells))
        return again and self.note_first(line)

    def _is_new_header(self, cells: list[str]) -> bool:
        return self._names.names_time(cells) and not any(map(self._names.is_value, cells))

    def _row(self, line: bytes, header: list[str]) -> bytes:
        """An empty cell under no name is left out, as some loggers end lines with a separator."""
        with suppress(UnicodeDecodeError):
            pairs = zip_longest(header, self._cells(line.decode()))
            row = {name: cell for name, cell in pairs if name or cell}
            if None not in row and None not in row.values():
                return msgspec.json.encode(row)
        return b"[" + line  # no JSON, so it is counted as malformed and kept

    def _cells(self, text: str) -> list[str]:
        try:
            return next(csv.reader([text], delimiter=self._delimiter, skipinitialspace=True))
        except csv.Error:
            return []


def _numbered(header: list[str]) -> list[str]:
    """A repeated name is numbered as in a replay, or its column would hide the first."""
    seen: set[str] = set()
    columns = []
    for name, numbered in zip(header, names.unique(header), strict=True):
        columns.append(numbered if name and name in seen else name)
        seen.add(name)
    return columns
