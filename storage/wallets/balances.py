"""Balances from transfers. They outlive eviction, as a balance cannot be learned again."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from ...pipeline.fleet.table import Fleet
from ...pipeline.readings import Batch, Outcome, picked
from ...pipeline.recurrence.sorting import sort_by_feed
from ..checkpoints.format import Coverage
from ..shards.keyed_state import KeyedState
from ..shards.placement import LOCAL
from .resends import HISTORY, LISTED_WITH_ID, Delivery, cover, judge, match
from .transfers import running_balances

log = logging.getLogger(__name__)

Floats = NDArray[np.float64]

MOST_WALLETS = 10_000_000
MOST_TRANSFERS = 1_000_000  # that are remembered, to know them if they come again
MOST_PARTITION_TRANSFERS = 20_000


class Wallets:
    """A balance belongs to the first partition that had a transfer for it, or else is local."""

    def __init__(self, fleet: Fleet, states: Mapping[str, KeyedState]) -> None:
        self._fleet, self._states = fleet, states
        self.warmed = -math.inf  # a feed last heard by then may be a wallet from history
        self._refusing = False

    def __len__(self) -> int:
        return sum(len(keyed.balances) + len(keyed.openings) for keyed in self._states.values())

    def among(self, names: Collection[str]) -> set[str]:
        kept = [self._states[LOCAL].openings, *(keyed.balances for keyed in self._states.values())]
        return {name for each in kept if each for name in each.keys() & names}

    def on_partitions(self, names: Collection[str]) -> set[str]:
        kept = (keyed.balances for partition, keyed in self._states.items() if partition != LOCAL)
        return {name for each in kept if each for name in each.keys() & names}

    def keep_openings(
        self, names: Sequence[str], times: Floats, values: Floats, local: NDArray[np.bool_]
    ) -> None:
        """Transfers may yet go on from the last value that history gave one of these feeds."""
        rows = np.flatnonzero(local & (times <= self.warmed))
        lasts = zip(times[rows].tolist(), values[rows].tolist(), strict=True)
        openings = dict(zip(picked(names, rows), lasts, strict=True))
        for keyed in self._states.values():
            for name in keyed.balances.keys() & openings.keys():
                del openings[name]
        if openings and len(self) < MOST_WALLETS:
            self._states[LOCAL].set_openings(openings)

    def admit(self, batch: Batch, delivery: Delivery, partition: str) -> None:
        """Give a reason to each transfer that is not to be added. The rest are for `settle`."""
        usable = self._screen(batch)
        if delivery.ids is not None:
            self._mark_known_ids(batch, delivery.source, delivery.ids, partition)
        owners = self._owners(batch, partition)
        opened = self._open(batch, owners, delivery)
        wallets = {name: copy(self._coverage(name, owner)) for name, owner in owners.items()}
        wallets |= {name: wallet for name, (_, wallet) in opened.items()}
        self._mark_resends(batch, usable, delivery, wallets, partition)

        keyed, taking = self._states[partition], _usable_feeds(batch)
        new = {name: balance for name, (balance, _) in opened.items() if name in taking}
        self._states[LOCAL].forget_wallets(new)
        keyed.set_balances(new)
        for name, wallet in wallets.items():
            if (owner := owners.get(name, keyed)) is not keyed or name in keyed.balances:
                owner.set_coverage({name: wallet})

    def settle(self, batch: Batch, opening_balance: float, partition: str) -> Batch:
        """Admitted transfers, as the balances after them.

        One that is older than its feed's last reading changes the balance as of that reading.
        """
        owners = self._owners(batch, partition)
        if unopened := [feed for name, feed in _usable_feeds(batch).items() if name not in owners]:
            rows = np.isin(batch.feeds, unopened)  # an earlier release left them waiting
            self.admit(waiting := batch[rows], Delivery("", opening_balance), partition)
            batch.outcomes[rows], owners = waiting.outcomes, self._owners(batch, partition)
        balances = {name: owner.balances[name] for name, owner in owners.items()}
        settled = running_balances(batch, balances)
        for name, owner in owners.items():
            owner.set_balances({name: balances[name]})

        times, latest = batch.times.tolist(), self._last_times(batch.names).tolist()
        rows = np.flatnonzero(batch.outcomes == Outcome.ACCEPTED)
        for row, feed in zip(rows.tolist(), batch.feeds[rows].tolist(), strict=True):
            times[row] = latest[feed] = max(times[row], latest[feed])
        return replace(settled, times=np.array(times, np.float64))

    def _screen(self, batch: Batch) -> NDArray[np.bool_]:
        """What the engine would refuse must not move a balance. Returns the rows that are left."""
        sort_by_feed(batch, batch.outcomes)
        roles, refusals = self._fleet.settings.roles, self._fleet.refusals(batch.names)
        if roles:
            refusals[[name in roles for name in batch.names]] = Outcome.BAD_FEED
        usable = batch.outcomes == Outcome.ACCEPTED
        batch.outcomes[usable] = refusals[batch.feeds[usable]]
        if len(self) + len(batch.names) > MOST_WALLETS:
            feeds = _usable_feeds(batch)
            known = self.among(feeds)
            new = [feed for name, feed in feeds.items() if name not in known]
            if refused := new[max(MOST_WALLETS - len(self), 0) :]:
                batch.outcomes[usable & np.isin(batch.feeds, refused)] = Outcome.FEED_LIMIT
                if not self._refusing:
                    most = f"{MOST_WALLETS:,}"
                    log.warning("%s balances are kept. New wallets are refused.", most)
                self._refusing = True
        return batch.outcomes == Outcome.ACCEPTED

    def _mark_known_ids(
        self, batch: Batch, source: str, ids: Sequence[str], partition: str
    ) -> None:
        """Each live source has ids of its own, and a history may show those of any."""
        for other, known in self._states[LOCAL].ids().items():
            renamed = other == source and partition != LOCAL  # a renamed wallet's ids are local
            if renamed or (other == HISTORY) != (source == HISTORY):
                for row in np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist():
                    if (batch.names[batch.feeds.item(row)], ids[row].strip()) in known:
                        batch.outcomes[row] = Outcome.DUPLICATE
        self._states[partition].mark_repeats(source, batch, ids)

    def _mark_resends(
        self,
        batch: Batch,
        usable: NDArray[np.bool_],
        delivery: Delivery,
        wallets: dict[str, Coverage],
        partition: str,
    ) -> None:
        keyed, local, source = self._states[partition], self._states[LOCAL], delivery.source
        most = MOST_TRANSFERS if partition == LOCAL else MOST_PARTITION_TRANSFERS
        rows = np.flatnonzero(usable)
        names = picked(list(batch.names), batch.feeds[rows])
        times, amounts = batch.times[rows].tolist(), batch.values[rows].tolist()
        outcomes = batch.outcomes.tolist()
        for row, name, time, amount in zip(map(int, rows), names, times, amounts, strict=True):
            transfer = name, time, amount
            mark = delivery.marks[row] if delivery.marks else None
            rank = delivery.rank(transfer, mark)
            if outcomes[row]:  # known by its id
                continue
            wallet, has_id = wallets[name], bool(delivery.ids and delivery.ids[row].strip())
            marks = keyed.transfers.get(transfer) or local.transfers.get(transfer, ())
            if marks and (matched := match(wallet, time, marks, mark, rank, has_id)):
                outcomes[row], wallet.previous_time = Outcome.DUPLICATE, -math.inf
                if matched != marks:
                    keyed.remember(transfer, matched)
                continue
            outcomes[row] = judge(wallet, time, source, mark, rank, has_id)
            if outcomes[row]:
                continue
            cover(wallet, time, source)
            if mark is not None:
                keyed.remember(transfer, (*marks, mark))
                listing_at = time if mark <= LISTED_WITH_ID else math.nan
                self._forget_past(most, keyed, wallets, listing_at)
        batch.outcomes[:] = outcomes

    def _forget_past(
        self, most: int, keyed: KeyedState, wallets: dict[str, Coverage], listing_at: float
    ) -> None:
        """A listing may have more transfers of the time that it is at, so those are kept."""
        while len(keyed.transfers) > most and next(iter(keyed.transfers))[1] != listing_at:
            name, time, _ = keyed.forget_oldest()
            if name not in wallets and name in keyed.coverage:
                wallets[name] = copy(keyed.coverage[name])
            if wallet := wallets.get(name):
                wallet.forgotten_until = max(wallet.forgotten_until, time)

    def _owners(self, batch: Batch, partition: str) -> dict[str, KeyedState]:
        """The state that holds each wallet's balance. A local one moves to the partition."""
        unknown, owners = set(_usable_feeds(batch)), dict[str, KeyedState]()
        for key in dict.fromkeys([partition, *reversed(list(self._states))]):
            keyed = self._states[key]
            names = [name for name in unknown if name in keyed.balances]
            unknown.difference_update(names)
            if key == LOCAL != partition:
                local, keyed = keyed, self._states[partition]
                keyed.set_balances({name: local.balances[name] for name in names})
                keyed.set_coverage({name: self._coverage(name, local) for name in names})
                local.forget_wallets(names)
            owners |= dict.fromkeys(names, keyed)
        return owners

    def _coverage(self, name: str, keyed: KeyedState) -> Coverage:
        if wallet := keyed.coverage.get(name):
            return wallet
        last = self._last_times([name]).item()  # earlier releases remembered no transfers
        return Coverage(last, last, live_since=-math.inf, forgotten_until=last)

    def _open(
        self, batch: Batch, owners: Collection[str], delivery: Delivery
    ) -> dict[str, tuple[Decimal, Coverage]]:
        """A feed with other history goes on from its last value, which counts all before it."""
        openings, feed_rows = self._states[LOCAL].openings, self._fleet.states
        opened: dict[str, tuple[Decimal, Coverage]] = {}
        rows = np.flatnonzero(batch.outcomes == Outcome.ACCEPTED)
        feeds, firsts = np.unique(batch.feeds[rows], return_index=True)
        starts = batch.times[rows[firsts]].tolist()
        for name, start in zip(picked(batch.names, feeds), starts, strict=True):
            if name in owners:
                continue
            slot, last = self._fleet.slots.get(name), openings.get(name)
            if slot is not None and (row := feed_rows[slot])["readings"]:
                last = float(row["cadence"]["last_time"]), float(row["last_value"])
            if last:
                opened[name] = Decimal(repr(last[1])), Coverage(last[0], counted_until=last[0])
                continue
            wallet = Coverage()
            opening = self._fleet.settings.opening_balance(name, delivery.opening_balance)
            if delivery.source == HISTORY and opening:
                wallet.counted_until = math.nextafter(start, -math.inf)
            opened[name] = Decimal(repr(opening)), wallet
        return opened

    def _last_times(self, names: Sequence[str]) -> Floats:
        slots, states = self._fleet.find(names), self._fleet.states
        heard = np.flatnonzero(slots >= 0)
        heard = heard[states["readings"][slots[heard]] > 0]
        times = np.full(len(names), -np.inf)
        times[heard] = states["cadence"]["last_time"][slots[heard]]
        return times


def _usable_feeds(batch: Batch) -> dict[str, int]:
    feeds = np.unique(batch.feeds[batch.outcomes == Outcome.ACCEPTED])
    return dict(zip(picked(batch.names, feeds), feeds.tolist(), strict=True))
