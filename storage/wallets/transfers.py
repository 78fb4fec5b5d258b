"""The sum of transfers and the memory of their ids, for files and live sources alike."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Context, Decimal

import numpy as np

from ...pipeline.readings import Batch, Outcome

EXACT = Context(prec=80)  # so that a wallet that is emptied returns to exactly 0


def running_balances(batch: Batch, balances: dict[str, Decimal]) -> Batch:
    """Add a batch in time order to `balances`, and replace each amount by the balance after it."""
    values = batch.values.tolist()
    for row in np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist():
        name = batch.names[batch.feeds.item(row)]
        balance = EXACT.add(balances.get(name, 0), Decimal(repr(values[row])))
        balances[name], values[row] = balance, float(balance)
    return replace(batch, values=np.array(values, np.float64), summed=True)


@dataclass(slots=True)
class TransferIds:
    """The ids of the latest transfers."""

    most: int = 1_000_000
    keeps_amounts: bool = False  # and times, for `identified`
    seen: OrderedDict[tuple[str, str], tuple[float, float] | None] = field(
        default_factory=OrderedDict
    )  # by feed and id

    def add(self, key: tuple[str, str], transfer: tuple[float, float] | None = None) -> None:
        self.seen[key] = transfer
        if len(self.seen) > self.most:
            self.seen.popitem(last=False)

    def mark_repeats(self, batch: Batch, ids: Sequence[str]) -> None:
        """Mark as duplicates the transfers whose feed has had their id before."""
        for row in np.flatnonzero(batch.outcomes == Outcome.ACCEPTED).tolist():
            key = batch.names[batch.feeds.item(row)], ids[row].strip()
            if key in self.seen:
                batch.outcomes[row] = Outcome.DUPLICATE
            elif key[1]:
                kept = self.keeps_amounts and (batch.times.item(row), batch.values.item(row))
                self.add(key, kept or None)

    def identified(self) -> dict[tuple[str, float, float], list[str]]:
        """The remembered ids by feed, time and amount, the last first. Batches do not carry ids."""
        ids: dict[tuple[str, float, float], list[str]] = {}
        for (name, its_id), transfer in reversed(self.seen.items()):
            if transfer:
                ids.setdefault((name, *transfer), []).append(its_id)
        return ids
