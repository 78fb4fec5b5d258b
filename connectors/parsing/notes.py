"""Notes for the user on how cells were read, and errors at ambiguous ones."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...pipeline.readings import InputError

_MOST_NOTES = 50


class CellError(InputError):
    """A cell that cannot be read without guessing. The caller knows where its row is."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


@dataclass(slots=True)
class Notes:
    """Collects notes, each once."""

    strict: bool
    sentences: list[str] = field(default_factory=list)

    def add(self, sentence: str) -> None:
        if sentence not in self.sentences and len(self.sentences) < _MOST_NOTES:
            self.sentences.append(sentence)

    def ambiguous(self, row: int, message: str) -> None:
        """Stop at an ambiguous cell. If this returns, the caller drops the cell instead."""
        if self.strict:
            raise CellError(int(row), message)
        self.add(message)
