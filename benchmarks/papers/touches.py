"""The touch model of "A calculus of discernment", as an instance of the product's planner."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stalewise.pipeline.decisions.planner import UNPRIMED, Actions, plan

from .figures import Figure

MECHANISM, EFFICACY, CONVENIENCE = range(3)
_SALIENCE = np.array([0.7, 0.9, 0.6])
_MEMORY, _HALF_SATURATION, _HEADROOM, _CONVERSION = 0.6, 0.5, 0.25, 2.5


def touches(cards: Sequence[tuple[int, float]], weights: Sequence[float]) -> Actions:
    """Each card has a theme and a quality. Efficacy only works once mechanism has primed it."""
    themes, qualities = map(np.array, zip(*cards, strict=True))
    return Actions(
        effects=np.outer(qualities * _SALIENCE[themes], _MEMORY ** np.arange(len(cards))),
        stocks=themes,
        worth=lambda beliefs: -np.expm1(-beliefs) @ np.array(weights),
        primers=np.where(themes == EFFICACY, MECHANISM, UNPRIMED),
        half_saturation=_HALF_SATURATION,
    )


def figures() -> Iterator[Figure]:
    pair = plan(touches([(EFFICACY, 0.8), (MECHANISM, 1.0)], [0.3, 0.7]))
    yield Figure("D.2: mechanism first", "0.29898", pair.value)
    yield Figure("D.2: efficacy first", "0.15102", pair.naive_value)
    yield Figure("D.2: premium, %", "98.0", 100 * pair.premium)

    cards = [(EFFICACY, 0.8), (EFFICACY, 0.5), (CONVENIENCE, 0.8), (MECHANISM, 1.0)]
    four = touches(cards, [0.2, 0.5, 0.3])
    best, worst = plan(four), plan(replace(four, worth=lambda beliefs: -four.worth(beliefs)))
    yield Figure("Appendix B: worst order", "0.13023", -worst.value)
    yield Figure("Appendix B: naive order", "0.17575", best.naive_value)
    yield Figure("Appendix B: best order", "0.25627", best.value)
    yield Figure("Appendix B: premium, %", "45.8", 100 * best.premium)
    for name, published, value in ("naive", "8.9", best.naive_value), ("best", "11.8", best.value):
        lift = -_HEADROOM * np.expm1(-_CONVERSION * value)
        yield Figure(f"Appendix B: lift of the {name} order, %", published, 100 * lift)
