"""The worked examples of "A calculus of discernment" on the value of knowing and of forgetting."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from stalewise.pipeline.decisions.utility import discernment, value_of_information

from .figures import Figure
from .study import Memory, alignment

_INSIGHTS = {  # the published score; then value, addressability, confidence and cost
    "safety": ("1.12", 2.0, 0.80, 0.70, 1.0),
    "subcutaneous option": ("0.967", 1.4, 0.85, 0.65, 0.8),
    "new mechanism": ("0.267", 1.8, 0.35, 0.55, 1.3),
    "biosimilars": ("0.171", 1.6, 0.30, 0.50, 1.4),
}


def figures() -> Iterator[Figure]:
    for name, (published, *terms) in _INSIGHTS.items():
        yield Figure(f"Table 2: {name}", published, float(discernment(*terms)))
    value = value_of_information([0.6, 0.4], [[12, 4], [6, 9]])
    yield Figure("D.1: value of information", "2.0", float(value))

    truth, beliefs = np.array([0.9, 0.2, 0.5]), [(0, 0.90), (0, 0.85), (1, 0.80)]
    for name, published, forgotten in (
        ("with all three beliefs", "0.6004", None),
        ("without the accurate one", "0.5834", 0),
        ("without the redundant one", "0.6172", 1),
        ("without the wrong one", "0.8687", 2),
    ):
        memory = Memory(len(truth))
        for place, belief in enumerate(beliefs):
            if place != forgotten:
                memory.store(*belief, now=0)
        yield Figure(f"D.3: alignment {name}", published, alignment(truth, memory.estimates()))
