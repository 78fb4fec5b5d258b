"""One source's messages as a batch of readings."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.readings import LONGEST_FEED_NAME, NO_FEED, Batch, Outcome, joined
from .. import Columns, Mapper, to_column
from ..cells.arrays import from_numpy
from ..notes import Notes
from .documents import read_records
from .envelopes import Findings, Messages, TextState, receipt
from .mixtures import Mixtures
from .patterns import ends_like
from .repeated_hour import Timeline, choose_passes, is_local, repeated
from .rows import ReadingRows, reading_rows, transfer_columns
from .settings import MessageMapping, as_keys, several

_LONGEST_ID = 100  # a longer one is remembered by its digest
_NUMERAL = re.compile(r"\s*[-+]?[0-9.,]+([eE][-+]?[0-9]+)?\s*")
_canonical = msgspec.json.Encoder(order="sorted").encode


@dataclass(slots=True)
class Decoded:
    """Rows in the order in which they are to take effect."""

    batch: Batch
    messages: NDArray[np.intp]  # the message of each row
    stamped: NDArray[np.bool_]  # the row has a time of its own
    transfer_ids: NDArray[np.object_]
    # It is in the second pass of a repeated hour, so it is new even if its bytes came before.
    second_pass: NDArray[np.bool_]
    digests: Sequence[int] = ()  # of the record that each transfer came in
    text_states: Sequence[TextState] = ()  # without those of retained messages
    systems: dict[int, str] = field(default_factory=dict)  # what each message was recognised as


class Decoder:
    """Whatever a message holds, its readings get an outcome, and other messages are unaffected."""

    def __init__(
        self,
        mapping: MessageMapping,
        units: dict[str, str] | None = None,
        timeline: Timeline = lambda _: (math.nan, math.nan),
    ) -> None:
        """`units` holds the unit in which each feed is kept, and gains those of new feeds."""
        self.mapping, self._timeline = mapping, timeline
        received, paid = transfer_columns(mapping)
        columns = Columns(
            time=("time",),
            feed=("feed",),
            value=() if mapping.has_transfers else ("value",),
            transfer_in=tuple(received),
            transfer_out=tuple(paid),
            transfer_failed=mapping.transfer_failed and "failed",
        )
        self._mapper = Mapper(columns, mapping.rules(), prefix=mapping.prefix, units=units)
        self._notes = Notes(strict=False)
        self._mixtures = Mixtures()

    @property
    def notes(self) -> list[str]:
        """Sentences on how messages were read. Later ones come last."""
        return self._notes.sentences

    def read(self, messages: Messages) -> Decoded:
        mapping, findings = self.mapping, Findings()
        records, of_record, unread = read_records(messages, mapping, findings)
        groups = list(reading_rows(records, of_record, messages, mapping, findings))
        parts = [
            self._mapped(alike, of_record, messages)
            for cells in map(self._chosen, _merged(groups))
            for alike in _by_kind_of_time(cells)
        ]
        if unread or not parts:
            parts.append((_malformed(unread), np.zeros(len(unread), np.intp)))
        decoded, of_row = _in_order(parts, messages.together)
        if mapping.zone and decoded.second_pass.any():
            self._choose_passes(decoded, messages, mapping.zone)
        if mapping.has_transfers:
            digests = [receipt(_canonical(record)) for record in records] or [0]
            decoded.digests = [digests[record] for record in of_row.tolist()]
        states = (it._replace(feed=mapping.prefix + it.feed) for it in findings.text_states)
        decoded.text_states, decoded.systems = list(states), findings.systems
        findings.notes += self._mixtures.notes(findings.unused_labels)
        # The mapper's first note is about the columns that were made here.
        for note in (*map(as_keys, self._mapper.notes[1:]), *findings.notes):
            self._notes.add(note)
        if any(messages.retained):
            outcomes = decoded.batch.outcomes
            old = np.array(messages.retained)
            old[findings.availability] = False  # it holds until the next one replaces it
            outcomes[old[decoded.messages] & (outcomes == Outcome.ACCEPTED)] = Outcome.RETAINED
            decoded.text_states = [it for it in decoded.text_states if not old[it.message]]
        return decoded

    def _chosen(self, rows: ReadingRows) -> ReadingRows:
        """The rows that `include` and `exclude` let through. Those with no name are counted."""
        include, exclude = several(self.mapping.include), several(self.mapping.exclude)
        if not (include or exclude):
            return rows

        def is_wanted(feed: str) -> bool:
            name = self.mapping.prefix + feed
            if not feed or len(name) > LONGEST_FEED_NAME:
                return True
            return (not include or ends_like(include, name)) and not ends_like(exclude, name)

        feeds = rows.columns["feed"]
        wanted = set(filter(is_wanted, set(feeds)))
        return rows.take([row for row, feed in enumerate(feeds) if feed in wanted])

    def _choose_passes(self, decoded: Decoded, messages: Messages, zone: str) -> None:
        """Narrow `second_pass` from the rows that might be in that pass to those that are."""
        doubts = [
            (row, *instants, messages.envelope(decoded.messages.item(row)).time)
            for row, instants in sorted(repeated(decoded.batch.times, zone).items())
            if decoded.second_pass[row]
        ]
        second = choose_passes(decoded.batch, doubts, self._timeline, messages.together)
        decoded.second_pass[:] = False
        decoded.second_pass[second] = True

    def _mapped(
        self, cells: ReadingRows, of_record: Sequence[int], messages: Messages
    ) -> tuple[Decoded, NDArray[np.intp]]:
        records, columns = _indexes(cells.records), cells.columns
        of_row = _indexes(of_record)[records]
        ids = np.full(len(records), "", object)
        if "id" in columns:
            ids[:] = list(map(_transfer_id, columns.pop("id")))
        stamped = columns["time"][0] is not None
        table = {name: to_column(column) for name, column in columns.items() if name != "time"}
        if stamped:
            batch = self._mapper.read({"time": to_column(columns["time"])} | table)
        else:
            times = np.array([messages.envelope(message).time for message in of_row.tolist()])
            batch = self._mapper.read({"time": _as_stamps(times)} | table)
        twice = np.zeros(len(batch), np.bool_)
        if stamped and self.mapping.zone:
            for row in repeated(batch.times, self.mapping.zone):
                twice[row] = is_local(columns["time"][row], self.mapping.time_format)
        return Decoded(batch, of_row, np.full(len(batch), stamped), ids, twice), records


def _transfer_id(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return text if len(text) <= _LONGEST_ID else sha256(text.encode()).hexdigest()


def _as_stamps(times: NDArray[np.float64]) -> pa.Array:
    """As instants, which no declared unit, format or zone applies to."""
    return from_numpy(np.round(times * 1e6).astype(np.int64)).view(pa.timestamp("us", "UTC"))


def _indexes(places: Sequence[int]) -> NDArray[np.intp]:
    return np.arange(len(places)) if isinstance(places, range) else np.array(places, np.intp)


def _merged(groups: list[ReadingRows]) -> list[ReadingRows]:
    """All in one, so that many shapes of record cost one pass through the mapper."""
    if len(groups) < 2:
        return groups
    columns = {
        name: [cell for group in groups for cell in group.columns[name]]
        for name in groups[0].columns
    }
    return [ReadingRows([record for group in groups for record in group.records], columns)]


def _by_kind_of_time(cells: ReadingRows) -> Iterator[ReadingRows]:
    """Split the rows by the type of their time, since each sender may write it differently."""
    times = cells.columns["time"]
    kinds: list[object] = list(map(type, times))
    if str in kinds:
        kinds = [_NUMERAL if type(t) is str and _NUMERAL.fullmatch(t) else type(t) for t in times]
    for kind in (present := set(kinds)):
        if len(present) == 1:
            yield cells
        else:
            yield cells.take([row for row, each in enumerate(kinds) if each is kind])


def _malformed(messages: list[int]) -> Decoded:
    nothing = np.zeros(len(messages))
    batch = Batch.of([], nothing + NO_FEED, nothing, nothing, None, nothing + Outcome.MALFORMED)
    no_ids = np.full(len(messages), "", object)
    return Decoded(batch, _indexes(messages), nothing > 0, no_ids, nothing > 0)


def _in_order(
    parts: list[tuple[Decoded, NDArray[np.intp]]], together: bool
) -> tuple[Decoded, NDArray[np.intp]]:
    """Time order within a message. Across messages it would depend on which came together."""
    batch = parts[0][0].batch if len(parts) == 1 else joined(part.batch for part, _ in parts)
    columns = ((p.messages, p.stamped, p.transfer_ids, p.second_pass, at) for p, at in parts)
    messages, stamped, ids, twice, records = map(np.concatenate, zip(*columns, strict=True))
    order = np.lexsort((records, batch.times) if together else (records, batch.times, messages))
    ordered = Decoded(batch[order], messages[order], stamped[order], ids[order], twice[order])
    return ordered, records[order]
