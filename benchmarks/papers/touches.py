"""The touch model of "A calculus of discernment", with every order of the cards tried."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from .figures import Figure

MECHANISM, EFFICACY, CONVENIENCE = range(3)
_SALIENCE = np.array([0.7, 0.9, 0.6])
_MEMORY, _HALF_SATURATION, _HEADROOM, _CONVERSION = 0.6, 0.5, 0.25, 2.5


def value_of(cards: Sequence[tuple[int, float]], weights: Sequence[float]) -> float:
    """Each card has a theme and a quality. Efficacy only works once mechanism has primed it."""
    stocks = np.zeros(len(weights))
    for theme, quality in cards:
        stocks *= _MEMORY
        primed = stocks[MECHANISM] / (stocks[MECHANISM] + _HALF_SATURATION)
        stocks[theme] += quality * _SALIENCE[theme] * (primed if theme == EFFICACY else 1.0)
    return float(-np.expm1(-stocks) @ np.array(weights))


def figures() -> Iterator[Figure]:
    pair = [(EFFICACY, 0.8), (MECHANISM, 1.0)]
    naive, best = (value_of(order, [0.3, 0.7]) for order in permutations(pair))
    yield Figure("D.2: mechanism first", "0.29898", best)
    yield Figure("D.2: efficacy first", "0.15102", naive)
    yield Figure("D.2: premium, %", "98.0", 100 * (best / naive - 1))

    cards = [(EFFICACY, 0.8), (EFFICACY, 0.5), (CONVENIENCE, 0.8), (MECHANISM, 1.0)]
    values = [value_of(order, [0.2, 0.5, 0.3]) for order in permutations(cards)]
    naive, best = values[0], max(values)
    yield Figure("Appendix B: worst order", "0.13023", min(values))
    yield Figure("Appendix B: naive order", "0.17575", naive)
    yield Figure("Appendix B: best order", "0.25627", best)
    yield Figure("Appendix B: premium, %", "45.8", 100 * (best / naive - 1))
    for name, published, value in ("naive", "8.9", naive), ("best", "11.8", best):
        lift = -_HEADROOM * np.expm1(-_CONVERSION * value)
        yield Figure(f"Appendix B: lift of the {name} order, %", published, 100 * lift)
