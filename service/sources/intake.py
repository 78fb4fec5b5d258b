"""From a source's messages to the engine: decode, screen, journal, and only then apply."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...connectors.live.credentials import redacted
from ...connectors.parsing.messages import Decoded, Decoder, Messages
from ...dashboards.health import SourceHealth
from ...pipeline.readings import Outcome
from ...storage.checkpoints.coordinator import CheckpointCoordinator
from ...storage.dead_letters import LONGEST_KEPT, DeadLetter, keep_dead_letters
from ...storage.journal.segments import Entry
from ...storage.shards.held import Shards
from ...storage.shards.placement import LOCAL
from ..clock import Clock
from ..settings import ServiceSettings
from .downtime import DowntimeTracker
from .provenance import from_a_partition, with_provenance
from .text_states import with_signs_of_life
from .transfer_ids import TAKEN_AS_RESENT, identify

log = logging.getLogger(__name__)

MOST_SEEDS = 100_000

_UNDECODABLE = np.zeros(len(Outcome), np.bool_)
_UNDECODABLE[[Outcome.MALFORMED, Outcome.BAD_FEED, Outcome.BAD_TIME, Outcome.NOT_A_NUMBER]] = True


class NotTaken(Exception):
    """The messages had no effect, and may be offered again."""


@dataclass(slots=True)
class SourceHandle:
    """What the service keeps for each source."""

    name: str
    decoder: Decoder
    health: SourceHealth = field(default_factory=SourceHealth)
    on_decoded: Callable[[Decoded, Messages], None] | None = None
    notes_given: int = 0
    taken_as_resent: int = 0  # transfers with no id that were dropped as duplicates


@dataclass(slots=True)
class Intake:
    """For the engine's thread."""

    settings: ServiceSettings
    shards: Shards
    coordinator: CheckpointCoordinator | None
    clock: Clock
    downtime: DowntimeTracker
    secrets: list[str]
    seeds: dict[str, float] = field(default_factory=dict)  # values of retained messages

    def take(
        self, handle: SourceHandle, messages: Messages
    ) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
        """The message and the Outcome of each reading."""
        partition = f"{handle.name}/{messages.partition}" if messages.partition else LOCAL
        units, mapping, now = self.shards.units, handle.decoder.mapping, self.clock.wall()
        self.downtime.catch_up()
        known_units = len(units)
        readings = handle.decoder.read(messages)
        if handle.on_decoded:
            handle.on_decoded(readings, messages)
        decoded, read = with_signs_of_life(readings, messages, self.shards.engine.fleet)
        if partition == LOCAL:
            lossless = handle.name in self.downtime.lossless
            queued = messages.queued or self.downtime.has_just_resumed(now)
            decoded.batch = with_provenance(
                decoded, handle.name, lossless, queued, self.clock.wall()
            )
        else:
            decoded.batch = from_a_partition(decoded.batch)
        new_units = [units.popitem() for _ in range(len(units) - known_units)]  # until applied
        ids = decoded.transfer_ids.tolist() if mapping.transfer_id else None
        marks = None
        if mapping.has_transfers:
            ids, marks = identify(decoded, messages, ids)
        entry = Entry(
            handle.name,
            now,
            self.settings.reorder_allowance,
            decoded.batch,
            messages.position,
            self._screen(decoded, messages, handle.name, partition),
            mapping.opening_balance if mapping.has_transfers else None,
            ids,
            dict(new_units),
            marks,
            messages.together,
        )
        if self.coordinator and partition == LOCAL:
            self._journal(self.coordinator, entry)
        outcomes = self.shards.apply(entry, partition, messages.backlog)
        handle.health.messages += len(messages.payloads)
        if outcomes[read].any():
            if not mapping.has_transfers:  # an amount is no balance
                self._seed(decoded)
            elif not messages.listing:
                repeats = np.flatnonzero(outcomes == Outcome.DUPLICATE).tolist()
                unnamed = sum(not (ids and ids[row].strip()) for row in repeats)
                if unnamed and not handle.taken_as_resent:
                    log.warning("%s: %s", handle.name, TAKEN_AS_RESENT)
                handle.taken_as_resent += unnamed
            self._keep_dead_letters(handle, readings, messages, now)
        for note in islice(handle.decoder.notes, handle.notes_given, None):
            log.warning("%s: %s", handle.name, note)
            handle.notes_given += 1
        return readings.messages, outcomes[read]

    def _screen(
        self, decoded: Decoded, messages: Messages, source: str, partition: str
    ) -> list[int]:
        """Drop what only a live service can know to be wrong. Returns the receipts to remember."""
        batch = decoded.batch

        def drop(rows: NDArray[np.bool_], reason: Outcome) -> None:
            batch.outcomes[rows & (batch.outcomes == Outcome.ACCEPTED)] = reason

        future = batch.times > self.clock.latest() + self.settings.future_allowance
        drop(future, Outcome.FUTURE)
        # As a sign of life, a text state from the future would keep its feed from going stale.
        batch.outcomes[future & (batch.outcomes == Outcome.NOT_A_NUMBER)] = Outcome.FUTURE
        if partition == LOCAL and (foreign := self.shards.foreign(batch.names)).any():
            # A partition's checkpoint would not hold them, so a crash would lose them.
            drop(np.append(foreign, False)[batch.feeds], Outcome.OTHER_SOURCE)
        if not messages.receipts:
            return []
        # Of two readings at one time the engine would take the first again, so repeats end here.
        repeats = self.shards.progress(source).repeats(messages.receipts)
        receipt_of = decoded.messages % len(repeats)
        drop(repeats[receipt_of] & decoded.stamped & ~decoded.second_pass, Outcome.DUPLICATE)
        if decoded.digests and messages.together:
            return []  # each transfer is known by itself, so one that was refused may come again
        taken = receipt_of[decoded.stamped & (batch.outcomes == Outcome.ACCEPTED)]
        early = receipt_of[batch.outcomes == Outcome.FUTURE]  # these may rightly be sent again
        kept = np.bincount(taken, minlength=len(repeats)) > 0
        if not decoded.digests:  # a transfer beside it must not count twice
            kept[early] = False
        return [messages.receipts[index] for index in np.flatnonzero(kept).tolist()]

    def _journal(self, coordinator: CheckpointCoordinator, entry: Entry) -> None:
        worked = coordinator.journal.works
        try:
            coordinator.journal.append(entry)
        except OSError as error:
            if worked:
                log.error(
                    "Cannot write to %s: %s. No readings are taken.", coordinator.folder, error
                )
            raise NotTaken(f"The state cannot be written: {error.strerror}.") from error

    def _seed(self, decoded: Decoded) -> None:
        old = decoded.batch[decoded.batch.outcomes == Outcome.RETAINED]
        for row in range(len(old)):
            name = old.names[int(old.feeds[row])]
            if len(self.seeds) < MOST_SEEDS or name in self.seeds:
                self.seeds[name] = float(old.values[row])

    def _keep_dead_letters(
        self, handle: SourceHandle, decoded: Decoded, messages: Messages, now: float
    ) -> None:
        """Keep the messages of which nothing could be read, and those with a broken part."""
        outcomes = decoded.batch.outcomes
        bad = _UNDECODABLE[outcomes]
        readable = np.isin(decoded.messages, decoded.messages[~bad])
        rows = np.flatnonzero(bad & ~(readable & (outcomes == Outcome.NOT_A_NUMBER)))
        dead, firsts = np.unique(decoded.messages[rows], return_index=True)
        if not len(dead):
            return

        def letters() -> Iterator[DeadLetter]:
            for index, reason in zip(dead.tolist(), outcomes[rows[firsts]].tolist(), strict=True):
                payload, place = messages.payloads[index], messages.envelope(index).place
                text = payload[: 2 * LONGEST_KEPT].decode(errors="backslashreplace")
                text = redacted(text, self.secrets)[:LONGEST_KEPT]
                yield DeadLetter(now, handle.name, place, Outcome(reason).label, len(payload), text)

        if not handle.health.dead_letters:
            first = next(letters())
            kept = (
                f" Such messages are kept in {self.coordinator.folder}." if self.coordinator else ""
            )
            log.warning("%s, %s: %s.%s", handle.name, first.position, first.reason, kept)
        handle.health.dead_letters += len(dead)
        if self.coordinator:
            with suppress(OSError):  # they are counted, and must not stop the source
                keep_dead_letters(self.coordinator.folder, letters())
