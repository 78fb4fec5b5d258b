"""When each silence in a history ended, since only silences that overlap can share a cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..alerts.findings import Finding
from ..alerts.kinds import offline
from ..alerts.table import SILENCES
from ..fleet.table import Fleet, Indexes
from ..recurrence.sorting import ByFeed


class Endings:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.times: dict[Finding, float] = {}
        self._open: defaultdict[str, list[Finding]] = defaultdict(list)

    def note(self, raised: Sequence[Finding], by_feed: ByFeed, slots: Indexes) -> None:
        """A batch has been taken. `slots` has one for each of its names."""
        for each in raised:
            if each.alert.mask & SILENCES:
                self._open[each.feed].append(each)
        if not self._open:
            return
        heard, waiting = slots[by_feed.feeds], self._fleet.find(list(self._open))
        for place in np.flatnonzero(np.isin(heard, waiting[waiting >= 0])).tolist():
            name, rows = self._fleet.names[heard[place]], by_feed.part(slice(place, place + 1)).span
            times, values = by_feed.times[rows], by_feed.values[rows]
            for each in self._open.pop(name):
                back = times[values != 0.0] if each.alert == offline.ALERT else times
                if (first := int(np.searchsorted(back, each.time))) < len(back):
                    self.times[each] = float(back[first])
                else:
                    self._open[name].append(each)
        for name in [name for name in self._open if name not in self._fleet.slots]:
            del self._open[name]
