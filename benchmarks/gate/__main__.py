"""Fits the gate and writes it into the package. It takes about three minutes and 6 GB."""

from __future__ import annotations

from itertools import chain

import numpy as np

from stalewise.pipeline.beliefs.outlook import gate

from .examples import examples
from .questions import real_questions, simulated_questions
from .training import fit

SIMULATED_FEEDS, DRAWS_PER_SOURCE, EPOCHS = 28_000, 600, 16


def main() -> None:
    feeds = chain(simulated_questions(SIMULATED_FEEDS, 0), real_questions(DRAWS_PER_SOURCE, 0))
    found = examples(feeds)
    layers = fit(found, (gate.FIRST, gate.SECOND), EPOCHS)
    weights = np.concatenate([layer.ravel() for layer in layers]).astype(np.float16)
    np.save(gate.FILE, weights)
    print(f"fitted {len(weights):,} weights to {len(found.answers):,} looks: {gate.FILE}")


if __name__ == "__main__":
    main()
