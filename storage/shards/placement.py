"""Which Kafka partition each feed belongs to."""

from __future__ import annotations

import logging
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.fleet.table import Fleet, Indexes
from ...pipeline.readings import InputError, picked

log = logging.getLogger(__name__)

LOCAL = ""  # the shard of feeds that do not come from Kafka
_MOST_REPORTS = 20
_SPLIT = (
    'The feed "%s" arrives on both %s and %s, so only one worker can serve it. '
    "Key the messages by feed."
)


def source_of(partition: str) -> str:
    """A partition is named SOURCE/TOPIC-NUMBER."""
    return partition.partition("/")[0]


class RemoteFeeds(NamedTuple):
    """The feeds of a partition that is not held here."""

    hashes: NDArray[np.int64]
    shared: list[str]  # those that are also here, or that a role or a group takes in


class Placement:
    """A feed's row moves with the first partition on which it arrived. Other feeds are local.

    A role's row moves with its inputs, so they must all be on one partition. So must a group.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._roles = fleet, fleet.settings.roles
        self._listeners: dict[str, list[str]] = {}  # the roles that each feed is carried to
        for name, role in self._roles.items():
            for feed in role.listened_to:
                self._listeners.setdefault(feed, []).append(name)
        self._first_inputs: dict[str, tuple[str, str]] = {}  # by role, a feed and its partition
        self._first_members: dict[str, tuple[str, str]] = {}  # the same by group
        self._group_of = fleet.settings.group_of
        self._checked_on = fleet.column(np.int32) if fleet.settings.groups else None
        self._numbers = {LOCAL: 0}
        self._owners = fleet.column(np.int32)
        self._elsewhere: dict[str, NDArray[np.int64]] = {}  # by partition, a hash of each name
        self._all_elsewhere: NDArray[np.int64] | None = None
        self.split: set[str] = set()
        self._reports = 0

    @contextmanager
    def arriving_on(self, partition: str) -> Generator[None]:
        """New feeds belong to it from the start, as they may be evicted at once."""
        self._owners.fill = self._number(partition)
        try:
            yield
        finally:
            self._owners.fill = self._numbers[LOCAL]

    def place(self, names: Sequence[str], slots: Indexes, partition: str) -> None:
        """These feeds have arrived on a partition that is held here. A slot may be negative."""
        owners, number, known = self._owners.values, self._number(partition), slots[slots >= 0]
        if len(others := known[owners[known] != number]):
            owners[others[owners[others] == self._numbers[LOCAL]]] = number
            self._note_splits(others[owners[others] != number], partition)
        for feed in sorted(self._listeners.keys() & names) if self._listeners else ():
            for role in self._listeners[feed]:
                self._check_role(role, feed, partition)
                if role in self._fleet.slots:
                    owners[self._fleet.slots[role]] = number
        if self._checked_on:
            fresh = known[self._checked_on.values[known] != number]
            self._check_groups(picked(self._fleet.names, fresh), partition)
            self._checked_on.values[fresh] = number

    def move(self, slots: Indexes, partition: str) -> None:
        self._owners.values[slots] = self._number(partition)

    def by_partition(self, slots: Indexes) -> dict[str, Indexes]:
        """These slots, in their order, for every partition that has any."""
        if len(self._numbers) == 1:
            return {LOCAL: slots} if len(slots) else {}
        owners = self._owners.values[slots]
        counts = np.bincount(owners, minlength=len(self._numbers))
        groups = np.split(slots[np.argsort(owners, kind="stable")], np.cumsum(counts)[:-1])
        return {name: each for name, each in zip(self._numbers, groups, strict=True) if len(each)}

    def are_local(self, slots: Indexes) -> NDArray[np.bool_]:
        """A negative slot stands for a feed that is just arriving."""
        return (
            np.where(slots < 0, self._owners.fill, self._owners.cells[slots])
            == self._numbers[LOCAL]
        )

    def foreign(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each belongs to a partition, here or elsewhere."""
        foreign = np.zeros(len(names), np.bool_)
        if len(self._numbers) > 1:
            slots = self._fleet.find(names)
            foreign[slots >= 0] = self._owners.values[slots[slots >= 0]] != self._numbers[LOCAL]
        if self._elsewhere:
            if self._all_elsewhere is None:
                self._all_elsewhere = np.sort(np.concatenate([*self._elsewhere.values()]))
            known, hashes = self._all_elsewhere, _hashes(names)
            foreign |= np.searchsorted(known, hashes) != np.searchsorted(known, hashes, "right")
        return foreign

    def remote_feeds(self, names: Sequence[str]) -> RemoteFeeds:
        """For any thread, so that the engine need not wait while a million names are looked up."""
        here, heard = self._fleet.slots, self._listeners
        shared = [name for name in names if name in here or name in heard]
        if self._checked_on:  # one member stands for its group
            shared += {group: name for name in names if (group := self._group_of(name))}.values()
        return RemoteFeeds(_hashes(names), shared)

    def note_elsewhere(self, partition: str, remote: RemoteFeeds) -> None:
        self._elsewhere[partition], self._all_elsewhere = remote.hashes, None
        for feed in remote.shared:
            for role in self._listeners.get(feed, ()):
                self._check_role(role, feed, partition)
        self._check_groups(remote.shared, partition)
        slots = self._fleet.find(remote.shared)
        slots = slots[slots >= 0]
        self._note_splits(slots[self._owners.values[slots] != self._numbers[LOCAL]], partition)

    def note_held(self, partition: str) -> None:
        self._elsewhere.pop(partition, None)
        self._all_elsewhere = None

    def remove(self, partition: str) -> list[str]:
        """The feeds that leave with the partition."""
        slots = np.flatnonzero(self._owners.values == self._numbers.get(partition, -1))
        leaving = picked(self._fleet.names, slots)
        self.split.difference_update(leaving)
        self.note_elsewhere(partition, RemoteFeeds(_hashes(leaving), []))
        return leaving

    def _number(self, partition: str) -> int:
        return self._numbers.setdefault(partition, len(self._numbers))

    def _note_splits(self, slots: Indexes, partition: str) -> None:
        partitions = list(self._numbers)
        for slot, owner in zip(slots.tolist(), self._owners.values[slots].tolist(), strict=True):
            feed = self._fleet.names[slot]
            if feed not in self.split and feed not in self._roles:
                self.split.add(feed)
                self._reports += 1
                if self._reports <= _MOST_REPORTS:
                    log.warning(_SPLIT, feed, partitions[owner], partition)

    def _check_role(self, role: str, feed: str, partition: str) -> None:
        first, owner = self._first_inputs.setdefault(role, (feed, partition))
        if owner != partition:
            raise InputError(
                f'the role "{role}" has inputs on several partitions: "{first}" on {owner} and '
                f'"{feed}" on {partition}. Give their messages one key, in a new topic.'
            )

    def _check_groups(self, feeds: Sequence[str], partition: str) -> None:
        for feed in feeds:
            if feed in self._roles or (group := self._group_of(feed)) is None:
                continue
            first, owner = self._first_members.setdefault(group, (feed, partition))
            if owner != partition:
                raise InputError(
                    f'the group "{group}" has members on several partitions: "{first}" on {owner} '
                    f'and "{feed}" on {partition}. Give their messages one key, in a new topic.'
                )


def _hashes(names: Sequence[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, names), np.int64, len(names))
