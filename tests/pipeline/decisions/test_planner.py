from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from stalewise.pipeline.decisions import planner
from stalewise.pipeline.decisions.planner import UNPRIMED, Actions, plan


def world(seed, count):
    """Three stocks, each fading at its own rate and primed by the one before."""
    random = np.random.default_rng(seed)
    kept, weights = random.uniform(0.4, 0.95, 3), random.random(3)
    stocks = random.permutation(np.arange(count) % 3)
    sizes = random.uniform(0.2, 1, count)

    def step_by_step(order):
        z = np.zeros(3)
        for action in order:
            z, stock = z * kept, stocks[action]
            z[stock] += sizes[action] * (z[stock - 1] / (z[stock - 1] + 0.5) if stock else 1)
        return weights @ (1 - np.exp(-z))

    effects = sizes[:, None] * kept[stocks, None] ** np.arange(count)
    primers = np.where(stocks == 0, UNPRIMED, stocks - 1)
    return Actions(
        effects, stocks, lambda z: (1 - np.exp(-z)) @ weights, primers, 0.5
    ), step_by_step


@pytest.mark.parametrize("count", [3, 4, 5, 6])
def test_a_small_set_gets_the_best_of_all_orders(count):
    for seed in range(4):
        actions, value = world(seed, count)
        found = plan(actions)
        best, naive = max(map(value, permutations(range(count)))), value(range(count))
        assert found.exact
        assert [found.value, value(found.order)] == pytest.approx([best, best])
        assert found.premium == pytest.approx(best / naive - 1)


def test_the_search_finds_what_trying_every_order_finds(monkeypatch):
    worlds = [world(seed, 7)[0] for seed in range(5)]
    best = [plan(actions).value for actions in worlds]
    monkeypatch.setattr(planner, "MOST_EXACT", 0)
    searched = [plan(actions) for actions in worlds]
    assert not any(found.exact for found in searched)
    assert [found.value for found in searched] == pytest.approx(best)


def test_a_large_set_comes_within_a_hundredth_of_the_best_assignment():
    random = np.random.default_rng(0)
    effects = random.lognormal(size=(60, 1)) * random.uniform(0.7, 1, (60, 1)) ** np.arange(60)
    found = plan(Actions(effects, np.arange(60), lambda z: z.sum(axis=1)))
    best = effects[linear_sum_assignment(effects, maximize=True)].sum()
    assert sorted(found.order) == list(range(60))
    assert found.naive_value < 0.99 * best <= found.value <= best + 1e-9


@pytest.mark.parametrize("count", [1, 5, 20])
def test_the_naive_order_stands_where_order_does_not_matter(count):
    effects = np.random.default_rng(0).random((count, 1)).repeat(count, axis=1)
    found = plan(Actions(effects, np.zeros(count, np.intp), lambda z: z[:, 0]))
    assert (found.order.tolist(), found.premium) == (list(range(count)), 0)


def test_too_many_actions_are_refused():
    with pytest.raises(ValueError, match="from 1 to 48 such actions, not 49"):
        plan(world(0, 49)[0])
