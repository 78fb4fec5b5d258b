"""What a user may declare about input files."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ...pipeline.readings import InputError
from ...pipeline.settings import Settings
from ..parsing.rules import Columns, Rules


@dataclass(frozen=True, slots=True, kw_only=True)
class FileOptions:
    """How to read files. The defaults recognise whatever can be known without guessing."""

    columns: Columns = field(default_factory=Columns)
    rules: Rules = field(default_factory=Rules)
    encoding: str | None = None  # UTF-8
    delimiter: str | None = None
    header_line: int | None = None  # counted from 1; 0 for a table with no header
    sheet: str | None = None
    name_by_file: bool = False  # put each file's name before the names of its feeds
    opening_balance: float = 0.0
    settings: Settings = field(default_factory=Settings)  # may give a wallet its own

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter not in (None, *" \t,;|:^~!#$%&*/=@_"):
            raise InputError(f"--delimiter is {self.delimiter!r}. Use one sign, a space, or tab.")
        if not 0 <= (self.header_line or 0) <= 10_000:
            raise InputError("--header-line is from 1 to 10,000, or 0 for a table with no header.")
        if not math.isfinite(self.opening_balance):
            raise InputError("--opening-balance must be a finite number.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Use a name such as cp1252 or utf-16."
            ) from error
