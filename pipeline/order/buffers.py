"""Reorder buffers: a feed's latest readings, and a base row that has learned all earlier ones."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..fleet.declarations import declare
from ..fleet.row import Feed
from ..fleet.table import GROWTH, Fleet, Indexes, grown
from ..readings import picked
from .insertion import COUNT, DEFERRED, DEPTH, READING, Readings

NO_BUFFER = -1


class StoredBuffer(msgspec.Struct, array_like=True):
    base: bytes  # a row; empty if the buffer has all of the feed's readings
    readings: bytes
    deferred: int


class Buffers:
    """A pool. A buffer whose feed has left the fleet is free again."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.places = fleet.column(np.int32, NO_BUFFER)
        self.bases: NDArray[np.uint8] = np.zeros((0, Feed.dtype.itemsize), np.uint8)
        self.readings: Readings = np.zeros((0, DEPTH), READING)
        self.sizes: Indexes = np.zeros((0, 2), np.intp)

    @property
    def in_use(self) -> int:
        return int(np.count_nonzero(self.places.values >= 0))

    def open(self, slots: Indexes) -> None:
        """Each feed's row becomes its base. A lone reading is known from the row, and is kept."""
        places, states = self._allot(slots), self._fleet.states
        self.bases[places], self.sizes[places] = self._fleet.table[slots], 0
        lone = states["readings"][slots] == 1
        if lone.any():
            slots, places, firsts = slots[lone], places[lone], self.readings[:, 0]
            firsts["time"][places] = states["cadence"]["last_time"][slots]
            firsts["value"][places] = states["last_value"][slots]
            firsts["worded"][places], firsts["row"][places] = states["said_on_off"][slots], -1
            firsts["provenance"][places] = states["provenance"][slots]
            self.bases[places], self.sizes[places, COUNT] = 0, 1
            self._declare(slots, places)

    def close(self, slots: Indexes) -> None:
        self.places.values[slots] = NO_BUFFER

    def stored(self, slots: Indexes) -> dict[str, StoredBuffer]:
        slots = slots[self.places.values[slots] >= 0]
        places = self.places.values[slots]
        learned = self.bases.view(Feed.dtype)["readings"][places, 0].tolist()
        sizes, names = self.sizes[places].tolist(), picked(self._fleet.names, slots)
        return {
            name: StoredBuffer(
                self.bases[place].tobytes() if some else b"",
                self.readings[place, : size[COUNT]].tobytes(),
                size[DEFERRED],
            )
            for name, place, some, size in zip(names, places.tolist(), learned, sizes, strict=True)
        }

    def restore(self, slots: Indexes, stored: Mapping[str, StoredBuffer]) -> None:
        """These rows have just been loaded. Those without readings start afresh."""
        self.close(slots)
        if not stored:
            return
        slots = slots[self._fleet.states["readings"][slots] > 0]
        names = picked(self._fleet.names, slots)
        slots = slots[np.fromiter(map(stored.__contains__, names), np.bool_, len(names))]
        places = self._allot(slots)
        for name, place in zip(picked(self._fleet.names, slots), places.tolist(), strict=True):
            buffer = stored[name]
            readings = np.frombuffer(buffer.readings, READING)
            self.bases[place] = np.frombuffer(buffer.base, np.uint8) if buffer.base else 0
            self.readings[place, : len(readings)] = readings
            self.sizes[place] = len(readings), buffer.deferred
        self._declare(slots, places)

    def _declare(self, slots: Indexes, places: Indexes) -> None:
        names, states = picked(self._fleet.names, slots), self.bases.view(Feed.dtype)[:, 0]
        declare(states, names, self._fleet.settings, places)

    def _allot(self, slots: Indexes) -> Indexes:
        known = self.places.values
        used = known[known >= 0]
        if (needed := len(used) + len(slots)) > len(self.sizes):
            size = next(GROWTH**steps for steps in count() if GROWTH**steps >= needed)
            pool = self.bases, self.readings, self.sizes
            self.bases, self.readings, self.sizes = (grown(it, len(it), size) for it in pool)
        free = np.ones(len(self.sizes), np.bool_)
        free[used] = False
        known[slots] = places = np.flatnonzero(free)[: len(slots)]
        return places
