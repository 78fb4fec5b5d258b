"""Forgetting, resetting and renaming feeds, in every shard that holds a part of them."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain, product

import numpy as np

from ...pipeline.engine.recording import RecordingEngine
from ...pipeline.fleet.counts import OutcomeCounts
from ...pipeline.fleet.declarations import declare
from ...pipeline.names import plain_name
from ...pipeline.readings import Batch, joined, picked
from ...pipeline.wording import listing
from ..journal.segments import Edit, Entry
from ..wallets.transfers import EXACT
from .held import Shards
from .placement import LOCAL

log = logging.getLogger(__name__)


def apply_edit(shards: Shards, edit: Edit) -> None:
    """It depends on the state alone, so replaying the journal gives the same again."""
    if edit.action == "rename":
        [old] = edit.names
        _rename(shards, {old: edit.to}, shards.owner(edit.to))
        return
    if edit.action != "expire":
        shards.release_due(math.inf)  # or a reading in waiting would bring the feed back
    engine, fleet = shards.engine, shards.engine.fleet
    slots = fleet.find(edit.names)
    slots = slots[slots >= 0]
    if edit.action == "forget":
        for shard in shards.held.values():
            shard.keyed.forget_transfers(set(edit.names))
            for progress in shard.progress.values():
                progress.forget_receipts()
    else:
        rows, local = fleet.states[slots], shards.placement.are_local(slots)
        last = rows["cadence"]["last_time"], rows["last_value"]
        shards.wallets.keep_openings(
            picked(fleet.names, slots), *last, local & (rows["readings"] > 0)
        )
    shards.retire(edit.names)
    if edit.action == "reset":
        fleet.table[slots], engine.retention.uses.values[slots] = 0, 0
        declare(fleet.states, picked(fleet.names, slots), fleet.settings, slots)
        engine.reordering.buffers.close(slots)
        engine.groups.roster.redeclare(slots)
        engine.retention.look_again(slots)
    if isinstance(engine, RecordingEngine):
        engine.history.forget(edit.names)
    for challenger, name in product(engine.challengers, edit.names):
        challenger.scores.pop(name, None)
    fleet.remove(name for name in edit.names if edit.action != "reset" or name in engine.derived)


def respell(shards: Shards, partition: str) -> None:
    """Earlier releases kept no-break spaces and invisible marks in names, which input now drops.

    Nothing is written for this. It is done again at each start until a checkpoint has the result.
    """
    shard, engine = shards.held[partition], shards.engine
    stored = chain(engine.fleet.names, shard.keyed.names(), shard.awaited)
    odd = {name for name in stored if not name.isascii() or "\0" in name} - engine.derived.keys()
    pending = [name for name in sorted(odd) if plain_name(name) != name]
    pending = [name for name in pending if shards.owner(name) in (partition, LOCAL)]
    if pending:
        log.warning(
            "Renamed to their plain spelling: %s.", listing(sorted(set(map(plain_name, pending))))
        )
    while pending:  # several may have one plain name, and are then merged in turn
        turn = {plain_name(name): name for name in pending}
        _rename(shards, {old: new for new, old in turn.items()}, partition)
        pending = [name for name in pending if turn[plain_name(name)] != name]


def respelled(entry: Entry) -> Entry:
    """An entry of an earlier release's journal, under today's names."""
    names = list(map(plain_name, entry.batch.names))
    if names != entry.batch.names:
        entry.batch = joined([replace(entry.batch, names=names)])
        entry.units = {plain_name(name): unit for name, unit in entry.units.items()}
    if entry.learning:
        entry.learning.patterns = [(plain_name(key), its) for key, its in entry.learning.patterns]
    return entry


def _rename(shards: Shards, renamed: Mapping[str, str], partition: str) -> None:
    """The feeds go to this shard. One whose new name is taken is merged with that feed."""
    engine, fleet, target = shards.engine, shards.engine.fleet, shards.held[partition].keyed
    shards.shrunk |= set(map(shards.owner, chain(*renamed.items()))) - {partition, LOCAL}
    sums = {new: _sum(shards, old, new) for old, new in renamed.items()}
    latest = {new: _merge_rows(shards, old, new, sums[new]) for old, new in renamed.items()}

    for key, shard in shards.held.items():
        moving = renamed if key == partition else {new: new for new in sums} | dict(renamed)
        shard.keyed.move(moving, target)
        for progress in shard.progress.values():
            progress.rename(renamed)
    target.set_balances({name: total for name, total in sums.items() if total is not None})
    slots = fleet.find(list(renamed))
    slots = slots[slots >= 0]
    fleet.rename(slots, [renamed[name] for name in picked(fleet.names, slots)])
    engine.reordering.buffers.restore(slots, engine.reordering.buffers.stored(slots))
    engine.groups.roster.redeclare(slots)
    engine.retention.look_again(slots)
    slots = fleet.find(list(sums))
    fleet.announce(slots[slots >= 0])
    shards.placement.move(slots[slots >= 0], partition)
    shards.placement.split.difference_update(renamed)

    for old, new in renamed.items():
        if unit := shards.units.pop(old, None):
            shards.units.setdefault(new, unit)
        if drops := engine.counts.drops.pop(old, None):
            engine.counts.drops[new] = drops + engine.counts.drops.get(new, Counter())
        for challenger in engine.challengers:
            if score := challenger.scores.pop(old, None):
                challenger.scores[new] = score
        if isinstance(engine, RecordingEngine):
            engine.history.rename(old, new)
        if reading := latest[new]:
            batch, counted = Batch.of([new], [0], [reading[0]], [reading[1]]), OutcomeCounts()
            counted.record(batch, engine.ingest(batch).outcomes)
            engine.counts.subtract(counted)  # it was counted when it came


def _sum(shards: Shards, old: str, new: str) -> Decimal | None:
    """The balance of the two together, if the new name has already had transfers."""
    shard = shards.held[shards.owner(new)]
    if (theirs := shard.keyed.balances.get(new)) is None:
        return None
    ours = shards.held[shards.owner(old)].keyed.balances.get(old)
    if ours is None:
        last = _last_reading(shards, old) or shards.held[LOCAL].keyed.openings.get(old)
        if last is None:
            return None
        ours = Decimal(repr(last[1]))
    # A wallet that began live began from an opening balance, which must count once.
    openings = {it for each in shard.progress.values() if (it := each.opening_balance) is not None}
    wallet = shard.keyed.coverage.get(new)
    if len(openings) == 1 and wallet and wallet.counted_until == wallet.history_until == -math.inf:
        opening = shards.engine.fleet.settings.opening_balance(new, openings.pop())
        theirs = EXACT.subtract(theirs, Decimal(repr(opening)))
    return EXACT.add(ours, theirs)


def _merge_rows(
    shards: Shards, old: str, new: str, balance: Decimal | None
) -> tuple[float, float] | None:
    """Remove the row with fewer readings. Gives the reading that the other must then take."""
    fleet = shards.engine.fleet
    lasts: Sequence[tuple[float, float]] = [
        last for name in (old, new) if (last := _last_reading(shards, name))
    ]
    both = old in fleet.slots and new in fleet.slots
    if both:
        poorer = fleet.find([new, old])
        poorer = poorer[[np.argmin(fleet.states["readings"][poorer])]]
        shards.keep_scores(poorer)
        fleet.remove(picked(fleet.names, poorer))
    if not lasts or not (both or balance is not None):
        return None
    time, value = max(lasts)
    return time, value if balance is None else float(balance)


def _last_reading(shards: Shards, name: str) -> tuple[float, float] | None:
    fleet = shards.engine.fleet
    if (slot := fleet.slots.get(name)) is None or not (row := fleet.states[slot])["readings"]:
        return None
    return float(row["cadence"]["last_time"]), float(row["last_value"])
