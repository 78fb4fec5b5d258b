"""Fits the gate and writes it into the package. It takes about six minutes and 8 GB."""

from __future__ import annotations

import argparse
from itertools import pairwise

import numpy as np

from stalewise.pipeline.beliefs.outlook import gate
from stalewise.pipeline.beliefs.outlook.inputs import INPUTS

from .examples import examples
from .questions import simulated_questions
from .training import Layers, fit, untrained

SIZES = (INPUTS, gate.FIRST, gate.SECOND, gate.OUTPUTS)


def _shipped() -> Layers:
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(SIZES)]
    parts = np.split(np.load(gate.FILE).astype(np.float32), np.prod(shapes, axis=1).cumsum()[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--resume",
        action="store_true",
        help="go on from the present weights, after a small change of the model; takes two minutes",
    )
    if parser.parse_args().resume:
        layers = fit(_shipped(), examples(simulated_questions(12_000, seed=1)), 4, rate=1.2e-3)
    else:
        layers = fit(untrained(SIZES), examples(simulated_questions(30_000, seed=0)), 16, rate=4e-3)
    np.save(gate.FILE, np.concatenate([layer.ravel() for layer in layers]).astype(np.float16))
    print(f"wrote {gate.FILE}")


if __name__ == "__main__":
    main()
