"""Transfers, and the balances that they add up to."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Context, Decimal
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import Batch, Outcome
from .cells.numbers import Numbers

# Decimal sums let a wallet that is emptied return to exactly 0.
_EXACT = Context(prec=80)


def net_transfers(
    amounts: Numbers, incoming: int, width: int, failed: NDArray[np.bool_]
) -> Numbers:
    """Each row's net amount, from its `width` cells, of which the first `incoming` are received."""
    outcomes = amounts.outcomes.reshape(-1, width)
    empty = outcomes == Outcome.MISSING
    worst = np.where(empty.all(axis=1), Outcome.MISSING, np.where(empty, 0, outcomes).max(axis=1))
    worst[amounts.worded.reshape(-1, width).any(axis=1)] = Outcome.NOT_A_NUMBER
    cells = np.nan_to_num(amounts.values).reshape(-1, width)
    cells[:, incoming:] = -np.abs(cells[:, incoming:])
    cells[failed] = 0.0
    several = np.count_nonzero(cells, axis=1) > 1  # only their sums can round
    net = cells.sum(axis=1, where=~several[:, None])
    rows = cells[several].tolist()
    net[several] = [float(reduce(_EXACT.add, map(Decimal, map(repr, row)))) for row in rows]
    values = np.where(worst == Outcome.ACCEPTED, net, np.nan)
    return Numbers(values, worst.astype(np.uint8), np.zeros(len(net), np.bool_), [])


@dataclass(slots=True)
class Balances:
    """The balance of each feed, and the ids of the latest transfers."""

    opening_balance: float = 0.0
    remembered_ids: int = 1_000_000
    balances: dict[str, Decimal] = field(default_factory=dict)
    # By feed and id. The transfer's time and amount are kept only for `identified`.
    seen: OrderedDict[tuple[str, str], tuple[float, float] | None] = field(
        default_factory=OrderedDict
    )
    keeps_amounts: bool = False

    def mark_repeats(self, batch: Batch, ids: Sequence[str]) -> None:
        """Mark as duplicates the transfers whose feed has had their id before."""
        for row in np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist():
            transfer = batch.names[batch.feeds.item(row)], ids[row].strip()
            if transfer in self.seen:
                batch.outcomes[row] = Outcome.DUPLICATE
            elif transfer[1]:
                kept = self.keeps_amounts and (batch.times.item(row), batch.values.item(row))
                self.seen[transfer] = kept or None
                if len(self.seen) > self.remembered_ids:
                    self.seen.popitem(last=False)

    def identified(self) -> dict[tuple[str, float, float], list[str]]:
        """The remembered ids by feed, time and amount, the last first. Batches do not carry ids."""
        ids: dict[tuple[str, float, float], list[str]] = {}
        for (name, its_id), transfer in reversed(self.seen.items()):
            if transfer:
                ids.setdefault((name, *transfer), []).append(its_id)
        return ids

    def settle(self, batch: Batch) -> Batch:
        """The batch, which is in time order, with each amount replaced by the balance after it."""
        values, opening = batch.values.tolist(), Decimal(repr(self.opening_balance))
        for row in np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist():
            name = batch.names[batch.feeds.item(row)]
            balance = _EXACT.add(self.balances.get(name, opening), Decimal(repr(values[row])))
            self.balances[name], values[row] = balance, float(balance)
        return replace(batch, values=np.array(values, np.float64))
