"""A table of fixed size that remembers a little about evicted names."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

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


def keys(names: Sequence[str]) -> NDArray[np.uint64]:
    """The same in every process, which Python's own hash is not."""
    from pandas.util import hash_array  # here, as a fleet within its budget never needs it

    return hash_array(np.array(names, object), categorize=False)


class Ghosts:
    """Each name has one place. A much-used name holds it against rarer ones, but wears down."""

    def __init__(self, budget: int) -> None:
        self._size = min(max(_FOR_EACH_FEED * budget, _FEWEST), _MOST)

    @cached_property
    def _places(self) -> NDArray[np.void]:
        return np.zeros(self._size, USE)

    @property
    def entries(self) -> NDArray[np.void]:
        return self._places.compress(self._places["earlier"] > 0)

    def add(self, uses: NDArray[np.void]) -> None:
        places, earlier = self._place(uses["key"]), self._places["earlier"]
        wins = uses["earlier"] >= earlier[places]
        earlier[places[~wins]] -= 1
        self._places.put(places[wins], uses.compress(wins))

    def knows(self, wanted: NDArray[np.uint64]) -> NDArray[np.bool_]:
        return self._places["key"][self._place(wanted)] == wanted

    def take(self, wanted: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.void]]:
        """Which of these keys are here, and their entries, which leave the table."""
        found = np.flatnonzero(self.knows(wanted))
        places = self._place(wanted[found])
        uses = self._places.take(places)
        self._places[places] = 0
        return found, uses

    def _place(self, hashed: NDArray[np.uint64]) -> NDArray[np.intp]:
        return (hashed % np.uint64(self._size)).astype(np.intp)
