"""What a shard keeps by name, and not in a row: balances, transfers' ids, and drops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...connectors.mapping import Ledger as Transfers
from ...pipeline.ledger import Ledger
from ...pipeline.readings import Batch, Outcome, picked
from ...pipeline.state.checkpoint import Page

Value = TypeVar("Value")

PAGE = 50_000  # entries of each kind in a file


class Books:
    """Changes are noted as they happen, so that a checkpoint writes only those."""

    def __init__(self) -> None:
        self.ledger = Ledger()
        self.balances: dict[str, Decimal] = {}
        self.openings: dict[str, tuple[float, float]] = {}
        self.changes: Page | None = None  # None while everything is still to be written
        self._transfers: dict[str, Transfers] = {}  # by source, for the ids that they have seen

    def __len__(self) -> int:
        ids = sum(len(each.seen) for each in self._transfers.values())
        return len(self.balances) + len(self.openings) + len(self.ledger.drops) + ids

    def record(self, batch: Batch, outcomes: NDArray[np.uint8]) -> None:
        self.ledger.record(batch, outcomes)
        if self.changes and outcomes.any():
            feeds, drops = np.unique(batch.feeds[outcomes > 0]), self.ledger.drops
            names = drops.keys() & picked(batch.names, feeds[feeds >= 0])
            self.changes.drops |= {name: dict(drops[name]) for name in names}

    def mark_repeats(self, source: str, batch: Batch, ids: Sequence[str]) -> None:
        transfers = self._transfers.setdefault(source, Transfers())
        transfers.mark_repeats(batch, ids)
        if self.changes:
            taken = np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist()
            latest = islice(reversed(transfers.seen), sum(bool(ids[row].strip()) for row in taken))
            self.changes.transfer_ids.setdefault(source, []).extend(reversed([*latest]))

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
        _strike(self.balances, changes.balances, names)
        _strike(self.openings, changes.openings, names)

    def forget_drops(self, names: Collection[str]) -> None:
        _strike(self.ledger.drops, (self.changes or Page()).drops, names)

    def take_changes(self) -> Page:
        """A copy, which later readings leave alone."""
        changes, self.changes = self.changes, Page()
        return changes or Page(
            dict(self.balances),
            dict(self.openings),
            {name: dict(drops) for name, drops in self.ledger.drops.items()},
            # None is ever moved, so the plain dictionary has their order, and is far quicker.
            {source: list(dict.keys(each.seen)) for source, each in self._transfers.items()},
        )

    def apply(self, page: Page) -> None:
        _amend(self.balances, page.balances)
        _amend(self.openings, page.openings)
        _amend(self.ledger.drops, {n: Counter(d) if d else None for n, d in page.drops.items()})
        for source, ids in page.transfer_ids.items():
            transfers = self._transfers.setdefault(source, Transfers())
            for transfer in ids:
                transfers.seen[transfer] = None
                if len(transfers.seen) > transfers.remembered_ids:
                    transfers.seen.popitem(last=False)


def in_pages(whole: Page, units: Mapping[str, str]) -> Iterator[Page]:
    balances, openings = iter(whole.balances.items()), iter(whole.openings.items())
    drops = iter(whole.drops.items())
    for first in range(0, max(whole.sizes), PAGE):
        page = Page(
            dict(islice(balances, PAGE)),
            dict(islice(openings, PAGE)),
            dict(islice(drops, PAGE)),
            {source: ids[first : first + PAGE] for source, ids in whole.transfer_ids.items()},
        )
        page.units = units_of([*page.balances, *page.openings], units)
        yield page


def units_of(names: Sequence[str], units: Mapping[str, str]) -> dict[str, str]:
    return {name: unit for name in names if (unit := units.get(name))} if units else {}


def _strike(
    entries: dict[str, Any], changes: dict[str, Value | None], names: Collection[str]
) -> None:
    for name in entries.keys() & names if entries else ():
        del entries[name]
        changes[name] = None


def _amend(entries: dict[str, Value], changes: Mapping[str, Value | None]) -> None:
    for name, value in changes.items():
        if value is None:
            entries.pop(name, None)
        else:
            entries[name] = value
