"""Messages that gave no reading, kept for a person to look at."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import msgspec

LARGEST_FILE = 8 * 2**20  # bytes; one older file of this size is kept too
LONGEST_KEPT = 4096  # characters of each message


class DeadLetter(msgspec.Struct):
    time: float
    source: str
    position: str
    reason: str
    size: int
    message: str


def keep_dead_letters(folder: Path, letters: Iterable[DeadLetter]) -> None:
    path, lines = folder / "dead-letters.jsonl", bytearray()
    for line in map(msgspec.json.encode, letters):
        if len(lines) + len(line) >= LARGEST_FILE:
            break
        lines += line + b"\n"
    if path.exists() and path.stat().st_size + len(lines) > LARGEST_FILE:
        path.replace(folder / "dead-letters.1.jsonl")
    with path.open("ab") as file:
        file.write(lines)
