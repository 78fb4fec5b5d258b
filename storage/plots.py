"""The recent readings that plots show, kept across restarts."""

from __future__ import annotations

import logging
from pathlib import Path

from ..pipeline.engine.recent import RecentChanges, RecentReadings
from .filesystem import FileSystem
from .frames import CutShort, Damaged, framed_record, read_record

log = logging.getLogger(__name__)

SLACK = 16 * 2**20  # bytes; the file never passes twice the readings in memory, plus this


class PlotFile:
    """Each checkpoint appends what is new, and the journal holds the rest.

    Nothing else depends on it, so it is not synced, and a fault in it costs only the plots.
    """

    def __init__(self, folder: Path, recent: RecentReadings) -> None:
        self._path, self._recent = folder / "plots", recent
        self._size: int | None = None  # None if the file cannot be appended to

    def load(self) -> None:
        if not self._path.exists():
            return
        self._size = size = self._path.stat().st_size
        with self._path.open("rb") as file:
            try:
                while file.tell() < size:
                    self._recent.restore(read_record(file, RecentChanges))
            except Damaged as error:
                self._size = None
                if not isinstance(error, CutShort):  # a crash leaves that, and loses nothing
                    log.warning("%s is damaged: %s. Plots lack some readings.", self._path, error)

    def prepare(self) -> RecentChanges:
        """For the engine's thread."""
        kept, unsaved = self._recent.stored_sizes()
        whole = self._size is None or self._size + unsaved > 2 * kept + SLACK
        return self._recent.take_changes(whole)

    def write(self, changes: RecentChanges) -> None:
        if not (changes.whole or changes.names or changes.dropped or changes.followed):
            return
        parts, self._size = framed_record(changes), None
        try:
            if changes.whole:
                FileSystem(str(self._path.parent.resolve())).write(self._path.name, parts)
            else:
                with self._path.open("ab") as file:
                    file.writelines(parts)
            self._size = self._path.stat().st_size
        except OSError as error:
            log.warning("Cannot write %s: %s.", self._path, error)
