"""The audit log: a line for every feed that is evicted."""

from __future__ import annotations

import logging
import math
import time
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager, suppress
from io import BytesIO, FileIO
from itertools import repeat
from pathlib import Path
from threading import Lock

import msgspec

from ..pipeline.retention.evicted import Evicted
from ..pipeline.wording import listing
from .durability import sync, sync_folder

log = logging.getLogger(__name__)

LARGEST_FILE = 32 * 2**20  # bytes; one older file of this size is kept too
MOST_UNWRITTEN = 64 * 2**20  # bytes, past which readings have to wait
_LONGEST_LINE = 4096  # bytes
_TELL_EVERY = 10.0  # seconds


class _Line(msgspec.Struct, gc=False):
    time: float
    feed: str
    reason: str
    policy: str
    worth: float
    readings: int
    last_time: float
    last_value: float


class EvictionLog:
    """Each checkpoint opens it anew, so that it can be moved away."""

    def __init__(self, path: Path) -> None:
        self.path, self._older = path, path.with_suffix(".1.jsonl")
        self._file: FileIO | None = None
        self._unwritten = bytearray()
        self._position: int | None = None  # from which recovery will repeat the log
        self._earlier: BytesIO | None = None
        self._lock = Lock()

    @property
    def size(self) -> int:
        with suppress(FileNotFoundError):
            return self.path.stat().st_size + len(self._unwritten)
        return len(self._unwritten)

    def has_room(self) -> bool:
        if self._unwritten:
            with self._lock, suppress(OSError):
                self._flush()
        return len(self._unwritten) < MOST_UNWRITTEN

    def append(self, evicted: Evicted) -> None:
        """What cannot be written waits in memory, and no checkpoint counts until it is."""
        figures = evicted.worth, evicted.readings, evicted.last_times, evicted.last_values
        why = repeat(evicted.reason), repeat(evicted.policy)
        lines = map(
            _Line, repeat(evicted.time), evicted.names, *why, *(f.tolist() for f in figures)
        )
        content = msgspec.json.Encoder().encode_lines(lines)
        if self._position is not None:
            self._earlier, self._position = self._logged_from(self._position, content), None
        if self._earlier:
            logged = self._earlier.read(len(content))
            if content.startswith(logged):
                content = content[len(logged) :]
            if content:
                self._earlier = None
        with self._lock, suppress(OSError):
            self._unwritten += content
            self._flush()

    def sync(self) -> None:
        """Returns once every line so far would survive a power cut."""
        with self._lock:
            self._flush()
            file, self._file = self._file, None
        if file:
            with file:
                sync(file.fileno())
            sync_folder(self.path.parent)

    @contextmanager
    def repeating_from(self, position: int) -> Generator[None]:
        """Recovery evicts again. Lines that the log already has from here on are not added."""
        if not self.path.exists():
            yield
            return
        with self.path.open("r+b") as file:
            start = file.seek(max(self.size - _LONGEST_LINE, 0))
            file.truncate(start + file.read().rfind(b"\n") + 1)  # a line that a crash cut short
            sync(file.fileno())
        self._position = position
        yield
        self._position = self._earlier = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _logged_from(self, position: int, first: bytes) -> BytesIO:
        """The lines from there on, which begin as `first` does. The file may have filled since."""
        older = _rest(self._older, position) + _rest(self.path, 0)
        filled = first.startswith(older[: len(first)])
        return BytesIO(older if filled else _rest(self.path, position))

    def _flush(self) -> None:
        while self._unwritten:
            file = self._file = self._file or self.path.open("ab", buffering=0)
            room = max(LARGEST_FILE - file.tell(), 0)
            if whole_lines := self._unwritten.rfind(b"\n", 0, room) + 1:
                del self._unwritten[: file.write(self._unwritten[:whole_lines])]
                continue
            sync(file.fileno())
            file.close()
            self._file = None
            with suppress(FileNotFoundError):  # it has been moved away
                self.path.replace(self._older)


def _rest(path: Path, position: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(position)
        return file.read(LARGEST_FILE)
    return b""


class BudgetNotices:
    """Tells the service's log that the budget is reached, and with no audit log, who leaves."""

    def __init__(self, budget: int, audit: Path | None) -> None:
        self._budget, self._audit = budget, audit
        self._reached = False
        self._told = -math.inf
        self._reasons = Counter[str]()
        self._latest = ""

    def note(self, evicted: Evicted) -> None:
        if not self._reached:
            kept = f" Each is listed in {self._audit}." if self._audit else ""
            log.warning(
                "max_feeds (%s) is reached, so feeds are evicted.%s", f"{self._budget:,}", kept
            )
        self._reached = True
        if not self._audit:
            self._reasons[evicted.reason] += len(evicted.names)
            self._latest = listing(evicted.names)

    def tell(self) -> None:
        if self._reasons and time.monotonic() > self._told + _TELL_EVERY:
            counts = ", ".join(f"{count:,} as {why}" for why, count in self._reasons.items())
            log.warning("Evicted %s; most lately %s.", counts, self._latest)
            self._told, self._reasons = time.monotonic(), Counter()
