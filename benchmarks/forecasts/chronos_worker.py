"""Chronos-2 on prepared contexts. It runs in an environment of its own, without stalewise."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable
from importlib import import_module

import numpy as np

MODEL = "amazon/chronos-2"
BATCH = 32  # series at once. Larger batches are no faster on one core.


def _named(series: Iterable[object]) -> dict[str, object]:
    return {str(number): each for number, each in enumerate(series)}


def main(given: str, answer: str) -> None:
    """Contexts are indexed by case, series and time. The first series of each is the target."""
    import_module("torch").set_num_threads(1)
    pipeline = import_module("chronos").Chronos2Pipeline.from_pretrained(MODEL, device_map="cpu")
    with np.load(given) as task:
        contexts, steps, levels = task["contexts"], int(task["steps"]), task["levels"].tolist()
        futures = task["futures"].astype(np.float32)
    inputs = [
        {"target": target, "past_covariates": _named(others), "future_covariates": _named(future)}
        for (target, *others), future in zip(contexts.astype(np.float32), futures, strict=True)
    ]
    start = time.process_time()
    answers, _ = pipeline.predict_quantiles(inputs, steps, levels, batch_size=BATCH)
    seconds = time.process_time() - start
    np.savez(answer, quantiles=np.sort([each[0].numpy() for each in answers]), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
