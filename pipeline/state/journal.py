"""The journal: readings since the last checkpoint, each on disk before it takes effect."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..readings import Batch
from .frames import CutShort, Damaged, StateError, framed, packed, read_frame, unpacked
from .store import sync_folder

log = logging.getLogger(__name__)


class Entry(msgspec.Struct):
    """One delivery from a source, as mapped. Taking it again needs no clock and no settings."""

    source: str
    arrival: float
    wait: float  # seconds for which its readings wait for earlier ones
    batch: Batch
    position: str | None = None
    receipts: list[int] = []
    opening_balance: float | None = None  # None unless the values are transfers
    transfer_ids: list[str] | None = None
    units: dict[str, str] = {}  # of the feeds that first showed one here
    marks: list[int | None] | None = None  # by which a transfer is known if it is sent again
    together: bool = False  # its messages came as one


class Journal:
    """Numbered segments in a folder. Call `replay` and then `begin_segment` before appending."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptor: int | None = None
        self._torn = False
        self.segment = max(self.segments(), default=0)
        self.size = 0  # of the segment being written

    def segments(self) -> list[int]:
        stems = (path.stem for path in self._folder.glob("*.journal"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def path(self, segment: int) -> Path:
        return self._folder / f"{segment:09d}.journal"

    def replay(self, first: int, remedy: str) -> Iterator[Entry]:
        """The entries from this segment on. Segments count from 1, and 0 asks for any."""
        for segment in range(max(first, 1), max(first, self.segment) + 1):
            path = self.path(segment)
            try:
                yield from _entries(path, last=segment == self.segment)
            except FileNotFoundError as error:
                raise StateError(f"{path} is missing. {remedy}") from error
            except Damaged as error:
                raise StateError(f"{path} is damaged: {error}. {remedy}") from error

    def append(self, entry: Entry) -> None:
        """Returns once the entry would survive a power cut. After an OSError it is not there."""
        assert self._descriptor is not None
        content = memoryview(b"".join(framed(packed(entry))))
        self._mend()
        try:
            written = 0
            while written < len(content):
                written += os.write(self._descriptor, content[written:])
            os.fsync(self._descriptor)
        except OSError:
            self._torn = True
            self._mend()
            raise
        self.size += written

    def begin_segment(self) -> int:
        """The number of the segment that holds all later entries and no earlier one."""
        self._mend()
        if self._descriptor is None or self.size:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
            descriptor = os.open(self.path(self.segment + 1), flags, 0o600)
            self.close()
            self._descriptor, self.segment, self.size = descriptor, self.segment + 1, 0
            sync_folder(self._folder)
        return self.segment

    def discard_before(self, first: int) -> None:
        for segment in self.segments():
            if segment < first:
                self.path(segment).unlink()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _mend(self) -> None:
        if self._torn and self._descriptor is not None:
            os.ftruncate(self._descriptor, self.size)
            self._torn = False


def _entries(path: Path, last: bool) -> Iterator[Entry]:
    size = path.stat().st_size
    with path.open("rb") as file:
        while (start := file.tell()) < size:
            try:
                content = read_frame(file)
            except Damaged as error:
                # A crash cuts the last write short, and a power cut may leave zeros in its place.
                file.seek(start)
                if not last or not (isinstance(error, CutShort) or not file.read().strip(b"\0")):
                    raise Damaged(f"{error} at byte {start:,}") from error
                log.warning("%s ends in a write that was never acknowledged; it is left out.", path)
                os.truncate(path, start)
                return
            yield unpacked(content, Entry)
