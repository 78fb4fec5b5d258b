"""The engine's state in parts that are saved and moved apart: one local, and one per partition."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ...pipeline.engine.core import Engine, Ingested
from ...pipeline.engine.outages import note_outage, note_step
from ...pipeline.fleet.table import Indexes
from ...pipeline.order.reordering import LIVE
from ...pipeline.readings import Batch, Outcome, picked
from ...pipeline.retention.evicted import Evicted
from ...scoring.scores import added_up
from ...scoring.tally import Tally
from ..checkpoints.format import Metadata, SourceOffset, StoredRows
from ..journal.segments import Entry
from ..migrations.redeclaring import Loaded, load_rows
from ..wallets.balances import Wallets
from ..wallets.resends import Delivery
from .backlog import CAUGHT_UP, Backlog
from .keyed_state import KeyedState, units_of
from .merging import Merging, earlier_half, merged
from .placement import LOCAL, Placement
from .progress import SourceState


@dataclass(slots=True)
class Shard:
    keyed: KeyedState = field(default_factory=KeyedState)
    progress: dict[str, SourceState] = field(default_factory=dict)  # by source
    # The tallies of its evicted feeds. They are saved with the rows that they left, and move too.
    evicted: NDArray[np.void] = field(default_factory=lambda: np.zeros(1, Tally.dtype))
    deliveries: int = 0
    saved_position: str | None = None

    @classmethod
    def of(cls, metadata: Metadata) -> Shard:
        shard = cls(progress={name: SourceState(each) for name, each in metadata.offsets.items()})
        shard.keyed.counts.totals[:] = [metadata.outcomes.get(each.label, 0) for each in Outcome]
        if metadata.evicted:
            shard.evicted = np.frombuffer(metadata.evicted, Tally.dtype)
        return shard

    @property
    def awaited(self) -> list[str]:
        """The feeds that have readings in waiting."""
        return [name for progress in self.progress.values() for name in progress.waiting.names]

    def metadata(self, units: dict[str, str]) -> Metadata:
        return Metadata(
            {outcome.label: int(self.keyed.counts.totals[outcome]) for outcome in Outcome},
            {source: progress.offset() for source, progress in self.progress.items()},
            units_of(self.awaited, units) if units else {},
            self.evicted.tobytes(),
        )


class Shards:
    """Like the engine, it is for one thread at a time."""

    def __init__(self, engine: Engine, relearn: bool = False) -> None:
        self.engine, engine.reordering.buffering = engine, LIVE
        self._merging = Merging()
        self.held: dict[str, Shard] = {}
        self._keyed_states: dict[str, KeyedState] = {}
        self.placement = Placement(engine.fleet)
        self.wallets = Wallets(engine.fleet, self._keyed_states)
        self.units: dict[str, str] = {}
        self.listened: float | None = None  # the last time at which a service is known to have run
        self.on_ingest: Callable[[Batch, Ingested], None] | None = None
        self.shrunk: set[str] = set()  # partitions that a feed has left since the last checkpoint
        self._relearn = relearn
        self.hold(LOCAL, Shard())
        engine.retention.listeners.append(self._forget)

    def progress(self, source: str, partition: str = LOCAL) -> SourceState:
        progress = self.held[partition].progress
        return progress.get(source) or progress.setdefault(source, SourceState(SourceOffset()))

    def foreign(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each belongs to a partition."""
        foreign = self.placement.foreign(names)
        if wallets := self.wallets.on_partitions(names):
            foreign |= np.array([name in wallets for name in names])
        return foreign

    def knows(self, name: str) -> bool:
        """Whether anything is kept here under this name."""
        in_shard = (each.keyed.has(name) or name in each.awaited for each in self.held.values())
        return name in self.engine.fleet.slots or any(in_shard)

    def owner(self, name: str) -> str:
        """The partition that holds the feed's balance, or else its row. LOCAL if none does."""
        kept = (key for key, shard in self.held.items() if key and name in shard.keyed.balances)
        slots = self.engine.fleet.find([name])
        return next(chain(kept, self.placement.by_partition(slots[slots >= 0])), LOCAL)

    def balance(self, name: str) -> Decimal | None:
        kept = (each.keyed.balances for each in self.held.values())
        return next((balances[name] for balances in kept if name in balances), None)

    def timeline(self, name: str) -> tuple[float, float]:
        """A feed's last time, counting local readings in waiting, and its usual gap. Or NaNs."""
        fleet, last, pace = self.engine.fleet, np.nan, np.nan
        if (slot := fleet.slots.get(name)) is not None and fleet.states["readings"][slot]:
            cadence = fleet.states["cadence"][slot]
            last, pace = cadence["last_time"], cadence["pace"]
        for waiting in (progress.waiting for progress in self.held[LOCAL].progress.values()):
            if name in waiting.names:
                own = waiting.times[waiting.feeds == waiting.names.index(name)]
                last = np.fmax.reduce(own, initial=last)
        return float(last), float(pace)

    @property
    def waiting_since(self) -> float:
        """The earliest time of a reading that waits for other partitions."""
        sources = list(self._merging.behind)
        shards = list(self.held.values()) if sources else []
        found = (shard.progress.get(source) for shard in shards for source in sources)
        return min((progress.earliest for progress in found if progress), default=np.inf)

    def apply(
        self, entry: Entry, partition: str = LOCAL, backlog: Backlog = CAUGHT_UP
    ) -> NDArray[np.uint8]:
        """Each row's Outcome. A reading that is left waiting shows as accepted."""
        self.listened = entry.arrival
        if entry.deaf_since is not None:
            note_outage(self.engine, entry.source, entry.deaf_since, entry.arrival)
            return entry.batch.outcomes
        if entry.clock_step:
            self.release_due(np.inf)  # they are due by the clock as it was
            note_step(self.engine, entry.clock_step, entry.arrival)
            return entry.batch.outcomes
        progress, batch = self.progress(entry.source, partition), entry.batch
        self._release(entry.source, entry.arrival)
        self.engine.reordering.arrival = entry.arrival
        progress.position = entry.position or progress.position
        progress.opening_balance = entry.opening_balance
        progress.remember(entry.receipts)
        if entry.opening_balance is not None:
            delivery = Delivery(
                entry.source, entry.opening_balance, entry.transfer_ids, entry.marks, entry.together
            )
            self.wallets.admit(batch, delivery, partition)
        elif entry.transfer_ids is not None:
            self.held[partition].keyed.mark_repeats(entry.source, batch, entry.transfer_ids)
        merging = False
        if partition != LOCAL:
            waiting = [each.waiting for each in self._waiting(entry.source).values()]
            split = bool(self.placement.split)
            merging = self._merging.note(partition, batch, backlog, waiting, split) or bool(waiting)
        if entry.wait or merging:
            progress.hold(batch, entry.arrival + entry.wait)
            self.ingest(batch[batch.outcomes != Outcome.ACCEPTED], partition)
            outcomes = batch.outcomes
            if not entry.wait:
                self._release(entry.source, np.inf)
        else:
            self._release(entry.source, np.inf)
            outcomes = self.ingest(self._settled(batch, progress, partition), partition)
        if entry.units:
            self.units |= entry.units
            slots = self.engine.fleet.find(names := list(entry.units))
            self.engine.fleet.announce(slots[slots >= 0])  # a unit is stored with its row
            self._forget_units(picked(names, np.flatnonzero(slots < 0)))
        return outcomes

    def release_due(self, now: float) -> None:
        for source in dict.fromkeys(
            each for shard in self.held.values() for each in shard.progress
        ):
            self._release(source, now)

    def ingest(self, batch: Batch, partition: str = LOCAL) -> NDArray[np.uint8]:
        """Every live reading reaches the engine here, also when the journal is replayed."""
        shard = self.held[partition]
        with self.placement.arriving_on(partition):
            ingested = self.engine.ingest(batch)
        shard.keyed.record(batch, ingested.outcomes)
        shard.deliveries += 1
        if partition != LOCAL:
            self.placement.place(batch.names, ingested.slots, partition)
        if self.on_ingest:
            self.on_ingest(batch, ingested)
        return ingested.outcomes

    def hold(self, partition: str, shard: Shard) -> None:
        """Take a shard in. If it was stored, `load` its rows next."""
        self.held[partition], self._keyed_states[partition] = shard, shard.keyed
        if partition != LOCAL:
            self._merging.begin(partition)
        self.engine.counts.add(shard.keyed.counts)
        self._add_up_evicted()

    def load(self, partition: str, rows: StoredRows, place: str) -> Loaded:
        """The budget is left to the caller, so that the slots hold."""
        with self.placement.arriving_on(partition):
            loaded = load_rows(self.engine, rows, place, self._relearn)
        self.units |= rows.units
        if partition != LOCAL:
            self.placement.place(rows.names, loaded.slots, partition)
        return loaded

    def remove(self, partition: str) -> None:
        leaving, keyed = self.placement.remove(partition), self._keyed_states.pop(partition)
        self.engine.fleet.remove(leaving)
        self.engine.counts.subtract(self.held.pop(partition).keyed.counts)
        self._add_up_evicted()
        self._forget_units([*leaving, *keyed.balances])

    def retire(self, names: Sequence[str]) -> None:
        """These feeds' rows are about to be emptied. Their scores stay in the fleet's totals."""
        slots = self.engine.fleet.find(names)
        self.keep_scores(slots[slots >= 0])
        self._forget_names(names)

    def keep_scores(self, slots: Indexes) -> None:
        self._add_scores(slots)
        self._add_up_evicted()

    def _add_up_evicted(self) -> None:
        tallies = np.concatenate([shard.evicted for shard in self.held.values()])
        self.engine.retention.totals = added_up(tallies)

    def _forget(self, evicted: Evicted) -> None:
        """Their rows are still there, except for feeds that were evicted on arrival."""
        slots = self.engine.fleet.find(evicted.names)
        heard = self.placement.are_local(slots) & (evicted.readings > 0)
        self.wallets.keep_openings(evicted.names, evicted.last_times, evicted.last_values, heard)
        self._add_scores(slots[slots >= 0])
        self._forget_names(evicted.names)

    def _add_scores(self, slots: Indexes) -> None:
        fleet = self.engine.fleet
        fleet.announce(slots)  # a checkpoint under way needs their units
        scored = slots[fleet.states["readings"][slots] > 1]
        for partition, own in self.placement.by_partition(scored).items():
            shard = self.held[partition]
            shard.evicted = added_up(np.r_[shard.evicted, fleet.states["tally"][own]])

    def _forget_names(self, names: Sequence[str]) -> None:
        self._forget_units(names)
        if self.placement.split:
            self.placement.split.difference_update(names)
        if drops := self.engine.counts.drops:
            dropping = drops.keys() & names
            for name in dropping:
                del drops[name]
            for keyed in self._keyed_states.values():
                keyed.forget_drops(dropping)

    def _forget_units(self, names: Collection[str]) -> None:
        """A unit stays while a balance or a waiting reading is expressed in it."""
        if self.units and (unused := self.units.keys() & names):
            unused -= self.wallets.among(unused)
            for name in unused.difference(*(shard.awaited for shard in self.held.values())):
                del self.units[name]

    def _waiting(self, source: str) -> dict[str, SourceState]:
        """By partition, where the source has readings in waiting."""
        found = ((partition, shard.progress.get(source)) for partition, shard in self.held.items())
        return {partition: each for partition, each in found if each and each.waiting}

    def _release(self, source: str, now: float) -> None:
        """Feeds that are on several partitions take their readings in one time order."""
        waiting, until = self._waiting(source), -np.inf
        if source in self._merging.behind:
            now, until = -np.inf, earlier_half([each.waiting for each in waiting.values()])
            if until == -np.inf:
                return
        parts = {key: part for key, each in waiting.items() if (part := each.release(now, until))}
        for partition, batch in merged(parts):
            self.ingest(self._settled(batch, waiting[partition], partition), partition)
        if len(parts) > 1:
            for partition, batch in parts.items():
                self.held[partition].deliveries += 1
                names = picked(batch.names, np.unique(batch.feeds))
                self.placement.place(names, self.engine.fleet.find(names), partition)

    def _settled(self, batch: Batch, progress: SourceState, partition: str) -> Batch:
        if progress.opening_balance is None:
            return batch
        return self.wallets.settle(batch, progress.opening_balance, partition)
