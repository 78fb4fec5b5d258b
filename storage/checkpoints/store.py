"""One shard's checkpoints in a store, which a former owner may still be writing to."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import picked
from ..filesystem import FileSystem
from ..frames import Damaged, Parts, StateError, read_record
from ..migrations.format1 import read_format1
from ..migrations.rows import Migration
from . import segments
from .format import Checkpoint, FormatHeader, Page, RowSegment, Segment, head_parts, read_head
from .segments import PLACE_BITS, PLACES, Index

ENDING = ".checkpoint"
_CLAIM = re.compile(r"[0-9]{9}-[0-9a-f]{8}")  # a count, and a token against ties


class CheckpointStore:
    """`NAME.checkpoint` says that there is a checkpoint, and `NAME.pieces` holds its files.

    No file there is ever changed, and the index with the greatest name counts. A file's name begins
    with its writer's claim, which is greater than all that were there before. Stores have no locks,
    so two rules keep an index from losing its segments:

    - A worker writes its claim before it looks for the index that it will build on.
    - A worker deletes only after writing an index, and only if it then sees no greater claim.

    If it saw none, its index was there before any such claim, and the claimant builds on that.
    """

    def __init__(self, filesystem: FileSystem, name: str, remedy: str = "") -> None:
        self._filesystem, self._remedy = filesystem, remedy
        self._marker, self._folder = name + ENDING, f"{name}.pieces"
        self.place = filesystem.place(self._marker)
        self._claim, self._serials = "", count(1)
        self._current: set[str] = set()  # the files of the last checkpoint, with its index

    def claim(self) -> None:
        last = max(self._files(), default="0").partition("-")[0]
        claim = f"{int(last) + 1:09d}-{secrets.token_hex(4)}"
        self._filesystem.write(f"{self._folder}/{claim}.claim", [b""])
        self._claim, self._current = claim, set()

    def is_intact(self) -> bool:
        """Whether the next checkpoint can build on the last. If not, claim again and write all."""
        files = self._files()
        return self._is_newest(files) and self._current.issubset(files)

    def read(self) -> Checkpoint | None:
        head = self._head()
        if head is None:
            return None
        if head.version == 1:
            return read_format1(partial(self._opened, self._marker), self.place)
        file, head, index = self._index()
        self._current, migration = {file, *index.files}, Migration(head, self.place)
        metadata, names = migration.metadata(index.metadata), self._names(index)
        rows = map(migration.segment, self._row_segments(index))
        checkpoint = Checkpoint(metadata, names, self._pages(index), rows)
        if index.retention:
            with self._segment(index.retention) as opened:
                state = segments.read_retention(opened)
            checkpoint.retention = migration.retention(state, index.retention)
        return checkpoint

    def feeds(self) -> list[str] | None:
        """Their names, without reading rows. Damage is left for their owner to report."""
        with suppress(StateError):
            if head := self._head():
                return head.names if head.version == 1 else self._names(self._index()[2])
        return None

    def add(self, kind: str, parts: Parts) -> str:
        """Write a file, which counts once an index names it."""
        file = f"{self._claim}-{next(self._serials):09d}.{kind}"
        self._filesystem.write(f"{self._folder}/{file}", parts)
        return file

    def commit(self, index: Index) -> None:
        file = self.add("index", segments.index_parts(index))
        if not self._is_marked():
            self._filesystem.write(self._marker, head_parts())
        self._current = {file, *index.files}

    def delete_unused(self) -> None:
        """Delete what the last checkpoint does not need. Follow the rule above, or be alone."""
        files = self._files()
        if self._is_newest(files):
            self.discard(set(files) - self._current - {f"{self._claim}.claim"})

    def discard(self, files: Iterable[str]) -> None:
        self._filesystem.delete(f"{self._folder}/{file}" for file in files)

    def _files(self) -> list[str]:
        return list(filter(_CLAIM.match, self._filesystem.names(self._folder)))

    def _is_newest(self, files: Collection[str]) -> bool:
        return max(files, default="") == f"{self._claim}.claim"  # "." sorts after "-"

    def _is_marked(self) -> bool:
        marker = b"".join(head_parts())
        with suppress(FileNotFoundError), self._filesystem.opened(self._marker) as file:
            return file.read(len(marker) + 1) == marker
        return False

    def _head(self) -> FormatHeader | None:
        with suppress(FileNotFoundError), self._opened(self._marker) as file:
            return read_head(file, self.place)
        return None

    def _index(self) -> tuple[str, FormatHeader, Index]:
        file = max((file for file in self._files() if file.endswith(".index")), default="*.index")
        with self._segment(file) as opened:
            return file, *segments.read_index(opened, self.place)

    def _names(self, index: Index) -> list[str]:
        addresses = index.addresses
        names = np.empty(len(addresses), object)
        for file, slots in zip(index.rows, _by_segment(addresses, len(index.rows)), strict=True):
            with self._segment(file) as opened:
                stored = np.array(read_record(opened, list[str]), object)
            names[slots] = stored[addresses[slots] & PLACES]
        return names.tolist()

    def _pages(self, index: Index) -> Iterator[tuple[Page, Segment]]:
        for file in index.pages:
            with self._segment(file) as opened:
                page = read_record(opened, Page)
            yield page, Segment(file, sum(page.sizes))

    def _row_segments(self, index: Index) -> Iterator[RowSegment]:
        addresses = index.addresses
        for file, slots in zip(index.rows, _by_segment(addresses, len(index.rows)), strict=True):
            with self._segment(file) as opened:
                rows = segments.read_rows(opened)
            places = addresses[slots] & PLACES
            names = picked(rows.names, places)
            units = {name: rows.units[name] for name in rows.units.keys() & names}
            segment, rows = Segment(file, len(rows.names)), rows._replace(names=names, units=units)
            rows = rows._replace(table=rows.table[places], uses=rows.uses[places])
            yield RowSegment(rows, segment, places)

    @contextmanager
    def _segment(self, file: str) -> Generator[IO[bytes]]:
        name = f"{self._folder}/{file}"
        try:
            with self._opened(name) as opened:
                yield opened
        except FileNotFoundError as error:
            if self._claim and not self._is_newest(self._files()):
                raise OSError(f"another worker took {self.place} while it was read") from error
            place = self._filesystem.place(name)
            raise StateError(f"{place} is missing. {self._remedy}") from error

    @contextmanager
    def _opened(self, name: str) -> Generator[IO[bytes]]:
        try:
            with self._filesystem.opened(name) as file:
                yield file
        except Damaged as error:
            place = self._filesystem.place(name)
            raise StateError(f"{place} is damaged: {error}. {self._remedy}") from error


def _by_segment(addresses: NDArray[np.int64], files: int) -> list[NDArray[np.intp]]:
    """The slots of the feeds in each segment of rows."""
    numbers = addresses >> PLACE_BITS
    ends = np.cumsum(np.bincount(numbers, minlength=files))
    return np.split(np.argsort(numbers, kind="stable"), ends)[:-1]
