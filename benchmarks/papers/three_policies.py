"""Table 3 of "A calculus of discernment": three ways to forget, over 30 seeds."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tests.helpers.feeds import Floats

from . import study
from .figures import Figure, ranking, roughly

SEEDS = 30
_POLICIES = {"never": study.never, "half-life": study.half_life, "APOHA": study.value_aware}
_TABLE = {  # the field of a Step, how many steps it counts for, and each policy's figure
    "regret": ("regret", study.STEPS, ("7.98", "7.19", "5.44")),
    "beliefs kept": ("size", 1, ("57.7", "22.8", "11.0")),
    "signal-to-noise": ("signal_to_noise", 1, ("0.666", "0.614", "0.734")),
}


def figures() -> Iterator[Figure]:
    means = {
        name: np.nanmean([list(study.run(policy, seed)) for seed in range(SEEDS)], axis=1)
        for name, policy in _POLICIES.items()
    }

    def by_seed(policy: str, field: str) -> Floats:
        return means[policy][:, study.Step._fields.index(field)]

    for measure, (field, steps, row) in _TABLE.items():
        published = dict(zip(_POLICIES, row, strict=True))
        measured = {name: steps * by_seed(name, field) for name in _POLICIES}
        for name, figure in published.items():
            yield roughly(f"Table 3, {measure}: {name}", figure, measured[name].mean())
        order = ranking({name: float(figure) for name, figure in published.items()})
        yield Figure(f"Table 3, {measure}: order", order, ranking(measured))

    sides = ("irrelevant", "relevant")
    for name in _POLICIES:
        eigenvalues = ", ".join(f"{by_seed(name, side).mean():.2f}" for side in sides)
        yield Figure(f"spectrum, irrelevant and relevant topics: {name}", "", eigenvalues)
    spectrum = {side: by_seed("APOHA", side) for side in sides} | {"1": np.ones(SEEDS)}
    yield Figure("spectrum of APOHA: order", "irrelevant < 1 < relevant", ranking(spectrum))
