"""Rows that an earlier release stored, in today's layout.

Fields are matched by path. A field carries over unless its component was resized or redefined, and
then that component starts from its prior, as a new one does. Whatever would lose a permanent field
is refused. Only memory is changed: the stored files stand until the next checkpoint is whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.fleet.priors import reset_to_priors
from ...pipeline.fleet.row import Feed
from ...pipeline.retention.evicted import RetentionState
from ..checkpoints.format import FormatHeader, Metadata, RowSegment
from ..checkpoints.schema import SCHEMA, Field
from ..frames import StateError

Table = NDArray[np.uint8]

# Stored fields and components that now have another path, or None if they were removed.
MOVED: dict[str, str | None] = {
    "model.levels.blend": "model.levels.blend.weights",
    "model.on_off.switch.coins": "model.on_off.switch.bernoulli",
    "model.on_off.switch.off.habits": "model.on_off.switch.off.flip_hazard",
    "model.on_off.switch.on.habits": "model.on_off.switch.on.flip_hazard",
    "model.switch": "model.on_off.switch",
    "model.switch.coins": "model.on_off.switch.bernoulli",
    "model.switch.off.habits": "model.on_off.switch.off.flip_hazard",
    "model.switch.on.habits": "model.on_off.switch.on.flip_hazard",
}

# Formats 1 and 2 did not store their meanings. Of several matches, the longest applies.
_FORMAT_2_MEANINGS = {
    "cadence": "/0d49a078",
    "model.levels.after_long_gaps": "/3e01cb03",
    "model.levels.after_short_gaps": "/3e01cb03",
    "model.levels.analogues": "/b986a434",
    "model.levels.blend": "/b1601905",
    "model.levels.cycles": "/446cc808",
    "model.levels.daily": "/39d04ff9",
    "model.levels.repeats": "/90061104",
    "model.levels.spread": "/4de263b3",
    "model.levels.trackers": "/ea867e74",
    "model.on_off.switch": "/655a85aa",
    "model.on_off.switch.coins": "/655a85aa/f03a8522",
    "model.on_off.switch.off.habits": "/655a85aa/644e5748",
    "model.on_off.switch.off.leaving": "/655a85aa/aac76bc6",
    "model.on_off.switch.on.habits": "/655a85aa/644e5748",
    "model.on_off.switch.on.leaving": "/655a85aa/aac76bc6",
    "model.role.truth": "/dc869168",
    "model.switch": "/655a85aa",
    "model.switch.coins": "/655a85aa/f03a8522",
    "model.switch.off.habits": "/655a85aa/644e5748",
    "model.switch.off.leaving": "/655a85aa/aac76bc6",
    "model.switch.on.habits": "/655a85aa/644e5748",
    "model.switch.on.leaving": "/655a85aa/aac76bc6",
    "tally": "/47b90bf5",
    "tally.model": "/47b90bf5/8eb74274",
    "tally.persistence": "/47b90bf5/8eb74274",
}


class Migration:
    """Raises StateError if rows with this head cannot be opened whole."""

    def __init__(self, head: FormatHeader, place: str) -> None:
        meanings = _format_2_meanings(head.layout) if head.meanings is None else head.meanings
        self._needed = (head.layout, meanings) != (SCHEMA.layout, SCHEMA.meanings)
        self.row_bytes = max(field.end for field in head.layout)
        today = {field.path: field for field in SCHEMA.layout}
        pairs: list[tuple[Field, Field]] = []
        self.restarted: set[str] = set()  # the components that were resized or redefined
        for old in head.layout:
            path = old.path if old.path in today else _moved(old.path)
            if path is None:
                continue
            new, redefined = today.get(path), meanings.get(old.path) != SCHEMA.meanings.get(path)
            if new and not redefined and _fits(old, new):
                pairs.append((old, new))
            elif new and path not in SCHEMA.permanent:
                self.restarted.add(path.rpartition(".")[0])
            else:
                raise StateError(
                    f"{place} stores {old.path} in a way that this stalewise does not know. "
                    "Run the build that wrote it, or move the state away to start afresh."
                )
        self._carried = [
            (old, new)
            for old, new in pairs
            if new.path in SCHEMA.permanent or not _closest(new.path, self.restarted)
        ]

    def segment(self, segment: RowSegment) -> RowSegment:
        """Migrated rows belong to no segment, so the next checkpoint writes them all."""
        if not self._needed:
            return segment
        rows = segment.rows
        if based := {name: each for name, each in rows.buffers.items() if each.base}:
            bases = np.frombuffer(b"".join(each.base for each in based.values()), np.uint8)
            bases = self._rows(bases.reshape(len(based), -1))
            for (name, buffer), base in zip(based.items(), bases, strict=True):
                rows.buffers[name] = replace(buffer, base=base.tobytes())
        return RowSegment(rows._replace(table=self._rows(rows.table)), None, segment.places)

    def _rows(self, stored: Table) -> Table:
        table = np.zeros((len(stored), Feed.dtype.itemsize), np.uint8)
        self._carry(stored, table)  # priors depend on the feed's settings and scale
        reset_to_priors(table)
        self._carry(stored, table)
        return table

    def metadata(self, metadata: Metadata) -> Metadata:
        return replace(metadata, evicted=self._tally(metadata.evicted))

    def retention(self, state: RetentionState, segment: str) -> tuple[RetentionState, str | None]:
        """A migrated state belongs to no segment, so the next checkpoint writes it."""
        return replace(state, totals=self._tally(state.totals)), None if self._needed else segment

    def _tally(self, evicted: bytes) -> bytes:
        """The evicted feeds' scores are laid out as a row's `tally` is."""
        if not self._needed or not evicted:
            return evicted
        pairs = [(old, new) for old, new in self._carried if _within(new.path, "tally")]
        stored, table = np.zeros((1, self.row_bytes), np.uint8), np.zeros(1, Feed.dtype)
        start = min(old.offset for old, _ in pairs)
        stored[0, start : start + len(evicted)] = np.frombuffer(evicted, np.uint8)
        for old, new in pairs:
            _column(table.view(np.uint8)[None], new)[:] = _column(stored, old)
        return table["tally"].tobytes()

    def _carry(self, stored: Table, table: Table) -> None:
        for rows, pairs in self._by_model(table.view(Feed.dtype)[:, 0]):
            for old, new in pairs:
                _column(table, new)[rows] = _column(stored, old)[rows]

    def _by_model(self, feeds: NDArray[np.void]) -> Iterator[tuple[Any, list[tuple[Field, Field]]]]:
        """The models share their bytes. The fields outside them say which one a row has."""
        shared = "model", "history", "fusion"
        yield slice(None), [pair for pair in self._carried if not _closest(pair[1].path, shared)]
        roles, numeric = feeds["is_role"], feeds["numeric"]
        kinds = {"model.levels": numeric, "model.on_off": ~roles & ~numeric, "model.role": roles}
        for model, rows in (kinds | {"history": ~roles, "fusion": roles}).items():
            pairs = [pair for pair in self._carried if _within(pair[1].path, model)]
            yield np.flatnonzero(rows), pairs


def _within(path: str, component: str) -> bool:
    return f"{path}.".startswith(f"{component}.")


def _closest(path: str, components: Iterable[str]) -> str | None:
    return max((each for each in components if _within(path, each)), key=len, default=None)


def _moved(path: str) -> str | None:
    if (old := _closest(path, MOVED)) is None:
        return path
    new = MOVED[old]
    return new and new + path.removeprefix(old)


def _format_2_meanings(layout: list[Field]) -> dict[str, str]:
    closest = {field.path: _closest(field.path, _FORMAT_2_MEANINGS) for field in layout}
    return {path: _FORMAT_2_MEANINGS[each] for path, each in closest.items() if each}


def _fits(old: Field, new: Field) -> bool:
    """A number may move to a wider type."""
    return old.shape == new.shape and np.can_cast(old.element, new.element)


def _column(table: Table, field: Field) -> NDArray[Any]:
    return table[:, field.offset : field.end].view(field.element)
