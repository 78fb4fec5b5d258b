"""What the readers of cells have to tell: notes on how they read, and doubts."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...pipeline.readings import InputError
from ...pipeline.wording import listing as listing

_MOST_NOTES = 50


class CellError(InputError):
    """A cell that cannot be read without guessing. The caller knows where its row is."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


@dataclass(slots=True)
class Remarks:
    """Collects notes, each once."""

    strict: bool
    notes: list[str] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(sentence)

    def doubt(self, row: int, message: str) -> None:
        """Stop at an ambiguous cell. If this returns, the caller drops the cell instead."""
        if self.strict:
            raise CellError(int(row), message)
        self.note(message)
