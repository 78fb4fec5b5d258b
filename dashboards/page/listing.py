"""Which names the page lists, and in what order."""

from __future__ import annotations

import heapq
from itertools import chain, filterfalse, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.alerts.alert import Severity
from ...pipeline.alerts.table import ALERTS, SILENCES
from ...pipeline.names import as_seen
from ...pipeline.steps import Steps
from ...pipeline.views.traces import Traces
from ...scoring.scores import ENOUGH_TO_RANK, ratio
from ..alert_index import AlertIndex, IsMuted, Verdicts, judge_in_steps, ranks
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
_ROWS_IN_A_STEP = 65_536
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


def _parts(rows: int) -> list[slice]:
    starts = range(0, rows, _ROWS_IN_A_STEP)
    return [slice(start, min(start + _ROWS_IN_A_STEP, rows)) for start in starts]


class Listing:
    """A row for each slot, and then one for each name that has only been declared or dropped.

    The rows are those of the time when it is made, so the fleet may change between its steps.
    Feeds that change slots then are at worst out of order.
    """

    def __init__(
        self,
        view: Traces,
        at: float,
        context: PageContext,
        is_muted: IsMuted | None,
        verdicts: Verdicts | None,
    ) -> None:
        self._view, index = view, AlertIndex(view, at)
        known = chain(sorted(view.declared_names), view.counts.drops, context.retained)
        others = filterfalse(view.slots.__contains__, known)
        self._names = [*view.names, *dict.fromkeys(chain(index.unslotted, others))]
        self._size = len(self._names)
        self.bits = self._padded(index.bits, 0)
        if is_muted:
            index.mute(is_muted, verdicts)
        self.unmuted = self._padded(index.bits, 0)
        self.urgent = self.unmuted & _FAULTS  # the alerts that need attention
        self.heard = self._padded(view.readings > 0, False)
        self.roles = view.roles(at)
        for name, role in self.roles.items():
            if role["readings"]:
                self.heard[view.slots[name]] = True
        self.outages, self.apart = self._split_outages()

    @classmethod
    def in_steps(cls, view: Traces, at: float, context: PageContext) -> Steps[Listing]:
        is_muted = context.muting()
        verdicts = (yield from judge_in_steps(view, is_muted)) if is_muted else None
        return cls(view, at, context, is_muted, verdicts)

    def name(self, row: int) -> str:
        return self._names[row]

    def matching(self, query: Query) -> Steps[Rows]:
        wanted = np.ones(self._size, np.bool_)
        if query.alert:
            wanted = ~self.heard if query.alert == UNHEARD else self.bits & _MASKS[query.alert] > 0
        for part in _parts(self._size) if (text := search_text(query.search)) else ():
            yield
            wanted[part] &= [text in name.lower() for name in self._names[part]]
        return np.flatnonzero(wanted)

    def first_by(self, sort: str, rows: Rows, count: int) -> Steps[Rows]:
        if sort.endswith("name"):
            return (yield from self._first_by_name(rows, count, sort.startswith("-")))
        keys = (yield from self._keys(sort))[rows]
        if len(rows) > count:
            near = keys <= np.partition(keys, count)[count]
            rows, keys = rows[near], keys[near]
        return rows[np.argsort(keys, kind="stable")[:count]]

    def _first_by_name(self, rows: Rows, count: int, reverse: bool) -> Steps[Rows]:
        def key(row: int) -> str:
            return self._names[row].lower()

        runs, first = [], []
        for part in _parts(len(rows)):
            yield
            runs.append(sorted(rows[part].tolist(), key=key, reverse=reverse)[:count])
        merged = islice(heapq.merge(*runs, key=key, reverse=reverse), count)
        while some := list(islice(merged, _ROWS_IN_A_STEP)):
            first += some
            yield
        return np.array(first, np.intp)

    def _split_outages(self) -> tuple[dict[str, tuple[str, int]], NDArray[np.uint32]]:
        """Each outage's words and silent feeds, and the urgent alerts that are part of none."""
        outages, apart = {}, self.urgent.copy()
        for key, (cause, slots) in self._view.shared_causes().items():
            if silent := int(np.count_nonzero(self.urgent[slots] & SILENCES)):
                outages[key] = cause.message, silent
                apart[slots] &= ~np.uint32(SILENCES)
        return outages, apart

    def _keys(self, sort: str) -> Steps[NDArray[np.float64]]:
        """The lowest comes first."""
        keys = np.full(self._size, _LAST)
        for part in _parts(self._size):
            yield
            slots = np.arange(part.start, min(part.stop, len(self._view.names)))
            keys[slots] = self._keys_of(sort or "uncertainty", slots)
        yield
        if sort.endswith("heard"):
            keys[~self.heard] = np.inf
        elif not sort:
            muted = self.bits & _FAULTS & ~self.urgent
            urgency = ranks(self.urgent).astype(np.float64) + (muted == 0) * (self.urgent == 0)
            keys += 2 * _LAST * urgency + ~self.heard
        return keys

    def _keys_of(self, sort: str, slots: Rows) -> NDArray[np.float64]:
        column, sign = sort.removeprefix("-"), -1.0 if sort.startswith("-") else 1.0
        if column == "heard":
            return sign * self._view.last_times[slots]
        tallies = self._view.tallies()
        scored = tallies["scored"][slots]
        if column == "coverage":
            share = ratio(tallies["model"]["covered"][slots], scored)
        else:
            loss = _LOSSES[column]
            ours, theirs = (tallies[each][loss][slots] for each in ("model", "persistence"))
            share = 1 / (1 + ratio(ours, theirs))
            share[self._view.alternating(slots)] = np.nan
        return np.nan_to_num(sign * share + 2.0 * (scored < ENOUGH_TO_RANK), nan=_LAST)

    def _padded(self, column: NDArray, value: float) -> NDArray:
        return np.pad(column, (0, self._size - len(column)), constant_values=value)
