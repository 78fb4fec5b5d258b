"""What a shard keeps by name, and not in a row: balances, the latest transfers, and drops."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...pipeline.fleet.counts import OutcomeCounts
from ...pipeline.readings import Batch, Outcome, picked
from ..checkpoints.format import Coverage, Page, Transfer
from ..wallets.resends import Marks
from ..wallets.transfers import TransferIds

Key = TypeVar("Key")
Value = TypeVar("Value")

PAGE = 50_000  # entries of each kind in a file


class KeyedState:
    """Changes are noted as they happen, so that a checkpoint writes only those."""

    def __init__(self) -> None:
        self.counts = OutcomeCounts()
        self.balances: dict[str, Decimal] = {}
        self.openings: dict[str, tuple[float, float]] = {}
        self.coverage: dict[str, Coverage] = {}  # replaced and never changed, as pages share them
        self.transfers: OrderedDict[Transfer, Marks] = OrderedDict()  # the oldest first
        self._stored = 0  # how many of the oldest are in a checkpoint
        self.changes: Page | None = None  # None while everything is still to be written
        self._ids: dict[str, TransferIds] = {}  # by source

    def __len__(self) -> int:
        ids = sum(len(each.seen) for each in self._ids.values())
        kinds = self.balances, self.openings, self.coverage, self.transfers, self.counts.drops
        return sum(map(len, kinds)) + ids

    def names(self) -> Iterator[str]:
        return chain(self.balances, self.openings, self.counts.drops)

    def has(self, name: str) -> bool:
        return name in self.balances or name in self.openings or name in self.counts.drops

    def record(self, batch: Batch, outcomes: NDArray[np.uint8]) -> None:
        self.counts.record(batch, outcomes)
        if self.changes and outcomes.any():
            feeds, drops = np.unique(batch.feeds[outcomes > 0]), self.counts.drops
            names = drops.keys() & picked(batch.names, feeds[feeds >= 0])
            self.changes.drops |= {name: dict(drops[name]) for name in names}

    def mark_repeats(self, source: str, batch: Batch, ids: Sequence[str]) -> None:
        transfers = self._ids.setdefault(source, TransferIds())
        transfers.mark_repeats(batch, ids)
        if self.changes:
            taken = np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist()
            latest = islice(reversed(transfers.seen), sum(bool(ids[row].strip()) for row in taken))
            self.changes.transfer_ids.setdefault(source, []).extend(reversed([*latest]))

    def ids(self) -> dict[str, Collection[tuple[str, str]]]:
        """By source, each with its wallet."""
        return {source: each.seen for source, each in self._ids.items()}

    def remember(self, transfer: Transfer, marks: Marks) -> None:
        self.transfers[transfer] = marks
        if self.changes:
            self.changes.transfers[transfer] = marks

    def forget_oldest(self) -> Transfer:
        transfer, _ = self.transfers.popitem(last=False)
        if self.changes and self._stored:
            self.changes.transfers[transfer] = None
            self._stored -= 1
        elif self.changes:  # it came and went between two checkpoints
            self.changes.transfers.pop(transfer, None)
        return transfer

    def set_coverage(self, coverage: Mapping[str, Coverage]) -> None:
        self.coverage.update(coverage)
        if self.changes:
            self.changes.coverage.update(coverage)

    def set_balances(self, balances: Mapping[str, Decimal]) -> None:
        self.balances.update(balances)
        if self.changes:
            self.changes.balances.update(balances)

    def set_openings(self, openings: Mapping[str, tuple[float, float]]) -> None:
        self.openings.update(openings)
        if self.changes:
            self.changes.openings.update(openings)

    def forget_wallets(self, names: Collection[str]) -> None:
        changes = self.changes or Page()
        _delete(self.balances, changes.balances, names)
        _delete(self.openings, changes.openings, names)
        _delete(self.coverage, changes.coverage, names)

    def forget_transfers(self, names: Collection[str]) -> None:
        """The wallets, with all that is remembered of their transfers."""
        self.forget_wallets(names)
        for memory in (self.transfers, *(each.seen for each in self._ids.values())):
            for key in [key for key in memory if key[0] in names]:
                del memory[key]  # pyright: ignore[reportArgumentType]
                self.changes = None

    def move(self, renamed: Mapping[str, str], target: KeyedState) -> None:
        """Give all that is kept under each name to the target, whose own balances stand."""
        for old in filter(self.has, renamed):
            new, drops = renamed[old], self.counts.drops.pop(old, None)
            if drops:
                target.counts.drops[new] = drops + target.counts.drops.get(new, Counter())
            if old in self.openings:  # only the local shard has any
                self.openings.setdefault(new, self.openings.pop(old))
            if old in self.balances:
                target.balances.setdefault(new, self.balances.pop(old))
            if old in self.coverage:
                target.coverage.setdefault(new, self.coverage.pop(old))
            self.changes = target.changes = None
        for transfer in [each for each in self.transfers if each[0] in renamed]:
            target.transfers[renamed[transfer[0]], *transfer[1:]] = self.transfers.pop(transfer)
            self.changes = target.changes = None
        for source, ids in self._ids.items():
            for name, its_id in [each for each in ids.seen if each[0] in renamed]:
                del ids.seen[name, its_id]
                target._ids.setdefault(source, TransferIds()).add((renamed[name], its_id))
                self.changes = target.changes = None

    def forget_drops(self, names: Collection[str]) -> None:
        _delete(self.counts.drops, (self.changes or Page()).drops, names)

    def take_changes(self) -> Page:
        """A copy, which later readings leave alone."""
        changes, self.changes = self.changes, Page()
        self._stored = len(self.transfers)
        return changes or Page(
            dict(self.balances),
            dict(self.openings),
            {name: dict(drops) for name, drops in self.counts.drops.items()},
            # No id is ever reordered, so dict's own view has their order, and is far quicker.
            {source: list(dict.keys(each.seen)) for source, each in self._ids.items()},
            coverage=dict(self.coverage),
            transfers=dict(dict.items(self.transfers)),
        )

    def apply(self, page: Page) -> None:
        _update(self.balances, page.balances)
        _update(self.openings, page.openings)
        _update(self.coverage, page.coverage)
        _update(self.transfers, page.transfers)
        self._stored = len(self.transfers)
        _update(self.counts.drops, {n: Counter(d) if d else None for n, d in page.drops.items()})
        for source, ids in page.transfer_ids.items():
            transfers = self._ids.setdefault(source, TransferIds())
            for transfer in ids:
                transfers.add(transfer)


def in_pages(whole: Page, units: Mapping[str, str]) -> Iterator[Page]:
    balances, openings = iter(whole.balances.items()), iter(whole.openings.items())
    drops, coverage = iter(whole.drops.items()), iter(whole.coverage.items())
    transfers = iter(whole.transfers.items())
    for first in range(0, max(whole.sizes), PAGE):
        page = Page(
            dict(islice(balances, PAGE)),
            dict(islice(openings, PAGE)),
            dict(islice(drops, PAGE)),
            {source: ids[first : first + PAGE] for source, ids in whole.transfer_ids.items()},
            coverage=dict(islice(coverage, PAGE)),
            transfers=dict(islice(transfers, PAGE)),
        )
        page.units = units_of([*page.balances, *page.openings], units)
        yield page


def units_of(names: Sequence[str], units: Mapping[str, str]) -> dict[str, str]:
    return {name: unit for name in names if (unit := units.get(name))} if units else {}


def _delete(
    entries: dict[str, Any], changes: dict[str, Value | None], names: Collection[str]
) -> None:
    for name in entries.keys() & names if entries else ():
        del entries[name]
        changes[name] = None


def _update(entries: dict[Key, Value], changes: Mapping[Key, Value | None]) -> None:
    for name, value in changes.items():
        if value is None:
            entries.pop(name, None)
        else:
            entries[name] = value
