"""Chronos-2 on prepared contexts. It runs in the peers' environment, which has no stalewise."""

from __future__ import annotations

import sys
import time
from importlib import import_module

import numpy as np

MODEL = "amazon/chronos-2"


def main(given: str, answer: str) -> None:
    """Contexts are indexed by case, series and time. The first series of each is the target."""
    import_module("torch").set_num_threads(1)
    pipeline = import_module("chronos").Chronos2Pipeline.from_pretrained(MODEL, device_map="cpu")
    with np.load(given) as task:
        contexts, steps, levels = task["contexts"], int(task["steps"]), task["levels"].tolist()
    answers, seconds = [], []
    for target, *others in contexts.astype(np.float32):
        start, covariates = time.process_time(), {str(n): each for n, each in enumerate(others)}
        inputs = [{"target": target, "past_covariates": covariates} if others else target]
        [quantiles], _ = pipeline.predict_quantiles(inputs, steps, levels)
        answers.append(quantiles[0].numpy())
        seconds.append(time.process_time() - start)
    np.savez(answer, quantiles=np.sort(answers), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
