"""Balances from transfers. A belief can be learned again and a balance cannot, so these stay."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Mapping
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from ...connectors.mapping import Ledger as Transfers
from ...pipeline.fleet import Fleet
from ...pipeline.readings import Batch, Outcome, picked
from ...pipeline.retention.evicted import Evicted
from .books import Books
from .placement import LOCAL

log = logging.getLogger(__name__)

MOST_WALLETS = 10_000_000


class Wallets:
    """A balance is in the books of the first partition that had a transfer for it, or the local."""

    def __init__(self, fleet: Fleet, books: Mapping[str, Books]) -> None:
        self._fleet, self._books = fleet, books
        self.warmed = -math.inf  # a feed last heard by then may be a wallet from history
        self._refusing = False

    def __len__(self) -> int:
        return sum(len(books.balances) + len(books.openings) for books in self._books.values())

    def among(self, names: Collection[str]) -> set[str]:
        kept = [self._books[LOCAL].openings, *(books.balances for books in self._books.values())]
        return {name for each in kept if each for name in each.keys() & names}

    def on_partitions(self, names: Collection[str]) -> set[str]:
        kept = (books.balances for partition, books in self._books.items() if partition != LOCAL)
        return {name for each in kept if each for name in each.keys() & names}

    def keep_openings(self, evicted: Evicted, local: NDArray[np.bool_]) -> None:
        """Transfers may yet go on from the last value that history gave one of these feeds."""
        rows = np.flatnonzero(local & (evicted.last_times <= self.warmed) & (evicted.readings > 0))
        times, values = evicted.last_times[rows].tolist(), evicted.last_values[rows].tolist()
        lasts = zip(times, values, strict=True)
        openings = dict(zip(picked(evicted.names, rows), lasts, strict=True))
        for books in self._books.values():
            for name in books.balances.keys() & openings.keys():
                del openings[name]
        if openings and len(self) < MOST_WALLETS:
            self._books[LOCAL].set_openings(openings)

    def settle(self, batch: Batch, opening_balance: float, partition: str) -> Batch:
        """The batch with balances in place of its amounts."""
        feeds = np.unique(batch.feeds[batch.outcomes == Outcome.ACCEPTED]).tolist()
        unknown = {batch.names[int(feed)]: feed for feed in feeds}
        balances, kept_by = dict[str, Decimal](), dict[str, set[str]]()
        for keeper in dict.fromkeys([partition, *reversed(list(self._books))]):
            kept = self._books[keeper].balances
            kept_by[keeper] = kept.keys() & unknown.keys()
            for name in kept_by[keeper]:
                balances[name] = kept[name]
                del unknown[name]
        if unknown:
            balances |= self._open(batch, unknown)
        settled = Transfers(opening_balance, balances=balances).settle(batch)
        self._books[LOCAL].forget_wallets(unknown.keys() & balances.keys())
        for keeper, names in kept_by.items():
            if keeper == LOCAL != partition:
                self._books[LOCAL].forget_wallets(names)
            elif keeper != partition:
                self._books[keeper].set_balances({name: balances.pop(name) for name in names})
        self._books[partition].set_balances(balances)
        return settled

    def _open(self, batch: Batch, unknown: dict[str, int]) -> dict[str, Decimal]:
        """A feed with other history goes on from its last value, which counts all before it."""
        openings, states = self._books[LOCAL].openings, self._fleet.states
        lasts = {name: openings[name] for name in openings.keys() & unknown.keys()}
        for name in self._fleet.slots.keys() & unknown.keys():
            state = states[self._fleet.slots[name]]
            if state["readings"]:
                lasts[name] = float(state["cadence"]["last_time"]), float(state["last_value"])
        counted_until = np.full(len(batch.names), -np.inf)
        counted_until[[unknown[name] for name in lasts]] = [time for time, _ in lasts.values()]
        usable = batch.outcomes == Outcome.ACCEPTED
        batch.outcomes[usable & (batch.times <= counted_until[batch.feeds])] = Outcome.LATE
        new = [feed for name, feed in unknown.items() if name not in openings]
        if refused := new[max(MOST_WALLETS - len(self), 0) :]:
            batch.outcomes[usable & np.isin(batch.feeds, refused)] = Outcome.FEED_LIMIT
            if not self._refusing:
                log.warning("%s balances are kept. New wallets are refused.", f"{MOST_WALLETS:,}")
            self._refusing = True
        going_on = set(batch.feeds[batch.outcomes == Outcome.ACCEPTED].tolist()) if lasts else ()
        return {n: Decimal(repr(last[1])) for n, last in lasts.items() if unknown[n] in going_on}
