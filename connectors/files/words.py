"""Feeds whose on/off words, seen over a whole file, are not those of a switch."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...pipeline.readings import NO_FEED, Batch, InputError, Outcome, PackedNames, picked
from ...pipeline.wording import listing, quote
from ..parsing.cells.arrays import compute, from_texts, to_numpy
from .chunk import LocatedError

_MOST_FEEDS = 10_000
_RARE = 10  # one unknown word among so many known ones is a fault, and no second state

# What a thermostat or a water heater is when it is not off, in Home Assistant and zigbee2mqtt.
_MODES = {"heat", "cool", "heat_cool", "auto", "dry", "fan_only", "heating", "cooling", "idle"}
_MODES |= {"emergency_heating", "eco", "electric", "gas", "heat_pump", "high_demand", "performance"}
# Home Assistant's entities that have more than two states.
_MANY_STATES = re.compile(
    r"(climate|water_heater|media_player|cover|valve|lock|vacuum|person|device_tracker|weather"
    r"|alarm_control_panel|select|input_select|sensor)\.\w+"
)


@dataclass(slots=True)
class _Counts:
    on: int = 0
    off: int = 0
    numbers: int = 0  # other than 0 and 1
    unknown: int = 0
    has_modes: bool = False  # its first unknown word is one, so its `off` is a true reading

    @property
    def is_numeric(self) -> bool:
        return self.numbers >= self.on + self.off > 0

    @property
    def is_half_read(self) -> bool:
        if self.has_modes and self.off:
            return False
        one_state = bool(self.on) != bool(self.off) and not self.numbers
        return one_state and _RARE * self.unknown >= self.on + self.off

    @property
    def is_text(self) -> bool:
        return not (self.on or self.off or self.numbers)


class WordCounts:
    """Counts words and numbers for each feed, from its first word on."""

    def __init__(self) -> None:
        self._feeds: dict[str, _Counts] = {}
        self._first_unknown: dict[str, tuple[str, str]] = {}  # by feed, its place and text

    def count(self, batch: Batch, cell_at: Callable[[int], tuple[str, str]]) -> None:
        """`cell_at` gives the place and the text of a reading."""
        named = batch.feeds != NO_FEED
        unknown = named & (batch.outcomes == Outcome.NOT_A_NUMBER)
        accepted = named & (batch.outcomes == Outcome.ACCEPTED)
        words = accepted & batch.worded
        if not (self._feeds or words.any() or unknown.any()):
            return
        assert isinstance(batch.names, PackedNames)
        on, off = batch.values == 1, batch.values == 0
        kinds = words & on, words & off, accepted & ~on & ~off, unknown
        counts = np.array([np.bincount(batch.feeds[it], None, len(batch.names)) for it in kinds])
        known = compute.is_in(batch.names.texts, from_texts(list(self._feeds)))
        new = np.flatnonzero(~to_numpy(known) & counts[[0, 1, 3]].any(axis=0))
        feeds = np.r_[np.flatnonzero(to_numpy(known)), new[: _MOST_FEEDS - len(self._feeds)]]
        strange = np.flatnonzero(unknown)
        for feed, name in zip(feeds.tolist(), picked(batch.names, feeds), strict=True):
            seen = self._feeds.setdefault(name, _Counts())
            sums = counts[:, feed] + [seen.on, seen.off, seen.numbers, seen.unknown]
            is_first = counts[3, feed] and not seen.unknown
            seen.on, seen.off, seen.numbers, seen.unknown = sums.tolist()
            if is_first and not seen.numbers:
                row = int(strange[np.argmax(batch.feeds[strange] == feed)])
                _, word = self._first_unknown[name] = cell_at(row)
                seen.has_modes = word.strip().casefold() in _MODES

    def settle(self) -> tuple[set[str], list[str]]:
        """The feeds whose words are no readings, and notes on them.

        A feed with one word of a pair, and an unknown one, would never change. That stops the run,
        unless it is known to have many states or the file has other text states. It is then left
        out, as those are.
        """
        numeric = [name for name, seen in self._feeds.items() if seen.is_numeric]
        halves = [name for name, seen in self._feeds.items() if seen.is_half_read]
        texts = [name for name, seen in self._feeds.items() if seen.is_text]
        switches = [name for name in halves if not _MANY_STATES.fullmatch(name)]
        if switches and not texts:
            raise self._half_read(switches[0])
        notes = []
        if numeric:
            notes.append(f"On/off words among the numbers of {listing(numeric, 4)} were left out.")
        if halves:
            notes.append(
                f"Only one state of {listing(halves, 4)} is an on/off word, so all were left out. "
                "--on-word and --off-word name the others."
            )
        return {*numeric, *halves}, notes

    def _half_read(self, feed: str) -> InputError:
        place, word = self._first_unknown[feed]
        state, flag = ("on", "--off-word") if self._feeds[feed].on else ("off", "--on-word")
        problem = (
            f"{quote(feed)} would always be {state}, since "
            f"{quote(word)} is unknown. "
            f"Pass {flag} if that is its other state, --missing if it is no reading, or --value "
            "for the columns that are wanted."
        )
        return LocatedError(place, problem)


def without_words(batch: Batch, feeds: set[str]) -> Batch:
    """The batch, with the on/off words of these feeds counted as not being numbers."""
    if not feeds or not batch.worded.any():
        return batch
    chosen = np.array([*(name in feeds for name in batch.names), False]).take(batch.feeds)
    dropped = chosen & batch.worded & (batch.outcomes == Outcome.ACCEPTED)
    return replace(
        batch, outcomes=np.where(dropped, np.uint8(Outcome.NOT_A_NUMBER), batch.outcomes)
    )
