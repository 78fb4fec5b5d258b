"""A growing file, followed across rotation, and standard input."""

from __future__ import annotations

import os
import re
import select
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import msgspec

from ..parsing.messages import MessageMapping
from ..parsing.messages.envelopes import LONGEST_MESSAGE
from .backlog import QueueWatch
from .lines import Lines
from .source import SourceContext

_CHUNK = 2**20
_PAUSE = 0.025  # seconds between looks at a file that has not grown
_PIPEFUL = 2**14  # bytes; the least that a full pipe holds
_MARK = 1024  # bytes before the offset, by which a file is known under any name


class FollowSettings(MessageMapping, frozen=True, kw_only=True):
    path: str  # "-" is standard input

    def open_source(self, name: str) -> StandardInput | FollowedFile:
        return StandardInput(self) if self.path == "-" else FollowedFile(self)


class StandardInput:
    keeps_backlog = False

    def __init__(self, settings: FollowSettings) -> None:
        self.mapping = settings
        self.lines = Lines("stdin", settings, time.time)

    def run(self, context: SourceContext) -> None:
        lines, backlog = self.lines, QueueWatch(context.clock)
        lines.clock = context.clock
        while not context.stopping.is_set():
            context.report_up()
            ready, _, _ = select.select([sys.stdin], [], [], 0.1)
            chunk = os.read(sys.stdin.fileno(), _CHUNK) if ready else b""
            backlog.look()
            if ready:
                context.deliver(replace(lines.take(chunk, last=not chunk), queued=backlog.present))
                if not chunk:
                    return
            backlog.present &= len(chunk) >= _PIPEFUL


class _Position(msgspec.Struct):
    offset: int
    mark: int  # the checksum of the bytes before it
    # Files that begin alike, as with one header, are told apart by these.
    inode: int = 0
    modified: int = 0  # in nanoseconds

    @classmethod
    def within(cls, file: BinaryIO, offset: int) -> _Position:
        status = os.fstat(file.fileno())
        file.seek(max(offset - _MARK, 0))
        mark = zlib.crc32(file.read(min(offset, _MARK)))
        return cls(offset, mark, status.st_ino, status.st_mtime_ns)

    def fits(self, file: BinaryIO) -> bool:
        return self.mark == self.within(file, self.offset).mark

    def fits_at(self, path: Path) -> bool:
        with suppress(FileNotFoundError), path.open("rb") as file:
            return self.fits(file)
        return False


class FollowedFile:
    """A rotated file is read to its end first, whether it was renamed or copied."""

    keeps_backlog = True

    def __init__(self, settings: FollowSettings) -> None:
        self.mapping = settings
        self._path = Path(settings.path)

    def run(self, context: SourceContext) -> None:
        following, backlog = None, QueueWatch(context.clock)
        while not context.stopping.is_set():
            path, offset = (following, 0) if following else self._find(context)
            with path.open("rb", buffering=0) as file:
                following = self._read(file, offset, context, backlog)

    def _find(self, context: SourceContext) -> tuple[Path, int]:
        """The file that was being read, and the offset in it."""
        if (stored := context.position()) is None:
            return self._path, 0
        position = msgspec.json.decode(stored, type=_Position)
        fitting = {path: path.stat() for path in self._rotated() if position.fits_at(path)}
        renamed = [path for path, its in fitting.items() if its.st_ino == position.inode]
        copied = [
            path
            for path, its in fitting.items()
            if 0 < position.modified < its.st_mtime_ns and not self._goes_on_from(path)
        ]
        current = [self._path] if position.fits_at(self._path) else []
        others = list(reversed(fitting)) if position.offset else []
        found = next(iter([*renamed, *copied, *current, *others]), None)
        if found and found != self._path:
            return found, position.offset
        is_new = position.inode not in (0, self._path.stat().st_ino)  # no file at all is an outage
        if not found or (is_new and position.offset < _MARK):
            context.report_gap(
                f"{self._path} was replaced, and any unread end of the old one is lost."
            )
        return self._path, position.offset if found else 0

    def _goes_on_from(self, copy: Path) -> bool:
        """Whether the file still holds what was copied, and so was not emptied."""
        with copy.open("rb") as file:
            return _Position.within(file, copy.stat().st_size).fits_at(self._path)

    def _read(
        self, file: BinaryIO, offset: int, context: SourceContext, backlog: QueueWatch
    ) -> Path | None:
        """Returns the file to read next, or None if this one may have been emptied under us."""
        lines = Lines(self._path.stem, self.mapping, context.clock, offset)
        if first := file.read(min(offset, LONGEST_MESSAGE)).lstrip():
            lines.note_first(first.partition(b"\n")[0])
        position, told = _Position.within(file, offset), False
        while not context.stopping.is_set():
            following = self._successor(file)  # asked first, so that the last read misses nothing
            file.seek(lines.end)
            chunk = file.read(_CHUNK)
            paused = backlog.look()
            messages = lines.take(chunk, last=following is not None and not chunk)
            reached = _Position.within(file, lines.offset)
            may_be_new = paused and told and not following and position.offset < _MARK
            if may_be_new or not position.fits(file):
                return None
            if reached.offset != position.offset or not told:
                position, told, stored = reached, True, msgspec.json.encode(reached).decode()
                queued = backlog.present
                context.deliver(replace(messages, position=stored, logged=True, queued=queued))
            if following and not chunk:
                return following
            if following or len(chunk) == _CHUNK:
                context.report_up(None)
            else:
                backlog.present = False
                context.report_up()
                context.stopping.wait(_PAUSE)
        return None

    def _successor(self, file: BinaryIO) -> Path | None:
        """A writer may go on in the renamed file, so it is left once the new one has content."""
        try:
            mine, current = os.fstat(file.fileno()), self._path.stat()
        except FileNotFoundError:
            return None
        if os.path.samestat(mine, current) or not current.st_size:
            return None
        later = (path for path in self._rotated() if path.stat().st_mtime_ns > mine.st_mtime_ns)
        return next((path for path in later if not os.path.samestat(mine, path.stat())), self._path)

    def _rotated(self) -> list[Path]:
        """Such as app.log.1 and app.log-20260101, the oldest first."""
        rotated = re.compile(re.escape(self._path.name) + r"[._-][0-9][0-9_.-]*")
        paths = [path for path in self._path.parent.iterdir() if rotated.fullmatch(path.name)]
        return sorted(paths, key=lambda path: path.stat().st_mtime_ns)
