"""What a user may declare about how cells are read."""

from __future__ import annotations

import math
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from ...pipeline.readings import InputError

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True, slots=True, kw_only=True)
class Columns:
    """Which columns hold what. Those left empty are recognised by name and content."""

    time: tuple[str, ...] = ()  # two for a date and a time of day
    feed: tuple[str, ...] = ()  # several are joined by "/"
    value: tuple[str, ...] = ()
    transfer_in: tuple[str, ...] = ()
    transfer_out: tuple[str, ...] = ()
    transfer_id: str | None = None
    transfer_failed: str | None = None  # a transfer with anything in this column moved nothing

    @property
    def transfers(self) -> tuple[str, ...]:
        """The columns that add up to a balance."""
        return self.transfer_in + self.transfer_out


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """How times and values are spelled."""

    time_format: str | None = None  # for strptime, or "excel" for a spreadsheet's day numbers
    time_unit: str | None = None  # of epochs: s, ms, us or ns
    zone: str | None = None  # of times that name none
    day_first: bool | None = None
    decimal_mark: str | None = None
    missing: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    decimals: int = 0  # values count units of 10 ** -decimals, as wei do with 18
    scale: float = 1.0
    strict: bool = True  # an ambiguous cell raises CellError; if false, its row is dropped

    def __post_init__(self) -> None:
        if self.time_unit not in (None, *TICKS_PER_SECOND):
            raise InputError(f"The time unit is {self.time_unit!r}. Use s, ms, us or ns.")
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f'The decimal mark is {self.decimal_mark!r}. Use "." or ",".')
        if not 0 <= self.decimals <= 77:
            raise InputError(f"--decimals is {self.decimals}. Use a number from 0 to 77.")
        if not math.isfinite(self.scale) or not self.scale:
            raise InputError(f"--scale is {self.scale}. Use a finite number other than 0.")
        try:
            if self.zone is not None:
                ZoneInfo(self.zone)
        except (KeyError, ValueError, OSError) as error:
            raise InputError(
                f"{self.zone!r} is not a time zone. Give --zone a name such as Europe/Berlin."
            ) from error
