"""Group silent feeds by cause.

A device failed at some time between its last reading and the first that it missed. Devices have
one cause if those windows share an instant, and there are more of them than chance explains.
Feeds whose windows say little, such as a door's, then join the outage during which they alert.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from ..beliefs.clock import DAY
from .devices import SilentFeed, by_device, names_a_device, prefixes, shared_prefix

BETWEEN_FAILURES = 90 * DAY  # the assumed mean time between a device's own failures
BY_CHANCE = 0.01  # the most that a lone failure risks being grouped with unrelated ones
LAST_WILL_DELAY = 120.0  # a broker waits for one and a half keep-alives, often of a minute
WIDEST_WINDOW = DAY

Floats = NDArray[np.float64]


class Cluster:
    """Feeds that failed between `start` and `end`."""

    def __init__(self, members: list[SilentFeed], devices: int = 1) -> None:
        self.members, self.devices, self.prefix = members, devices, shared_prefix(members)
        self.announced = len(members) == 1 and members[0].offline
        self.start = max(each.since - LAST_WILL_DELAY * each.offline for each in members)
        missed = min(each.missed for each in members)
        self.end = min(max(missed, self.start), self.start + WIDEST_WINDOW)
        self.raised = min(each.raised for each in members)
        self.ended = median_high(each.ended for each in members)

    @property
    def can_host(self) -> bool:
        named = len(self.members) > 1 and names_a_device(self.prefix)
        return self.announced or self.devices > 1 or named

    def explains(self, other: Cluster) -> bool:
        """Whether the other failed for this cause, given that its names have this prefix."""
        silent_by_then = other.start <= self.end + LAST_WILL_DELAY * self.announced
        overlapping = other.raised < self.ended and other.ended > self.start
        # zigbee2mqtt calls a battery device offline a day after its feeds have gone stale.
        told_late = self.announced and other.prefix == self.prefix
        return silent_by_then and overlapping and (other.raised >= self.start or told_late)


def by_cause(feeds: Sequence[SilentFeed], fleet_size: int) -> list[list[SilentFeed]]:
    """Every feed is in one of the lists."""
    devices = [Cluster([each]) for each in sorted(feeds) if each.offline]
    devices += map(Cluster, by_device(each for each in feeds if not each.offline))
    announced = _absorb(devices, only_announced=True)
    return [each.members for each in _absorb(list(_coincidences(announced, fleet_size)))]


def _coincidences(devices: list[Cluster], fleet_size: int) -> Iterator[Cluster]:
    """The instant that is in the most windows goes first, so that no bystander splits an outage."""
    devices = sorted(devices, key=lambda each: each.start)
    starts, ends, sizes = np.array([(it.start, it.end, len(it.members)) for it in devices]).T
    widths, free = ends - starts, np.ones(len(devices), np.bool_)
    stops = np.searchsorted(starts, starts, "right")
    firsts = np.searchsorted(np.maximum.accumulate(ends), starts)
    depths = stops - np.searchsorted(np.sort(ends), starts)
    rate = fleet_size / sizes.mean() / BETWEEN_FAILURES
    likely = np.flatnonzero(_beyond_chance(depths, rate * widths))
    for place in likely[np.argsort(-depths[likely], kind="stable")].tolist():
        if not free[place]:
            continue
        near = slice(firsts[place], stops[place])
        found = near.start + np.flatnonzero(free[near] & (ends[near] >= starts[place]))
        # Wide windows meet by chance, so the narrowest must make the case by themselves.
        if _beyond_chance(np.arange(len(found)) + 1, rate * np.sort(widths[found])).any():
            free[found] = False
            members = [each for one in found.tolist() for each in devices[one].members]
            yield Cluster(members, len(found))
    yield from (devices[place] for place in np.flatnonzero(free).tolist())


def _beyond_chance(devices: NDArray[np.intp], expected: Floats) -> NDArray[np.bool_]:
    """Whether so many others fail beside a first, by Chernoff's bound on a Poisson count."""
    others, expected = np.maximum(devices - 1, 1), np.maximum(expected, 1e-12)
    log_chance = others * (1 + np.log(expected / others)) - expected
    return (devices - 1 > expected) & (log_chance < math.log(BY_CHANCE))


def _absorb(clusters: list[Cluster], *, only_announced: bool = False) -> list[Cluster]:
    """The largest go first, and each joins one before it that explains it."""
    hosts: defaultdict[str, list[Cluster]] = defaultdict(list)
    kept = []

    def start(cluster: Cluster) -> float:
        return cluster.start

    def candidates(guest: Cluster) -> Iterator[Cluster]:
        for listed in filter(None, map(hosts.get, prefixes(guest.prefix))):
            first = bisect_left(listed, guest.start - WIDEST_WINDOW, key=start)
            yield from listed[first : bisect_right(listed, guest.raised + 2 * DAY, key=start)]

    def rank(it: Cluster) -> tuple[int, bool, int, int]:
        return -it.devices, not it.announced, len(it.prefix), -len(it.members)

    for guest in sorted(clusters, key=rank):
        if host := next((each for each in candidates(guest) if each.explains(guest)), None):
            host.members += guest.members
            continue
        kept.append(guest)
        if guest.announced if only_announced else guest.can_host:
            insort(hosts[guest.prefix], guest, key=start)
    return kept
