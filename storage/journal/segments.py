"""The journal: readings since the last checkpoint, each on disk before it takes effect."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from ...pipeline.readings import Batch
from ..durability import sync, sync_folder
from ..frames import CutShort, Damaged, StateError, framed_record, read_frame, unpacked
from .acknowledged import Acknowledged

log = logging.getLogger(__name__)

_PROBE_EVERY = 1.0  # seconds
_LARGEST_PROBE = 2**20  # bytes


class LearningSettings(msgspec.Struct):
    """The settings that a feed's learning depends on."""

    patterns: list[tuple[str, dict[str, bool | str]]]  # in their order, each with its keys
    roles: list[str]


class Edit(msgspec.Struct):
    """An operator's change to some feeds, or their expiry."""

    action: Literal["forget", "reset", "rename", "expire"]
    names: list[str]
    to: str = ""  # the new name of the one feed that is renamed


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
    # An entry with one of these has no readings, and with the source "" it concerns all sources.
    deaf_since: float | None = None  # nothing could be heard from then until `arrival`
    clock_step: float = 0.0  # the host's clock has just been set by so much
    edit: Edit | None = None
    # In a segment's first entry, for all of them.
    learning: LearningSettings | None = msgspec.field(default=None, name="foundations")


class Journal:
    """Numbered segments in a folder. Call `replay` and then `begin_segment` before appending."""

    def __init__(self, folder: Path, learning: LearningSettings) -> None:
        self._folder, self._learning = folder, learning
        self._acknowledged = Acknowledged(folder)
        self._sizes: dict[int, int] = {}  # by segment
        self._first = 0  # the segments before it are in a checkpoint
        self._refused = 0  # bytes in the last entry, if it could not be written
        self._probed = 0.0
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
        known, last = self._acknowledged.read(remedy), self.segment
        written = [segment for segment, size in known.items() if size]
        for segment in range(max(first, 1), max(first, last, *written) + 1):
            path, acknowledged = self.path(segment), known.get(segment, 0)
            lost = f"{remedy} {self._acknowledged.remedy}"
            try:
                if (size := path.stat().st_size) < acknowledged:
                    raise StateError(
                        f"{path} has {size:,} of the {acknowledged:,} bytes that were "
                        f"acknowledged. {lost if segment == last else remedy}"
                    )
                yield from _entries(path, acknowledged if segment == last else size)
            except FileNotFoundError as error:
                newest = segment > max(first, last)
                raise StateError(f"{path} is missing. {lost if newest else remedy}") from error
            except Damaged as error:
                raise StateError(f"{path} is damaged: {error}. {remedy}") from error
            self._sizes[segment] = path.stat().st_size

    def append(self, entry: Entry) -> None:
        """Returns once the entry would survive a power cut. After an OSError it is not there."""
        if not self.size:
            entry = replace(entry, learning=self._learning)
        content = b"".join(framed_record(entry))
        self._refused = len(content)
        with self._writing(content):
            self._acknowledged.write(self._sizes | {self.segment: self.size + len(content)})
        self._sizes[self.segment] = self.size = self.size + len(content)
        self._refused = 0

    @property
    def works(self) -> bool:
        return not self._refused

    def probe(self) -> None:
        """After a failed append, find out whether there is room again, though no reading comes."""
        if self._refused and time.monotonic() > self._probed + _PROBE_EVERY:
            self._probed = time.monotonic()
            # If a crash leaves the zeros there, they are taken for a write that was cut short.
            with suppress(OSError), self._writing(bytes(min(self._refused, _LARGEST_PROBE))):
                self._torn = True
                self._truncate()
                self._acknowledged.write(self._sizes)
                self._refused = 0

    def begin_segment(self) -> int:
        """The number of the segment that holds all later entries and no earlier one."""
        self._truncate()
        if self._descriptor is None or self.size or not self.path(self.segment).exists():
            self._sizes = {n: size for n, size in self._sizes.items() if n >= self._first and size}
            self._acknowledged.write(self._sizes, synced=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
            descriptor = os.open(self.path(self.segment + 1), flags, 0o600)
            self.close()
            self._descriptor, self.segment, self.size = descriptor, self.segment + 1, 0
            sync_folder(self._folder)
        return self.segment

    def discard_before(self, first: int) -> None:
        self._first = first
        for segment in self.segments():
            if segment < first:
                self.path(segment).unlink()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    @contextmanager
    def _writing(self, content: bytes) -> Generator[None]:
        """The content is on disk within the block, and is taken back after an OSError."""
        assert self._descriptor is not None
        self._truncate()
        try:
            rest = memoryview(content)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
            sync(self._descriptor)
            yield
        except OSError:
            self._torn = True
            self._truncate()
            raise

    def _truncate(self) -> None:
        if self._torn and self._descriptor is not None:
            os.ftruncate(self._descriptor, self.size)
            self._torn = False


def _entries(path: Path, whole: int) -> Iterator[Entry]:
    """The first `whole` bytes are known to have been written to their end."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while (start := file.tell()) < size:
            try:
                content = read_frame(file)
            except Damaged as error:
                # A crash cuts the last write short, and a power cut may leave zeros in its place.
                file.seek(start)
                torn = isinstance(error, CutShort) or not file.read().strip(b"\0")
                if start < whole or not torn:
                    raise Damaged(f"{error} at byte {start:,}") from error
                log.warning("%s ends in a write that was never acknowledged; it is left out.", path)
                os.truncate(path, start)
                return
            yield unpacked(content, Entry)
