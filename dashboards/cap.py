"""Which feeds and roles get series of their own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse, islice

import numpy as np

from ..pipeline.settings import matches
from ..pipeline.views.view import View
from .alert_index import AlertIndex, ranks

_MOST_MATCHES = 100_000  # of a name against a pattern, in one scrape


class Cap:
    """Alerting names first, whatever the patterns, and then the first to appear that match one.

    Among equals a name keeps its place. A series that came and went would break every rate on
    it, and would resolve an alert that still holds.
    """

    def __init__(self, view: View, size: int, patterns: Sequence[str]) -> None:
        self._view, self._size, self._patterns = view, size, patterns
        self._alerting: list[str] = []
        self._matching: dict[str, None] = {}
        self._next_slot = 0

    def choose(self, index: AlertIndex, roles: Iterable[str]) -> dict[str, int]:
        """Names, with their alert bits."""
        slots, rows = self._view.slots, np.flatnonzero(index.bits)
        newcomer = ~np.isin(rows, [slots[name] for name in self._alerting if name in slots])
        order = 2 * ranks(index.bits[rows]) + newcomer
        rows = rows[np.argsort(order, kind="stable")[: self._size]]
        chosen = {index.name(row): int(index.bits[row]) for row in map(int, rows)}
        self._alerting = list(chosen)
        for name in chain(filter(self._matches, roles), self.first_matching()):
            if len(chosen) < self._size:
                chosen.setdefault(name, 0)
        return chosen

    def first_matching(self) -> Iterable[str]:
        """The search for more goes round and round, as new feeds take the slots of evicted ones."""
        names, slots = self._view.names, self._view.slots
        self._matching = {name: None for name in self._matching if name in slots}
        if room := self._size - len(self._matching):
            end = self._next_slot + _MOST_MATCHES // max(len(self._patterns), 1)
            found = filter(self._matches, names[self._next_slot : end])
            fresh = filterfalse(self._matching.__contains__, found)
            self._matching |= dict.fromkeys(islice(fresh, room))
            self._next_slot = end if end < len(names) else 0
        return self._matching

    def _matches(self, name: str) -> bool:
        return any(matches(pattern, name) for pattern in self._patterns)
