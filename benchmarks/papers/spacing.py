"""The spacing effect of "The shape of forgetting": 20 uses, in a burst or spread out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from stalewise.pipeline.retention.policies import PowerLaw, Uses

from .figures import Figure

_USES, _READ_AT = 20, 20_000


def figures() -> Iterator[Figure]:
    def weights(now: float) -> list[float]:
        uses = Uses(now, np.full(2, float(_USES)), np.ones(2), np.array([_USES, _READ_AT], float))
        return np.exp(PowerLaw().worth(uses)).tolist()

    massed, spaced = weights(_READ_AT)
    yield Figure("weight of 20 massed uses", "0.141457", massed)
    yield Figure("weight of 20 spaced uses", "1.266814", spaced)
    yield Figure("spaced over massed", "8.9555", spaced / massed)
    massed, spaced = weights(_READ_AT + 1000)
    yield Figure("the same, 1,000 steps later", "1.79", spaced / massed)
