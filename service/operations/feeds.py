"""Forgetting, resetting and renaming the feeds of a running service, durably."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from msgspec import to_builtins

from ...pipeline.readings import LONGEST_FEED_NAME, Batch, InputError
from ...pipeline.wording import listing, quote
from ...storage.checkpoints.coordinator import CheckpointCoordinator
from ...storage.checkpoints.writer import AtRest
from ...storage.journal.segments import Edit, Entry
from ...storage.migrations.learning import differing_keys
from ...storage.shards.edits import apply_edit
from ...storage.shards.held import Shards
from ..checkpointing import Checkpoints


class UnknownFeed(InputError):
    """Nothing is kept under this name."""


class Conflict(InputError):
    """The edit is well formed, but cannot be made as things are."""


class FeedEditor:
    """A local feed's edit is journalled. A partition has no journal, so it gets a checkpoint."""

    def __init__(
        self,
        shards: Shards,
        coordinator: CheckpointCoordinator | None,
        checkpoints: Checkpoints,
        at_rest: AtRest,
        wall: Callable[[], float],
        seeds: dict[str, float],
    ) -> None:
        self._shards, self._coordinator, self._checkpoints = shards, coordinator, checkpoints
        self._at_rest, self._wall, self._seeds = at_rest, wall, seeds
        self.listeners: list[Callable[[Edit], object]] = []  # called on the engine's thread

    def edit(self, edit: Edit, merge: bool = False) -> list[str]:
        """For any thread but the engine's. Gives notes for the operator, once it is stored."""
        notes: list[str] = []

        def make(local_only: bool) -> bool:
            notes[:] = self._check(edit, merge)
            on_partition = any(map(self._shards.owner, filter(None, [*edit.names, edit.to])))
            if on_partition and self._coordinator and local_only:
                return False
            self.apply(edit, journal=local_only)
            if edit.to and (balance := self._shards.balance(edit.to)) is not None:
                notes.append(f"Its balance is {balance.normalize():f}.")
            return True

        if not self._at_rest(partial(make, True)):
            self._checkpoints.save_around(partial(make, False))
        return notes

    def apply(self, edit: Edit, journal: bool = True) -> None:
        """For the engine's thread. After an OSError nothing has changed."""
        now = self._wall()
        if journal and self._coordinator:
            entry = Entry("", now, 0.0, Batch.of([], [], [], []), edit=edit)
            self._coordinator.journal.append(entry)
        apply_edit(self._shards, edit)
        for name in edit.names:
            self._seeds.pop(name, None)
            self._shards.engine.first_readings.expect(name, now)
        for listener in self.listeners:
            listener(edit)

    def _check(self, edit: Edit, merge: bool) -> list[str]:
        shards, [name] = self._shards, edit.names
        fleet, derived = shards.engine.fleet, shards.engine.derived
        for each in filter(None, [name, edit.to]):
            if not shards.knows(each) and shards.foreign([each])[0]:
                raise Conflict(f"{quote(each)} is on a Kafka partition that another worker holds.")
        declared = name in fleet.settings.feeds or any(name in its for its in derived.values())
        if not (shards.knows(name) or name in self._seeds):
            remedy = " It is only declared: remove it from the settings." if declared else ""
            raise UnknownFeed(f"No feed is named {quote(name)}.{remedy}")
        notes = []
        if edit.action == "rename":
            self._check_new_name(name, edit.to, merge)
            old, new = (to_builtins(fleet.settings.for_feed(each)) for each in (name, edit.to))
            if keys := ", ".join(key for key in old if old[key] != new[key]):
                notes.append(f"Its settings differ under the new name: {keys}.")
        if edit.action == "forget" and (balance := shards.balance(name)) is not None:
            notes.append(f"Its balance was {balance.normalize():f}.")
        if declared and edit.action != "reset":
            notes.append(f"The settings still name {quote(name)}, so it will be reported starved.")
        return notes

    def _check_new_name(self, old: str, new: str, merge: bool) -> None:
        shards, fleet = self._shards, self._shards.engine.fleet
        if not 0 < len(new) <= LONGEST_FEED_NAME:
            raise InputError(f"to: a name takes from 1 to {LONGEST_FEED_NAME} characters.")
        if new == old:
            raise InputError("to: that is its name already.")
        if derived := shards.engine.derived.keys() & {old, new}:
            raise Conflict(f"{listing(derived)} is a name that the settings give. Change it there.")
        if keys := differing_keys(fleet.settings, old, new):
            raise Conflict(
                f"The settings give {quote(new)} another {' and '.join(keys)} than {quote(old)} "
                "was learned under. Declare the two alike first."
            )
        if shards.knows(new) and not merge:
            raise Conflict(f"{quote(new)} exists. Merge the two, or forget it first.")
        units = shards.units.get(old), shards.units.get(new)
        if None not in units and units[0] != units[1]:
            raise Conflict(
                f"One is in {units[0]} and the other in {units[1]}, so they cannot merge."
            )
        if fleet.refusals([new])[0]:
            raise Conflict("Pinned feeds fill max_feeds. Raise it first.")
