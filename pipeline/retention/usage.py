"""A table of fixed size that remembers a little about evicted names."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .keys import Keys, places

# What is known of a name beyond its present belief. All zeros stands for nothing.
USE = np.dtype(
    [
        ("key", np.uint64),  # a hash of the name
        ("since", np.float64),  # the first of the earlier readings
        ("weighted", np.float64),  # for the exponential policy, counted from EARLIEST_TIME
        ("earlier", np.uint32),  # readings, before the last eviction
        ("cost", np.float32),  # of that eviction
    ]
)
_FEWEST, _MOST = 2**14, 2**21
_FOR_EACH_FEED = 8


class EvictedUsage:
    """A direct-mapped table. On a collision the name with more readings stays, and loses one."""

    def __init__(self, budget: int) -> None:
        self._size = min(max(_FOR_EACH_FEED * budget, _FEWEST), _MOST)

    @cached_property
    def _places(self) -> NDArray[np.void]:
        return np.zeros(self._size, USE)

    @property
    def entries(self) -> NDArray[np.void]:
        return self._places.compress(self._places["earlier"] > 0)

    def add(self, uses: NDArray[np.void]) -> None:
        homes, earlier = places(uses["key"], self._size), self._places["earlier"]
        wins = uses["earlier"] >= earlier[homes]
        earlier[homes[~wins]] -= 1
        self._places.put(homes[wins], uses.compress(wins))

    def knows(self, wanted: Keys) -> NDArray[np.bool_]:
        return self._places["key"][places(wanted, self._size)] == wanted

    def take(self, wanted: Keys) -> tuple[NDArray[np.intp], NDArray[np.void]]:
        """Which of these keys are here, and their entries, which leave the table."""
        found = np.flatnonzero(self.knows(wanted))
        homes = places(wanted[found], self._size)
        uses = self._places.take(homes)
        self._places[homes] = 0
        return found, uses
