"""How long each segment of the journal is known to be, kept apart so that a loss shows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ..durability import sync
from ..frames import Damaged, StateError, framed_record, read_record


class Acknowledged:
    """It is written after the journal is synced, so it is never ahead, and needs no sync itself.

    After a kill it is exact, and after a power cut it may be some seconds behind.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "acknowledged"
        self.remedy = f"To go on without the lost readings, delete {self.path}."

    def read(self, remedy: str) -> dict[int, int]:
        """Bytes by segment. Earlier releases kept none."""
        try:
            if not self.path.stat().st_size:  # a crash came as it was made
                return {}
            with self.path.open("rb") as file:
                return read_record(file, dict[int, int])
        except FileNotFoundError:
            return {}
        except Damaged as error:
            raise StateError(f"{self.path} is damaged: {error}. {remedy} {self.remedy}") from error

    def write(self, sizes: Mapping[int, int], *, synced: bool = False) -> None:
        """In place, which takes no room on a full disk. What follows the frame is never read."""
        content = b"".join(framed_record(sizes))
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(self.path, flags, 0o600), "wb") as file:
            file.write(content)
            if synced:
                file.flush()
                sync(file.fileno())
