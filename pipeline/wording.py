"""Durations, moments, counts and users' text, as messages show them."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from itertools import islice

_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_TERM = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(_SECONDS)}) ?")
_LONGEST_DURATION_TEXT = 100


def duration(text: str) -> float:
    """The seconds in "90", "10m" or "1h30m". Raises ValueError for anything else."""
    spelled = text.strip()
    seconds = math.nan
    if len(spelled) <= _LONGEST_DURATION_TEXT:
        if re.fullmatch(r"\d+(\.\d+)?", spelled):
            seconds = float(spelled)
        elif re.fullmatch(f"({_TERM.pattern})+", spelled):
            seconds = sum(float(size) * _SECONDS[unit] for size, unit in _TERM.findall(spelled))
    if math.isnan(seconds):
        raise ValueError(
            f'"{text}" is not a duration. Write seconds, or such as 90s, 10m, 1h30m, 2d.'
        )
    return seconds


def spoken(seconds: float) -> str:
    """A duration in one unit, such as "39 min"."""
    for unit, length, least in (("d", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5)):
        if (size := seconds / length) >= least:
            return f"{size:,.0f} {unit}" if size >= 10 else f"{size:.2g} {unit}"
    return f"{seconds:.2g} s"


def moment(time: float) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=time):%Y-%m-%d %H:%M} UTC"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rounded(number: float, digits: int = 2) -> str:
    """To so many significant digits, and without an exponent where it is of everyday size."""
    return f"{float(f'{number:.{digits}g}'):,.12g}"


def quote(text: str, most: int = 60) -> str:
    """Text from the input, short and safe to print."""
    shown = "".join(character if character.isprintable() else "?" for character in text[:most])
    return f'"{shown}{"…" * (len(text) > most)}"'


def listing(texts: Collection[str], most: int = 6) -> str:
    """The first few texts, quoted, and the number of the others."""
    shown = ", ".join(map(quote, islice(texts, most)))
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
