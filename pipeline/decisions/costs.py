"""What is declared about each feed's costs, and whether it can be polled."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..fleet.declarations import has_wildcard
from ..fleet.table import Fleet, Indexes
from ..readings import picked
from ..settings import matches

COSTS = ("miss_cost", "false_alarm_cost", "error_cost", "poll_cost")
_UNDECLARED = -1
_ROW = np.dtype([*((cost, np.float64) for cost in COSTS), ("pollable", np.int8), ("read", bool)])


class FeedCosts:
    """A feed's patterns are matched when it is first asked about, so ingestion pays nothing.

    `polled` holds the feeds that pollers have brought, or is None where there are no pollers.
    """

    def __init__(self, fleet: Fleet, polled: set[str] | None = None) -> None:
        self._fleet, self._polled = fleet, polled
        unread = np.array((*[1.0] * len(COSTS), _UNDECLARED, False), _ROW)
        self._column = fleet.column(_ROW, unread)
        self._patterns = {
            pattern: said
            for pattern, declared in fleet.settings.feeds.items()
            if (
                said := {
                    key: value
                    for key in (*COSTS, "pollable")
                    if (value := getattr(declared, key)) is not None
                }
            )
        }
        some_are = any(said.get("pollable") for said in self._patterns.values())
        # With no word on which feeds can be polled, the question is which to look at by any means.
        self._all_pollable = polled is None and not some_are

    def of(self, slots: Indexes) -> NDArray[np.void]:
        """Records with the fields in COSTS."""
        cells = self._column.values
        if self._patterns and len(unread := slots[~cells["read"][slots]]):
            cells[unread] = self._read(cells[unread], picked(self._fleet.names, unread))
        return cells[slots]

    def pollable(self, slots: Indexes) -> NDArray[np.bool_]:
        usual = self._all_pollable
        if self._polled:
            usual = [name in self._polled for name in picked(self._fleet.names, slots)]
        said = self.of(slots)["pollable"]
        return np.where(said == _UNDECLARED, usual, said > 0).astype(np.bool_)

    def _read(self, cells: NDArray[np.void], names: Sequence[str]) -> NDArray[np.void]:
        places = {name: row for row, name in enumerate(names) if name in self._patterns}
        for pattern, said in self._patterns.items():
            if has_wildcard(pattern):
                rows = np.fromiter(map(partial(matches, pattern), names), np.bool_, len(names))
            elif (rows := places.get(pattern)) is None:
                continue
            for key, value in said.items():
                cells[key][rows] = value
        cells["read"] = True
        return cells
