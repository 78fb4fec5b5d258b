"""Figures and users' text for a terminal."""

from __future__ import annotations

import math


def figure(number: float | None, form: str = ".2f") -> str:
    """A score, or a dash where there is no evidence."""
    return format(number, form) if number is not None and math.isfinite(number) else "-"


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
