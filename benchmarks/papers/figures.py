"""A published figure beside a measured one, and the verdict that follows from them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

OTHER_DATA = 0.1  # the relative tolerance wherever the authors' data or code is not public

REPRODUCES, DIFFERS, NEEDS_DATA = "reproduces", "**does not reproduce**", "needs STALEWISE_DATA"


@dataclass(frozen=True, slots=True)
class Figure:
    """A number must match to its last published digit, or `within`. Text must be equal."""

    name: str
    published: str  # empty where the paper has no such figure
    measured: float | str | None = None  # None without the data
    within: float | None = None

    @property
    def _digits(self) -> int:
        return -int(Decimal(self.published).as_tuple().exponent) if self.published else 2

    @property
    def tolerance(self) -> float:
        return 0.5 * 10.0**-self._digits if self.within is None else self.within

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return NEEDS_DATA
        if not self.published:
            return ""
        if isinstance(self.measured, str):
            return REPRODUCES if self.measured == self.published else DIFFERS
        near = abs(self.measured - float(self.published)) <= self.tolerance
        return REPRODUCES if near else DIFFERS

    def cells(self) -> dict[str, str]:
        if self.measured is None or isinstance(self.measured, str):
            measured, tolerance = self.measured or "", "equal" if self.measured else ""
        else:
            measured, tolerance = f"{self.measured:.{self._digits}f}", f"{self.tolerance:.2g}"
        return {
            "published": self.published,
            "measured": measured,
            "tolerance": tolerance if self.published else "",
            "verdict": self.verdict,
        }


def roughly(name: str, published: str, measured: float) -> Figure:
    return Figure(name, published, measured, OTHER_DATA * abs(float(published)))


def ranking(scores: Mapping[str, ArrayLike]) -> str:
    """The names, from the lowest mean up. Seeds must set two apart by two standard errors."""
    ordered = sorted(scores, key=lambda name: np.asarray(scores[name]).mean())
    text = ordered[0]
    for lower, higher in pairwise(ordered):
        gaps = np.subtract(scores[higher], scores[lower])
        doubt = 2 * gaps.std(ddof=1) / np.sqrt(gaps.size) if gaps.size > 1 else 0.0
        text += f" {'<' if gaps.mean() > doubt else '≈'} {higher}"
    return text


def from_data(
    expected: list[Figure], measure: Callable[[], Mapping[str, float | str]], of: str
) -> Iterator[Figure]:
    """The figures, each with the measurement of its name if the data is at hand."""
    measured = measure() if os.environ.get("STALEWISE_DATA") else None
    for figure in expected:
        found = None if measured is None else measured[figure.name]
        yield replace(figure, name=f"{of}: {figure.name}", measured=found)
