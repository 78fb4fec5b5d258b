import numpy as np
import pytest

from stalewise.scoring.rates import PAPER_RATES
from stalewise.scoring.sweep import FALSE_POSITIVES, sweep


def swept(series, bounds=None):
    starts = np.cumsum([0, *(len(times) for times, _ in series)])
    times, values = (np.concatenate(part, dtype=float) for part in zip(*series, strict=True))
    return sweep(starts, times, values, bounds)


def by_definition(series, rates):
    last, value, gap = [], [], []
    for times, values in series:
        if abs(values).max() > 1:
            values = 2 * (values - values.min()) / np.ptp(values) - 1
        last, value, gap = [*last, *values[:-1]], [*value, *values[1:]], [*gap, *np.diff(times)]
    last, value, gap = map(np.array, (last, value, gap))
    forecasts = [last * np.exp(-rate * gap) for rate in rates]
    return (
        [np.sqrt(np.mean((forecast - value) ** 2)) for forecast in forecasts],
        [np.corrcoef(1 - abs(forecast), abs(value - last))[0, 1] for forecast in forecasts],
    )


def bursty_gaps(random, size):
    return 300 * random.lognormal(0, 1.5, size)


def spells(random, size):
    return np.repeat(random.lognormal(0, 1, size), 10)[:size]


def diffusion(random, size):
    gaps = bursty_gaps(random, size)
    return gaps.cumsum(), 100 + (np.sqrt(gaps) * random.normal(size=size)).cumsum()


# Walks that step once a reading: no pull to the middle, and a gap says nothing of the next step.
NOTHING_TO_FIND = {
    "gaussian": lambda random, size: (bursty_gaps(random, size), random.normal(size=size)),
    "heavy tails": lambda random, size: (bursty_gaps(random, size), random.standard_t(2, size)),
    "skewed": lambda random, size: (bursty_gaps(random, size), random.exponential(size=size) - 1),
    "spells": lambda random, size: (
        bursty_gaps(random, size) * spells(random, size),
        random.normal(size=size) * spells(random, size),
    ),
}


def empty_walks(kind, size, count):
    random = np.random.default_rng(size)
    walks = (NOTHING_TO_FIND[kind](random, size) for _ in range(count))
    return [(gaps.cumsum(), 100 + steps.cumsum()) for gaps, steps in walks]


def test_scores_follow_the_definition_for_each_feed_and_pooled():
    random = np.random.default_rng(0)
    series = [diffusion(random, size) for size in (50, 40_000, 2, 300)]
    series.append((bursty_gaps(random, 80).cumsum(), random.uniform(-0.3, 0.9, 80)))
    feeds, pooled = swept([(np.zeros(1), np.ones(1)), *series])
    for result, row, part in [
        (pooled, 0, series),
        *((feeds, i + 1, [series[i]]) for i in (0, 1, 3, 4)),
    ]:
        rmse, correlation = by_definition(part, result.rates.per_second)
        np.testing.assert_allclose(result.value.scores[row], rmse, atol=1e-9)
        np.testing.assert_allclose(result.uncertainty.scores[row], correlation, atol=1e-7)
    assert feeds.pairs.tolist() == [0, 49, 39_999, 1, 299, 79]


def test_a_declared_range_is_what_stands_for_minus_one_and_one():
    _, pooled = swept([([0, 1000], [75, 100])], bounds=(0, 100))
    np.testing.assert_allclose(pooled.value.scores[0], 1 - 0.5 * np.exp(-1000 * PAPER_RATES))


@pytest.mark.parametrize("jitter", [0, 0.001, 0.03])
@pytest.mark.parametrize("cadence", [1, 60, 86400])
def test_a_constant_cadence_cannot_identify_the_uncertainty_rate(cadence, jitter):
    random = np.random.default_rng(1)
    times = 1.79e9 + cadence * (np.arange(500) + jitter * random.normal(size=500))
    for result in swept([(times, random.normal(size=500).cumsum())]):
        assert np.isnan(result.uncertainty.best_rate[0])
        assert not result.uncertainty.helps[0]
        assert result.value.best_rate[0] in result.rates.per_second


def test_feeds_with_nothing_to_compare_have_no_best_rate():
    feeds, pooled = swept([([0], [5]), ([0, 10, 500, 501], [7, 7, 7, 7]), ([3, 3], [1, 2])])
    for result in (feeds, pooled):
        assert np.isnan([result.value.best_rate, result.uncertainty.best_rate]).all()


@pytest.mark.parametrize("size", [30, 300])
@pytest.mark.parametrize("kind", NOTHING_TO_FIND)
def test_hindsight_wins_often_but_the_verdict_seldom_believes_it(kind, size):
    feeds, pooled = swept(empty_walks(kind, size, 1000))
    assert (feeds.uncertainty.best_rate > 0).mean() > 0.5
    assert feeds.value.helps.mean() < FALSE_POSITIVES
    assert feeds.uncertainty.helps.mean() < FALSE_POSITIVES
    assert not pooled.value.helps[0]
    assert not pooled.uncertainty.helps[0]


def test_decay_helps_the_uncertainty_of_a_diffusion_and_not_its_value():
    random = np.random.default_rng(2)
    feeds, pooled = swept([diffusion(random, 1000) for _ in range(100)])
    assert feeds.uncertainty.helps.mean() > 0.8
    assert (pooled.uncertainty.helps[0], pooled.value.helps[0]) == (True, False)


def reverting(rate):
    """Its gaps are about as long as it takes to revert."""
    random = np.random.default_rng(3)
    gaps, values = bursty_gaps(random, 2000) * 1e-3 / rate, [0.0]
    for kept in np.exp(-rate * gaps[1:]):
        values.append(kept * values[-1] + np.sqrt(1 - kept**2) * random.normal())
    return gaps.cumsum(), 50 + np.array(values)


@pytest.mark.parametrize("rate", [10, 1, 1e-3, 1e-5, 1e-6, 1e-8])
def test_the_rate_of_a_reverting_feed_is_found_at_any_pace(rate):
    for result in swept([reverting(rate)]):
        assert (result.value.helps[0], result.value.best_rate[0]) == (True, rate)


def test_a_feeds_rates_and_verdict_do_not_depend_on_its_neighbours():
    series = [reverting(rate) for rate in (1, 1e-3, 1e-7)]
    together, _ = swept(series)
    for row, own in enumerate(series):
        alone, _ = swept([own])
        listed = together.rates.per_second[together.rates.listed[row]]
        assert listed.tolist() == alone.rates.per_second.tolist()
        assert together.needed_evidence[row] == alone.needed_evidence[0]
        assert together.uncertainty.best_rate[row] == alone.uncertainty.best_rate[0]


def test_a_rate_that_leaves_nothing_after_the_shortest_gap_is_never_best():
    random = np.random.default_rng(4)
    times = 86400.0 * random.integers(0, 6, 500).cumsum()
    for result in swept([(times, random.normal(size=500))]):
        assert result.value.best_rate[0] == 3e-5
        assert not result.uncertainty.best_rate[0] > 3e-5
