"""Simulated and published streams, where the right answer is known."""

import numpy as np
import pytest

from tests.helpers.feeds import Feed
from tests.helpers.measures import covered
from tests.helpers.product import engine_with, forecast
from tests.helpers.simulated import LAWS, PACE, diffusion, trial


@pytest.mark.parametrize("law", LAWS)
def test_the_class_is_named_and_the_loss_is_within_a_twentieth_of_the_true_models(law):
    measured = trial(law, feeds=5, readings=1200)
    assert measured["named"] == 1
    assert 1 < measured["loss"] < 1.05


@pytest.mark.parametrize("reversion", [0.0, 0.2])
@pytest.mark.parametrize("gaps", [1, 30, 300])
def test_the_interval_keeps_its_promise_far_into_a_silence(reversion, gaps):
    feeds = [diffusion(seed, 400 + gaps, reversion=reversion, noise=0).feed for seed in range(100)]
    made = forecast([feed.rows(np.r_[:400, -1]) for feed in feeds])
    hits = covered(np.array(made)[:, -1], np.array([feed.values[-1] for feed in feeds]))
    assert 0.82 <= hits.mean() <= 0.99


@pytest.mark.parametrize("jitter", [0.03, 0.3, 1.0])
@pytest.mark.parametrize("gaps", [2, 5, 50])
def test_a_steady_rise_is_carried_through_a_silence(jitter, gaps):
    rises = 1 + jitter * np.random.default_rng(0).normal(size=(100, 300 + gaps))
    times, values = PACE * np.arange(300 + gaps), rises.cumsum(axis=1)
    made = np.array(forecast([Feed(times, each).rows(np.r_[:300, -1]) for each in values]))
    assert covered(made[:, -1], values[:, -1]).mean() > 0.75


def test_a_meter_that_is_at_rest_may_have_run_on_in_a_long_silence():
    random, engine = np.random.default_rng(0), engine_with()
    use = random.exponential(size=1200) * (np.arange(1200) // 20 % 2 == 0)
    times = PACE * np.arange(1200)
    forecast([Feed(times[:990], use.cumsum()[:990])], engine)
    assert covered(engine.beliefs(times[-1]).looks[0, 0, :8], use.sum())
