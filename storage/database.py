"""The service's small records, such as past alerts, in one SQLite file."""

from __future__ import annotations

import sqlite3
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock

from .frames import StateError


class Database:
    """For any thread. With no folder it is kept in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._place = str(folder / "history.sqlite") if folder else ":memory:"
        self._lock = RLock()
        try:
            self._sql = sqlite3.connect(self._place, check_same_thread=False)
            # An exclusive lock spares the log its shared memory, which network volumes lack.
            self._sql.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304"
            )
            if self._sql.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("its pages do not agree")
        except sqlite3.OperationalError as error:
            raise StateError(f"cannot open {self._place}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise StateError(
                f"{self._place} is damaged: {error}. Restore it from a copy, or delete it and its "
                "-wal file to go on without the history of alerts."
            ) from error

    @contextmanager
    def transaction(self) -> Generator[sqlite3.Connection]:
        """What it writes survives a power cut once the block ends. A failure is an OSError."""
        with self._lock:
            try:
                with self._sql:
                    yield self._sql
            except sqlite3.OperationalError as error:
                raise OSError(f"{self._place}: {error}") from error

    def copy_to(self, folder: Path) -> None:
        with self._lock, closing(Database(folder)) as copy:
            self._sql.backup(copy._sql)

    def close(self) -> None:
        with self._lock:
            self._sql.close()
