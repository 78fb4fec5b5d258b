"""Fits the gate and writes it into the package. It takes about four minutes and 8 GB."""

from __future__ import annotations

import numpy as np

from stalewise.pipeline.beliefs.outlook import gate

from .examples import examples
from .questions import simulated_questions
from .training import fit

FEEDS, EPOCHS = 30_000, 16


def main() -> None:
    found = examples(simulated_questions(FEEDS, seed=0))
    layers = fit(found, (gate.FIRST, gate.SECOND), EPOCHS)
    weights = np.concatenate([layer.ravel() for layer in layers]).astype(np.float16)
    np.save(gate.FILE, weights)
    print(f"fitted {len(weights):,} weights to {len(found.answers):,} looks: {gate.FILE}")


if __name__ == "__main__":
    main()
