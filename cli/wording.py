"""Figures for a terminal."""

from __future__ import annotations

import math


def figure(number: float | None, form: str = ".2f") -> str:
    """A score, or a dash where there is no evidence."""
    return format(number, form) if number is not None and math.isfinite(number) else "-"
