"""Feeds whose law is known, and the belief's loss beside that of the true model."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from stalewise.pipeline.views.view import View

from .feeds import Feed, Floats
from .measures import LEVELS, quantile_loss
from .product import engine_with, forecast

PACE = 60.0  # the mean gap; the laws below count time in these
LEARNING = 500  # readings before scoring starts
BELL = np.array([0.0, *map(NormalDist().inv_cdf, LEVELS)])


class Simulated(NamedTuple):
    feed: Feed
    ideal: Floats  # the forecasts of a filter that knows the law


def diffusion(seed: int, readings: int, *, reversion: float, noise: float) -> Simulated:
    """A Wiener or OU process of unit rate, read through noise at Poisson times."""
    random = np.random.default_rng(seed)
    gaps = random.exponential(size=readings)
    kept = np.exp(-reversion * gaps)
    added = (1 - kept**2) / (2 * reversion) if reversion else gaps
    values, ideal = np.empty(readings), np.empty((readings, len(BELL)))
    level = mean = doubt = 0.0
    for row, (push, error) in enumerate(random.normal(size=(readings, 2))):
        level = kept[row] * level + np.sqrt(added[row]) * push
        values[row] = level + noise * error
        mean, doubt = kept[row] * mean, kept[row] ** 2 * doubt + added[row]
        ideal[row] = mean + np.sqrt(doubt + noise**2) * BELL
        gain = doubt / (doubt + noise**2)
        mean, doubt = mean + gain * (values[row] - mean), (1 - gain) * doubt
    return Simulated(Feed(PACE * gaps.cumsum(), 100 + values), 100 + ideal)


def regimes(seed: int, readings: int, *, hazard: float, spread: float) -> Simulated:
    """A level that is now and then drawn afresh, read through unit noise at Poisson times."""
    random = np.random.default_rng(seed)
    gaps = random.exponential(size=readings)
    chances = -np.expm1(-hazard * gaps)
    regime = (random.random(readings) < chances).cumsum()
    values = random.normal(0, spread, readings + 1)[regime] + random.normal(size=readings)

    grid = np.linspace(-5 * spread, 5 * spread, 601)
    noise = np.exp(-0.5 * (grid - grid[:, None]) ** 2)
    belief = fresh = np.exp(-0.5 * (grid / spread) ** 2)
    ideal = np.empty((readings, len(BELL)))
    for row, value in enumerate(values):
        belief = (1 - chances[row]) * belief / belief.sum() + chances[row] * fresh / fresh.sum()
        density = noise @ belief
        below = (density.cumsum() - density / 2) / density.sum()
        ideal[row] = belief @ grid, *np.interp(LEVELS, below, grid)
        belief = belief * np.exp(-0.5 * (grid - value) ** 2)
    return Simulated(Feed(PACE * gaps.cumsum(), 100 + values), 100 + ideal)


LAWS: dict[str, tuple[str, Callable[[int, int], Simulated]]] = {
    "Wiener": ("accumulator", partial(diffusion, reversion=0.0, noise=0.0)),
    "Wiener, noise 1": ("accumulator", partial(diffusion, reversion=0.0, noise=1.0)),
    "OU, rate 0.1": ("event", partial(diffusion, reversion=0.1, noise=0.0)),
    "OU, rate 0.5": ("event", partial(diffusion, reversion=0.5, noise=0.0)),
    "OU, rate 0.2, noise 0.5": ("event", partial(diffusion, reversion=0.2, noise=0.5)),
    "regime, hazard 0.005": ("regime", partial(regimes, hazard=0.005, spread=5.0)),
    "regime, hazard 0.02": ("regime", partial(regimes, hazard=0.02, spread=5.0)),
}


def trial(law: str, feeds: int, readings: int) -> dict[str, float]:
    """The loss over the true model's, and the share of feeds whose class is named."""
    wanted, simulate = LAWS[law]
    runs, engine = [simulate(seed, readings) for seed in range(feeds)], engine_with()
    values = np.array([run.feed.values for run in runs])
    ours, ideal = (
        quantile_loss(np.array(made), values)[:, LEARNING:].sum(axis=1)
        for made in (forecast([run.feed for run in runs], engine), [run.ideal for run in runs])
    )
    explained = View(engine).explanations()
    named = np.mean([each == wanted for each in explained.feed_classes()])
    return {"loss": ours.sum() / ideal.sum(), "worst": max(ours / ideal), "named": float(named)}
