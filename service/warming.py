"""`replay --state`: history as the start of a service's state."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..connectors.files import History
from ..pipeline.engine.core import Engine
from ..pipeline.readings import Batch, Outcome, picked
from ..pipeline.retention.evicted import Evicted
from ..pipeline.wording import counted
from ..storage.checkpoints.coordinator import CheckpointCoordinator
from ..storage.shards.held import Shards
from ..storage.shards.placement import LOCAL
from ..storage.wallets.balances import Wallets
from ..storage.wallets.resends import HISTORY, LISTED, LISTED_WITH_ID, Delivery


@contextmanager
def warming(
    folder: Path, engine: Engine, relearn: bool, wallets: bool = False
) -> Generator[Callable[[History], Iterator[Batch]]]:
    """The engine goes on from the folder's state, which is replaced only if all goes well.

    It gives the function that makes a history into batches for the engine. If the history may be
    the balances of `wallets`, those that it evicts leave their last value behind.
    """
    shards = Shards(engine, relearn)
    with closing(CheckpointCoordinator(folder, shards)) as coordinator:
        coordinator.recover(relearn)
        shards.release_due(math.inf)
        fleet, keyed = engine.fleet, shards.held[LOCAL].keyed
        before = fleet.column("int64")
        before.values[:] = fleet.states["readings"]

        summed = False

        def batches(history: History) -> Iterator[Batch]:
            nonlocal summed
            if history.opening_balance is None:
                return iter(history)
            summed = True
            return _balances(history, history.opening_balance, shards.wallets)

        # Transfers go on from the last value of a feed that a history of balances has moved.
        def reopen(evicted: Evicted) -> None:
            if summed:
                return
            slots = fleet.find(evicted.names)
            moved = (slots < 0) | (evicted.readings != before.cells[slots])
            keyed.forget_wallets(picked(evicted.names, moved.nonzero()[0]))

        engine.retention.listeners.insert(0, reopen)
        warmed = shards.wallets.warmed
        if wallets or len(shards.wallets):
            shards.wallets.warmed = math.inf
        yield batches
        if not summed:
            moved = (fleet.states["readings"] != before.values).nonzero()[0]
            keyed.forget_wallets(picked(fleet.names, moved))
        keyed.counts, keyed.changes = engine.counts, None
        shards.wallets.warmed = max(warmed, engine.latest_time)
        coordinator.save()


def _balances(history: History, opening: float, wallets: Wallets) -> Iterator[Batch]:
    """The history's transfers, added to the stored balances as live ones would be."""
    delivery, identified = Delivery(HISTORY, opening, together=True), None
    stored, known = len(wallets), 0
    for batch in history.as_read():
        if identified is None:  # the files have been read by now
            identified = history.transfer_ids.identified()
        batch = replace(batch, outcomes=batch.outcomes.copy())
        usable, ids = batch.outcomes == Outcome.ACCEPTED, [""] * len(batch)
        for row in usable.nonzero()[0].tolist() if identified else ():
            name = batch.names[batch.feeds.item(row)]
            if its := identified.get((name, batch.times.item(row), batch.values.item(row))):
                ids[row] = its.pop()
        delivery.ids = ids if identified else None
        delivery.marks = [LISTED_WITH_ID if each else LISTED for each in ids]
        wallets.admit(batch, delivery, LOCAL)
        known += int(np.isin(batch.outcomes[usable], (Outcome.DUPLICATE, Outcome.LATE)).sum())
        # Equal transfers share their time, so only the latest can go on in the next batch.
        end = batch.times.max(where=usable, initial=-math.inf)
        delivery.equals = Counter({k: n for k, n in delivery.equals.items() if k[0][1] >= end})
        yield wallets.settle(batch, opening, LOCAL)
    if stored:
        history.notes.append(
            "Wallets that the state has go on from their balance there"
            + (", and not from --opening-balance." if opening else ".")
        )
    if known:
        history.notes.append(
            f"{counted(known, 'transfer')} matched the stored ones (duplicate), or fell in a time "
            "that the stored balance already covers (late), and did not count again."
        )
