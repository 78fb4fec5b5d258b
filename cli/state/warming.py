"""`replay --state`: history as the start of a service's state."""

from __future__ import annotations

import math
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

from ...pipeline.engine import Engine
from ...pipeline.readings import picked
from ...pipeline.retention.evicted import Evicted
from .keeper import Keeper
from .placement import LOCAL
from .shards import Shards


@contextmanager
def warming(folder: Path, engine: Engine, relearn: bool, wallets: bool = False) -> Generator[None]:
    """The engine goes on from the folder's state, which is replaced only if all goes well.

    If the history may be of `wallets`, those that it evicts leave their last value behind.
    """
    shards = Shards(engine, relearn)
    with closing(Keeper(folder, shards)) as keeper:
        keeper.recover()
        shards.release_due(math.inf)
        fleet, books = engine.fleet, shards.held[LOCAL].books
        before = fleet.column("int64")
        before.values[:] = fleet.states["readings"]

        # Live transfers go on from the last value of a feed that the history has moved.
        def reopen(evicted: Evicted) -> None:
            slots = fleet.find(evicted.names)
            moved = (slots < 0) | (evicted.readings != before.cells[slots])
            books.forget_wallets(picked(evicted.names, moved.nonzero()[0]))

        engine.retention.listeners.insert(0, reopen)
        warmed = shards.wallets.warmed
        if wallets or len(shards.wallets):
            shards.wallets.warmed = math.inf
        yield
        moved = (fleet.states["readings"] != before.values).nonzero()[0]
        books.forget_wallets(picked(fleet.names, moved))
        books.ledger, books.changes = engine.ledger, None
        shards.wallets.warmed = max(warmed, engine.latest_time)
        keeper.save()
