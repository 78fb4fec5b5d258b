"""Who is in each group, and where each member's state lies."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Mapping
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..fleet.table import UNKNOWN, Column, Fleet, Indexes
from ..readings import picked
from .member import MOST_MEMBERS, VERSION, Member
from .step import AllGroups

log = logging.getLogger(__name__)

NO_PLACE = 0  # it holds a member that is never heard, which stands for any that has left
_LAYOUT = zlib.crc32(repr((Member.dtype, VERSION)).encode())
_FULL = (
    'The group "%s" is full at %d feeds, so "%s" and any that follow stay independent. '
    "Split it into several groups."
)


class StoredMember(msgspec.Struct, array_like=True):
    group: str
    layout: int
    state: bytes


class Roster:
    """A pool of members. The place of one whose feed has left the fleet is free again."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self.names = fleet, list(fleet.settings.groups)
        self.group_of = fleet.settings.group_of
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._groups = AllGroups(
            np.zeros((1, Member.dtype.itemsize), np.uint8),
            np.full(1, UNKNOWN, np.intp),
            np.zeros((len(self.names), MOST_MEMBERS), np.int32),
            np.zeros(len(self.names), np.intp),
        )
        self._free: list[int] = []
        self._joining: dict[str, NDArray[np.void]] = {}  # the scores of feeds not yet seated
        self._removals = fleet.removals
        self._reported: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self.names)

    def __contains__(self, feed: object) -> bool:
        slot = self._fleet.slots.get(str(feed))
        return slot is not None and bool(self._fleet.states["declared"]["grouped"][slot])

    @cached_property
    def _places(self) -> Column:
        return self._fleet.column(np.int32, NO_PLACE)

    @property
    def groups(self) -> AllGroups:
        if self._removals != self._fleet.removals:
            self._index()
        return self._groups

    @property
    def members(self) -> NDArray[np.void]:
        """Indexed by place."""
        return self.groups.members.view(Member.dtype)[:, 0]

    def places(self, slots: Indexes) -> Indexes:
        return self._places.values[slots].astype(np.intp)

    def admit(self, slots: Indexes) -> Indexes:
        """A place for the feed of each reading, unless its group is full. The first comes first."""
        new, firsts = np.unique(slots[self.places(slots) == NO_PLACE], return_index=True)
        for slot in new[np.argsort(firsts)].tolist():
            feed = self._fleet.names[slot]
            group = self._numbers[self.group_of(feed) or ""]
            taken = self.groups.places[group] != NO_PLACE
            if taken.all():
                self._fleet.states["declared"]["grouped"][slot] = False
                if group not in self._reported:
                    self._reported.add(group)
                    log.warning(_FULL, self.names[group], MOST_MEMBERS, feed)
                continue
            # An ordinal is used again only when it has to be, as links to it may remain.
            following = int(np.flatnonzero(taken).max(initial=-1)) + 1
            self._seat(slot, group, following if following < MOST_MEMBERS else int(taken.argmin()))
            if (tally := self._joining.pop(feed, None)) is not None:
                self.members["tally"][self._places.values[slot]] = tally
        return self.places(slots)

    def feeds(self, group: int, ordinals: NDArray[np.integer]) -> list[str | None]:
        """None for a member that has left."""
        slots = self.groups.slots[self.groups.places[group, ordinals]].tolist()
        return [None if slot == UNKNOWN else self._fleet.names[slot] for slot in slots]

    def stored(self, slots: Indexes) -> dict[str, StoredMember]:
        if not self:
            return {}
        slots = slots[self.places(slots) != NO_PLACE]
        members = zip(
            picked(self._fleet.names, slots), self.members[self.places(slots)], strict=True
        )
        return {
            feed: StoredMember(self.names[member["group"]], _LAYOUT, member.tobytes())
            for feed, member in members
        }

    def restore(self, slots: Indexes, stored: Mapping[str, StoredMember]) -> None:
        """These rows have just been loaded. A feed that has changed its group learns afresh."""
        if not self:
            return
        self._places.values[slots] = NO_PLACE
        self._index()
        states = self._fleet.states
        slots = slots[states["declared"]["grouped"][slots]]
        for slot, feed in zip(slots.tolist(), picked(self._fleet.names, slots), strict=True):
            kept = stored.get(feed) if states["readings"][slot] else None
            if kept and (kept.group, kept.layout) == (self.group_of(feed), _LAYOUT):
                group = self._numbers[kept.group]
                ordinal = np.frombuffer(kept.state, Member.dtype)["ordinal"].item()
                if self._groups.places[group, ordinal] == NO_PLACE:
                    self._seat(slot, group, ordinal, kept.state)
                    continue
            self._joining[feed] = states["tally"][slot].copy()
        self._index()

    def redeclare(self, slots: Indexes) -> None:
        """These feeds have been renamed or emptied."""
        self.restore(slots, self.stored(slots))

    def _seat(self, slot: int, group: int, ordinal: int, state: bytes = b"") -> None:
        if not self._free:
            members, slots = self._groups.members, self._groups.slots
            self._free = list(reversed(range(len(slots), 2 * len(slots))))
            self._groups = self._groups._replace(
                members=np.r_[members, np.zeros_like(members)],
                slots=np.r_[slots, np.full_like(slots, UNKNOWN)],
            )
        place, groups = self._free.pop(), self._groups
        groups.members[place] = np.frombuffer(state, np.uint8) if state else 0
        self.members["group"][place], self.members["ordinal"][place] = group, ordinal
        groups.slots[place], groups.places[group, ordinal] = slot, place
        self._places.values[slot] = place

    def _index(self) -> None:
        """Work everything out again from the fleet's column, which follows feeds as they move."""
        self._removals, groups = self._fleet.removals, self._groups
        slots = np.flatnonzero(self._places.values)
        places = self.places(slots)
        groups.slots[:], groups.places[:], groups.sizes[:] = UNKNOWN, NO_PLACE, 0
        group, ordinal, readings = (
            self.members[key][places] for key in ("group", "ordinal", "readings")
        )
        groups.slots[places], groups.places[group, ordinal] = slots, places
        np.maximum.at(groups.sizes, group, (ordinal + 1) * (readings > 0))
        self._joining = {f: its for f, its in self._joining.items() if f in self._fleet.slots}
        self._free = np.flatnonzero(groups.slots == UNKNOWN)[:0:-1].tolist()
