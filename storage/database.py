"""The service's small records, such as past alerts, in one SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock, RLock

from .frames import StateError

# This VFS shares the file within one process alone. It so needs no shared memory, which network
# volumes lack.
_VFS = "?vfs=unix-excl" if os.name == "posix" else ""


class Database:
    """For any thread. With no folder it is kept in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._place = str(folder / "history.sqlite") if folder else ":memory:"
        self._uri = Path(self._place).resolve().as_uri() + _VFS if folder else None
        self._lock, self._readers_lock = RLock(), Lock()
        self._idle_readers: list[sqlite3.Connection] = []
        self._closed = False
        try:
            self._sql = self._connect()
            self._sql.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA journal_size_limit = 4194304"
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
        with self._lock, self._as_os_error(), self._sql:
            yield self._sql

    @contextmanager
    def snapshot(self) -> Generator[sqlite3.Connection]:
        """For reading. It holds up no writer and no other reader, unless it is in memory."""
        if self._uri is None or self._closed:
            with self.transaction() as sql:
                yield sql
            return
        with self._as_os_error():
            with self._readers_lock:
                sql = self._idle_readers.pop() if self._idle_readers else self._connect()
            try:
                with sql:
                    sql.execute("BEGIN")
                    yield sql
            finally:
                with self._readers_lock:
                    self._idle_readers.append(sql)
                if self._closed:
                    self.close()

    def copy_to(self, folder: Path) -> None:
        with self._lock, closing(Database(folder)) as copy:
            self._sql.backup(copy._sql)

    def close(self) -> None:
        with self._lock, self._readers_lock:
            self._closed = True
            while self._idle_readers:
                self._idle_readers.pop().close()
            self._sql.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._uri or ":memory:", check_same_thread=False, uri=True)

    @contextmanager
    def _as_os_error(self) -> Generator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"{self._place}: {error}") from error
