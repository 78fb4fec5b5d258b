"""Give each alert about a silence the key of its cause, and keep that key in the feed's row."""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..alerts.findings import Finding
from ..alerts.kinds import offline
from ..alerts.table import SILENCES
from ..beliefs.cadence import are_overdue
from ..beliefs.clock import DAY
from ..fleet.table import Fleet, Indexes
from ..readings import picked
from .devices import Cause, SilentFeed
from .grouping import LAST_WILL_DELAY, by_cause

_MISSED = 1.5  # usual gaps, by which a reading has been missed
_MOST_RECALLED = 10_000  # feeds that already have a cause; a sample of this many stands for them
_WRAP = 2**32


class Causes:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._described: dict[int, Cause] = {}  # a cache, which the rows can fill again
        self._room = _MOST_RECALLED

    def explain(
        self,
        raised: Sequence[Finding],
        ends: Mapping[Finding, float] | None = None,
        fleet_size: int = 0,
        heard_until: float = math.inf,
    ) -> list[Finding]:
        """The findings, with their causes. `ends` has the ends of those that are over.

        A fleet that holds only the `suspects` of a larger one needs that one's size.
        Readings after `heard_until` may still come, so no feed is overdue for lack of those.
        """
        silences = [each for each in raised if each.alert.mask & SILENCES]
        if not silences:
            return list(raised)
        news = self._silent_feeds(silences, ends or {})
        if len(self._described) > self._room:
            self._described = {key: self._described[key] for key in self._active()}
            self._room = 2 * len(self._described) + _MOST_RECALLED
        keys = {each: each.key for each in news}
        if unknown := {each for each, key in keys.items() if key not in self._described}:
            silent = [*unknown, *self._near(unknown, heard_until)]
            for members in by_cause(silent, fleet_size or len(self._fleet)):
                if not unknown.isdisjoint(members):
                    keys |= dict.fromkeys(members, self._name(members))
            self._store(keys)
        return self._told(raised, [keys[each] for each in news])

    def recall(self, active: Sequence[Finding]) -> list[Finding]:
        """Active alerts, with the causes that they were given."""
        names = [each.feed for each in active if each.alert.mask & SILENCES]
        keys = self._keys(self._fleet.find(names)).tolist()
        if {*keys} - {0} - self._described.keys():
            self._active()
        return self._told(active, keys)

    def shared(self) -> dict[str, tuple[Cause, Indexes]]:
        """By key, the causes of several feeds, with the slots of those that are still alerting."""
        found = ((key, self._described[key], slots) for key, slots in self._active().items())
        return {_spelled(key): (cause, slots) for key, cause, slots in found if cause.feeds > 1}

    def suspects(self, now: float, since: float = -math.inf) -> Indexes:
        """The feeds that are alerting or have missed a reading, if it was due after `since`."""
        states = self._fleet.states
        cadence = states["cadence"]
        missed = cadence["last_time"] + _MISSED * cadence["pace"].astype(np.float64)
        alerting = states["health"]["active"] & SILENCES > 0
        return np.flatnonzero((missed >= since) & (alerting | (missed < now)))

    def _told(self, findings: Sequence[Finding], keys: list[int]) -> list[Finding]:
        """There is a key for each finding that is about a silence, or 0 if it has no cause."""
        words = {key: (_spelled(key), self._described[key].message) for key in {*keys} - {0}}
        causes = (words.get(key, ()) for key in keys)
        return [
            Finding(each.time, each.feed, each.alert, each.evidence, *next(causes))
            if each.alert.mask & SILENCES
            else each
            for each in findings
        ]

    def _active(self) -> dict[int, Indexes]:
        slots = np.flatnonzero(self._fleet.states["health"]["active"] & SILENCES)
        keys = self._keys(slots)
        order = np.argsort(keys, kind="stable")[np.count_nonzero(keys == 0) :]
        distinct, firsts = np.unique(keys[order], return_index=True)
        active = dict(zip(distinct.tolist(), np.split(slots[order], firsts)[1:], strict=True))
        for key in active.keys() - self._described.keys():
            self._described[key] = Cause.of(self._from_rows(active[key], math.inf))
        return active

    def _name(self, members: list[SilentFeed]) -> int:
        """A cause keeps its key as it grows, unless one device's turns out to be a gateway's."""
        cause, key = Cause.of(members), 0
        if known := Counter(each.key for each in members if each.key):
            key = min(known, key=lambda key: (-known[key], key))
            told = self._described.get(key) or Cause.of([it for it in members if it.key == key])
            speaker = next((each for each in members if each.name == cause.announced_by), None)
            if speaker and speaker.key:
                key = speaker.key
            elif told.devices == 1 < cause.devices:
                key = 0
        first = min(members, key=lambda each: (each.since, each.name))
        spelled = f"{first.name} {first.since:.0f} {cause.devices > 1} {cause.announced_by}"
        key = key or zlib.crc32(spelled.encode(errors="replace")) or 1
        self._described[key] = max(cause, self._described.get(key, cause))
        return key

    def _silent_feeds(
        self, findings: Sequence[Finding], ends: Mapping[Finding, float]
    ) -> list[SilentFeed]:
        evidences: list[Any] = [each.evidence for each in findings]
        since = np.array([each.time for each in findings]) - [it.seconds for it in evidences]
        slots = self._fleet.find([each.feed for each in findings])
        keys, present = np.zeros(len(slots), np.uint32), slots >= 0
        keys[present] = _key_for(self._fleet.states["presence"][slots[present]], since[present])
        feeds = []
        for each, evidence, start, key in zip(
            findings, evidences, since.tolist(), keys.tolist(), strict=True
        ):
            is_offline = each.alert.bit == offline.BIT
            wait = 0.0 if is_offline else _MISSED * evidence.usual_gap or math.inf
            missed, ended = min(start + wait, each.time), ends.get(each, math.inf)
            feeds.append(SilentFeed(each.feed, start, missed, each.time, ended, key, is_offline))
        return feeds

    def _near(self, news: set[SilentFeed], heard_until: float) -> list[SilentFeed]:
        """Others that have been silent since about then. The overdue will soon be stale too."""
        states, now = self._fleet.states, min(max(each.raised for each in news), heard_until)
        earliest = min(each.since - (2 * DAY if each.offline else LAST_WILL_DELAY) for each in news)
        cadence, alerting = states["cadence"], states["health"]["active"] & SILENCES > 0
        slots = self._fleet.find([each.name for each in news])
        slots = np.setdiff1d(self.suspects(now, earliest), slots)
        reports = ~(states["is_role"][slots] | states["declared"]["availability"][slots])
        slots = slots[alerting[slots] | (reports & are_overdue(cadence[slots], now))]
        known = self._keys(slots) > 0
        sample = slots[known][:: np.count_nonzero(known) // _MOST_RECALLED + 1]
        return self._from_rows(np.r_[sample, slots[~known]], now)

    def _from_rows(self, slots: Indexes, now: float) -> list[SilentFeed]:
        states, since = self._fleet.states, self._since(slots)
        active = states["health"]["active"][slots]
        is_offline = active & offline.ALERT.mask > 0
        missed = np.where(is_offline, since, since + _MISSED * states["cadence"]["pace"][slots])
        raised, ended = np.where(active & SILENCES, missed, now), np.full(len(slots), math.inf)
        columns = since, missed, raised, ended, self._keys(slots), is_offline
        names = picked(self._fleet.names, slots)
        return list(map(SilentFeed, names, *(column.tolist() for column in columns)))

    def _since(self, slots: Indexes) -> NDArray[np.float64]:
        states = self._fleet.states
        health, last_text = states["health"], states["presence"]["last_text"][slots]
        heard = states["cadence"]["last_time"][slots]
        heard = np.where(last_text, np.maximum(heard, last_text), heard)
        is_offline = health["active"][slots] & offline.ALERT.mask
        return np.where(is_offline, health["run_start"][slots], heard)

    def _keys(self, slots: Indexes) -> NDArray[np.uint32]:
        return _key_for(self._fleet.states["presence"][slots], self._since(slots))

    def _store(self, keys: Mapping[SilentFeed, int]) -> None:
        """Of a feed's silences the latest is written last."""
        changed = sorted(each for each, key in keys.items() if key != each.key)
        slots = self._fleet.find([each.name for each in changed])
        present = slots >= 0
        rows = np.array([(keys[each], int(each.since) % _WRAP) for each in changed], np.uint32)
        if present.any():
            self._fleet.announce(np.unique(slots[present]))
            presence = self._fleet.states["presence"]
            presence["cause"][slots[present]] = rows[present, 0]
            presence["cause_since"][slots[present]] = rows[present, 1]


def _key_for(presence: Any, since: Any) -> NDArray[np.uint32]:
    """A stored key holds only for the silence that it was given to."""
    apart = (np.int64(since) - presence["cause_since"] + 1) % _WRAP
    return np.where(apart <= 2, presence["cause"], np.uint32(0))


def _spelled(key: int) -> str:
    return f"{key:08x}"
