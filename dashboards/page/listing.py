"""Which names the page lists, and in what order."""

from __future__ import annotations

import heapq
from itertools import chain, filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.alerts.alert import Severity
from ...pipeline.alerts.table import ALERTS, SILENCES
from ...pipeline.fleet.declarations import named_in
from ...pipeline.names import as_seen
from ...pipeline.views.traces import Traces
from ...scoring.scores import ENOUGH_TO_RANK, ratio
from ..alert_index import AlertIndex, ranks
from .context import PageContext

Rows = NDArray[np.intp]

ROWS_AT_ONCE = 50
UNHEARD = "unheard"  # in place of an alert, it asks for the names with no reading
COLUMNS = ("name", "heard", "value", "uncertainty", "coverage")
# "" is by urgency. A column starts with its worst, and after a minus with its best.
SORTS = ("", *COLUMNS, *(f"-{column}" for column in COLUMNS))

_MASKS = {alert.label: alert.mask for alert in ALERTS}
_FAULTS = np.uint32(sum(each.mask for each in ALERTS if each.severity != Severity.NOTICE))
_LOSSES = {"value": "absolute", "uncertainty": "pinball"}
_LAST = 4.0  # past any key of a score


class Query(NamedTuple):
    search: str = ""  # a part of the name, in any case
    alert: str = ""  # a label, or UNHEARD
    sort: str = ""
    first: int = 0
    size: int = ROWS_AT_ONCE


def search_text(typed: str) -> str:
    return as_seen(typed.strip()).lower()


def last_page(found: int) -> int:
    return max(found - 1, 0) // ROWS_AT_ONCE * ROWS_AT_ONCE


class Listing:
    """A row for each slot, and then one for each name that has only been declared or dropped."""

    def __init__(self, view: Traces, at: float, context: PageContext) -> None:
        self._view, index = view, AlertIndex(view, at)
        known = chain(sorted(named_in(view.settings)), view.counts.drops, context.retained)
        others = filterfalse(view.slots.__contains__, known)
        self._slotless = list(dict.fromkeys(chain(index.unslotted, others)))
        self._slotted, self._size = index.slotted, index.slotted + len(self._slotless)
        self.bits = self._padded(index.bits, 0)
        if is_muted := context.muting():
            index.mute(is_muted)
        self.unmuted = self._padded(index.bits, 0)
        self.urgent = self.unmuted & _FAULTS  # the alerts that need attention
        self.heard = self._padded(view.readings > 0, False)
        self.roles = view.roles(at)
        for name, role in self.roles.items():
            if role["readings"]:
                self.heard[view.slots[name]] = True

    def name(self, row: int) -> str:
        return self._view.names[row] if row < self._slotted else self._slotless[row - self._slotted]

    def matching(self, query: Query) -> Rows:
        wanted = np.ones(self._size, np.bool_)
        if query.alert:
            wanted = ~self.heard if query.alert == UNHEARD else self.bits & _MASKS[query.alert] > 0
        if text := search_text(query.search):
            names = chain(self._view.names, self._slotless)
            wanted &= np.array([text in name.lower() for name in names], np.bool_)
        return np.flatnonzero(wanted)

    def first_by(self, sort: str, rows: Rows, count: int) -> Rows:
        if sort.endswith("name"):
            pick = heapq.nlargest if sort.startswith("-") else heapq.nsmallest
            names = [*self._view.names, *self._slotless]
            return np.array(pick(count, rows.tolist(), lambda row: names[row].lower()), np.intp)
        keys = self._keys(sort)[rows]
        if len(rows) > count:
            near = keys <= np.partition(keys, count)[count]
            rows, keys = rows[near], keys[near]
        return rows[np.argsort(keys, kind="stable")[:count]]

    def split_outages(self) -> tuple[dict[str, tuple[str, int]], NDArray[np.uint32]]:
        """Each outage's words and silent feeds, and the urgent alerts that are part of none."""
        outages, apart = {}, self.urgent.copy()
        for key, (cause, slots) in self._view.shared_causes().items():
            if silent := int(np.count_nonzero(self.urgent[slots] & SILENCES)):
                outages[key] = cause.message, silent
                apart[slots] &= ~np.uint32(SILENCES)
        return outages, apart

    def _keys(self, sort: str) -> NDArray[np.float64]:
        """The lowest comes first."""
        column, sign = sort.removeprefix("-"), -1.0 if sort.startswith("-") else 1.0
        if column == "heard":
            return np.where(self.heard, sign * self._padded(self._view.last_times, 0.0), np.inf)
        if not column:
            muted = self.bits & _FAULTS & ~self.urgent
            urgency = ranks(self.urgent).astype(np.float64) + (muted == 0) * (self.urgent == 0)
            return 2 * _LAST * urgency + self._keys("uncertainty") + ~self.heard
        tallies = self._view.tallies()
        if column == "coverage":
            share = ratio(tallies["model"]["covered"], tallies["scored"])
        else:
            ours, theirs = (tallies[each][_LOSSES[column]] for each in ("model", "persistence"))
            share = 1 / (1 + ratio(ours, theirs))
            share[self._view.alternating()] = np.nan
        keys = sign * share + 2.0 * (tallies["scored"] < ENOUGH_TO_RANK)
        return self._padded(np.nan_to_num(keys, nan=_LAST), _LAST)

    def _padded(self, column: NDArray, value: float) -> NDArray:
        return np.pad(column, (0, self._size - len(column)), constant_values=value)
