"""No finite readings, however strange, may break a belief or stop it from learning."""

import json

import numpy as np
import pytest

from stalewise.api import FeedSettings, Settings
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import EARLIEST_TIME, LARGEST_VALUE, LATEST_TIME, Outcome
from stalewise.pipeline.views.view import View
from tests.helpers.feeds import Feed
from tests.helpers.measures import quantile_loss
from tests.helpers.product import batch_of, forecast
from tests.helpers.simulated import BELL

FEEDS, CALM = 1200, 600
CENTURY = 3.15e9
SENTINELS = [3.4e38, -3.4e38, 1e100, -1e100, 1e-300, 5e-324, 0.0, 1.0, -9999.0, 2.0**32 - 1]
DECLARATIONS = {
    "*1": FeedSettings(counter=True),
    "*2": FeedSettings(reports="on_change"),
    "*3": FeedSettings(without=("glitches", "lattice")),
    "*04": FeedSettings(feed_class="regime"),
    "*14": FeedSettings(feed_class="event"),
    "*24": FeedSettings(feed_class="accumulator"),
}


def strange_values(random, n):
    size = 10.0 ** random.choice([0, random.uniform(-12, 12), random.uniform(-300, 100)])
    noise = random.normal(size=n)
    kinds = [
        size * noise,
        size * noise.cumsum(),
        size * np.rint(noise),
        size * np.arange(n),
        size * (np.arange(n) % 17),
        size * random.standard_cauchy(n) ** 3,
        size * (1 + 1e-15 * noise),
        size * random.uniform(0.2, 1.9) ** np.arange(n),
        np.full(n, size),
        np.sign(noise) * 10.0 ** random.uniform(-300, 100, n),
        np.where(random.random(n) < 0.05, random.choice(SENTINELS), size * noise),
        random.choice(SENTINELS, n),
        1.0 * (noise > 0),
    ]
    return kinds[random.integers(len(kinds))].clip(-LARGEST_VALUE, LARGEST_VALUE)


def strange_gaps(random, n):
    kinds = [
        np.full(n, 10.0 ** random.uniform(-6, 6)),
        np.zeros(n),
        10.0 ** random.uniform(-7, 7, n),
        np.full(n, 10.0 ** random.uniform(-300, -6)),
        np.where(random.random(n) < 0.9, 0.0, 86400.0),
        np.where(random.random(n) < 1 / n, CENTURY, 1e-6),
    ]
    return kinds[random.integers(len(kinds))]


def strange_feed(random):
    lengths = random.choice([1, 2, 3, 6, 30, 150], random.integers(1, 7))
    values = np.concatenate([strange_values(random, n) for n in lengths])
    gaps = np.concatenate([strange_gaps(random, n) for n in lengths])
    start = random.choice([0.0, 1.8e9, EARLIEST_TIME])
    return Feed(np.minimum(start + gaps.cumsum(), LATEST_TIME - CENTURY), values)


def shaken(seed=0):
    random = np.random.default_rng(seed)
    engine = Engine(Settings(feeds=DECLARATIONS))
    batch = batch_of([strange_feed(random) for _ in range(FEEDS)])
    return engine, batch, engine.ingest(batch, forecasts=True)


def unsound(forecasts):
    crossing = (np.diff(forecasts[..., 1:8]) < 0).any(axis=-1)
    return crossing | ~np.isfinite(forecasts[..., :8]).all(axis=-1)


def fields_not_finite(states, path=""):
    if not states.dtype.names:
        return [] if np.isfinite(states).all() else [path]
    may_be_unknown = {"changed_at", "rested_at", "declared_hold", "declared"}
    names = [name for name in states.dtype.names if name not in may_be_unknown]
    return [bad for name in names for bad in fields_not_finite(states[name], f"{path}.{name}")]


def assert_sound_state(engine):
    states = engine.fleet.states
    rest = [name for name in states.dtype.names if name not in ("model", "fusion")]  # unions
    assert fields_not_finite(states[rest]) == []
    assert fields_not_finite(states["model"]["levels"][states["unit"] > 0]) == []
    assert fields_not_finite(states["model"]["on_off"]["switch"][~states["numeric"]]) == []


def test_every_forecast_is_finite_and_in_order():
    _, batch, ingested = shaken()
    scored = (ingested.outcomes == Outcome.ACCEPTED) & (np.diff(batch.feeds, prepend=-1) == 0)
    assert scored.sum() > 50_000
    assert list(np.unique(batch.feeds[scored & unsound(ingested.forecasts)])) == []


@pytest.mark.parametrize("age", [0.0, 1e-6, 1.0, 1e5, 10 * CENTURY])
def test_every_belief_is_finite_and_in_order(age):
    beliefs = shaken()[0].beliefs(0.0, ages=np.full(FEEDS, age), threshold=0.5)
    assert list(np.flatnonzero(unsound(beliefs.looks))) == []
    assert (beliefs.below >= 0).all()
    assert (beliefs.above >= -1e-9).all()
    assert (beliefs.below + beliefs.above <= 1 + 1e-6).all()


def test_the_state_stays_finite():
    assert_sound_state(shaken()[0])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_description_is_plain_json():
    view = View(shaken()[0])
    json.dumps(view.overall().json(), allow_nan=False)
    for _, described in view.describe(LATEST_TIME):
        json.dumps(described, allow_nan=False)
        explanation, uncertainty = described["explanation"], described["scores"]["uncertainty"]
        assert not {"nan", "inf", "-inf"} & set(explanation["hypothesis"].replace(",", "").split())
        assert len(explanation["hypothesis"]) < 200
        assert abs(uncertainty["staleness_correlation"] or 0) <= 1 + 1e-6
        if explanation["class"]:
            assert sum(explanation["class_probabilities"].values()) == pytest.approx(1)


def loss_on_calm_readings(engine):
    """Over the last 200 readings of one random walk, as a multiple of the true model's."""
    walk = 500 + np.random.default_rng(1).normal(size=CALM).cumsum()
    feeds = [Feed(last + 60.0 * np.arange(1, CALM + 1), walk) for last in View(engine).last_times]
    ours = quantile_loss(np.array(forecast(feeds, engine)), walk)[:, -200:]
    return ours.mean(axis=1) / quantile_loss(walk[:-1, None] + BELL, walk[1:])[-200:].mean()


def test_a_feed_that_calms_down_is_learned_again():
    losses = loss_on_calm_readings(shaken()[0])
    assert np.median(losses) < 1.1
    assert losses.max() < 2


@pytest.mark.parametrize("start", [[20.0, 20.5, 20.1], [0.0, 1.0, 0.0], [7.0]])
def test_a_feed_still_learns_after_millions_of_repeats(start):
    engine, values = Engine(), np.r_[start, np.full(2_000_000, start[-1])]
    engine.ingest(batch_of([Feed(np.arange(len(values)) * 60.0, values)]))
    assert_sound_state(engine)
    assert loss_on_calm_readings(engine) < 1.15


@pytest.mark.parametrize("sentinel", [3.4e38, -9999.0, 65535.0])
@pytest.mark.parametrize("rows", [[0], [1], [200], [200, 201], [200, 201, 202, 203]])
def test_sentinels_are_soon_over(sentinel, rows):
    walk = 20 + 0.1 * np.random.default_rng(2).normal(size=400).cumsum()
    times, later = 60.0 * np.arange(400), slice(rows[-1] + 10, rows[-1] + 110)
    spoiled = np.where(np.isin(np.arange(400), rows), sentinel, walk)
    clean, hit = forecast([Feed(times, walk), Feed(times, spoiled)])
    assert quantile_loss(hit, walk)[later].sum() < 1.3 * quantile_loss(clean, walk)[later].sum()
    assert abs(hit[later, 0] - walk[later]).max() < 1
