"""Silences and maintenance windows: times at which some feeds' alerts notify nobody."""

from __future__ import annotations

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from threading import Lock
from zoneinfo import ZoneInfo

import msgspec

from ..pipeline.names import any_of
from ..pipeline.readings import InputError
from .filesystem import FileSystem
from .frames import Damaged, framed_record, read_record

log = logging.getLogger(__name__)

MOST_SILENCES = 1000
DAY = 86400.0

Covers = Callable[[str, str], bool]  # given a feed and an alert's label

_FOLDER, _ENDING = "silences", ".silence"


class SilenceRule(msgspec.Struct, frozen=True):
    id: str
    feeds: str  # a pattern
    start: float
    length: float
    alerts: tuple[str, ...] = ()  # labels; none stands for all
    every: float | None = None  # seconds, for a maintenance window that repeats
    zone: str = "UTC"  # whose time of day it keeps, if it repeats in whole days
    comment: str = ""

    def window(self, now: float) -> tuple[float, float]:
        """The start and end of the present or the next time that it holds, or else of the last."""
        start = self.start
        if self.every and now > start:
            first, past = datetime.fromtimestamp(start, ZoneInfo(self.zone)), now - start
            for turn in range(max(int(past // self.every) - 1, 0), int(past // self.every) + 3):
                start = self.start + turn * self.every
                if self.every % DAY == 0:
                    start = (first + timedelta(seconds=turn * self.every)).timestamp()
                if start + self.length > now:
                    break
        return start, start + self.length

    def holds(self, now: float) -> bool:
        start, end = self.window(now)
        return start <= now < end


class Silences:
    """For any thread. Each is a file that never changes, so that workers can share a folder."""

    def __init__(self, files: FileSystem | None = None) -> None:
        self._files, self._lock = files, Lock()
        self._known: dict[str, SilenceRule] = {}  # copied on write, so readers take no lock
        self._damaged: set[str] = set()

    def current(self, now: float) -> list[SilenceRule]:
        """Those that hold or are still to come, the earliest first."""
        left = (each for each in self._known.values() if each.window(now)[1] > now)
        return sorted(left, key=lambda each: (each.window(now), each.id))

    def at(self, now: float) -> Covers | None:
        """Tells what is silenced at this time. None if nothing is."""
        holding = tuple(each for each in self._known.values() if each.holds(now))
        return _covering(holding) if holding else None

    def covers(self, feed: str, alert: str, now: float) -> bool:
        covers = self.at(now)
        return covers is not None and covers(feed, alert)

    def add(self, silence: SilenceRule, now: float) -> None:
        """It is stored when this returns. Those that are over are deleted."""
        for over in self._known.keys() - {each.id for each in self.current(now)}:
            self.remove(over)
        with self._lock:
            if len(self._known) >= MOST_SILENCES:
                raise InputError(
                    f"There are {MOST_SILENCES:,} silences. Lift some, or use a wider pattern."
                )
            if self._files:
                self._files.write(_file(silence.id), framed_record(silence))
            self._known = self._known | {silence.id: silence}

    def remove(self, key: str) -> SilenceRule | None:
        with self._lock:
            if (silence := self._known.get(key)) and self._files:
                self._files.delete([_file(key)])
            self._known = {other: each for other, each in self._known.items() if other != key}
            return silence

    def refresh(self) -> None:
        """Read what is stored, which other workers may have changed. Raises OSError."""
        if (files := self._files) is None:
            return
        with self._lock:
            names = (name for name in files.names(_FOLDER) if name.endswith(_ENDING))
            keys = {name.removesuffix(_ENDING) for name in names} - self._damaged
            found = (self._known.get(key) or self._read(files, key) for key in sorted(keys))
            self._known = {each.id: each for each in found if each}

    def _read(self, files: FileSystem, key: str) -> SilenceRule | None:
        try:
            with files.opened(_file(key)) as file:
                return read_record(file, SilenceRule)
        except FileNotFoundError:  # it has just been lifted
            return None
        except Damaged as error:
            log.error("%s is damaged: %s. It silences nothing.", files.place(_file(key)), error)
            self._damaged.add(key)
            return None


def _file(key: str) -> str:
    return f"{_FOLDER}/{key}{_ENDING}"


@lru_cache(maxsize=1)
def _covering(silences: tuple[SilenceRule, ...]) -> Covers:
    @lru_cache
    def matcher(alert: str) -> Callable[[str], bool]:
        return any_of(each.feeds for each in silences if not each.alerts or alert in each.alerts)

    return lambda feed, alert: matcher(alert)(feed)
