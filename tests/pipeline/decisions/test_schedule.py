import msgspec
import numpy as np
import pytest

from stalewise.pipeline.decisions.advice import Advisor
from stalewise.pipeline.decisions.holdout import difference_in_differences
from stalewise.pipeline.decisions.schedule import Answer, Budget, Saved, Schedule
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import FeedSettings, Settings

EVERY = 60.0


class Fleet:
    """Targets whose values are known, by round and then by target. NaN is no answer."""

    def __init__(self, values, settings=None, **budget):
        self.values, self.polls = values, np.zeros(values.shape, bool)
        self.names = [f"{target:02d}" for target in range(values.shape[1])]
        self.engine, self.budget = Engine(settings, threads=1), Budget(every=EVERY, **budget)
        self.schedule = Schedule(Advisor(self.engine), "test", self.names, self.budget, seed=0)

    def run(self, first=0, end=None):
        for place in range(first, end or len(self.values)):
            now = place * EVERY
            chosen = list(map(int, self.schedule.choose(now)))
            self.polls[place, chosen] = True
            heard = [target for target in chosen if np.isfinite(self.values[place, target])]
            names, values = [self.names[target] for target in heard], self.values[place, heard]
            self.schedule.hear(now, map(Answer, names, names, values))
            self.engine.ingest(Batch.of(names, range(len(names)), [now] * len(names), values))
        return self

    def longest_waits(self):
        ends = [[-1, *np.flatnonzero(its), len(its)] for its in self.polls.T]
        return np.array([np.diff(its).max() * EVERY for its in ends])


def walks(rounds, targets):
    return np.random.default_rng(0).normal(size=(rounds, targets)).cumsum(axis=0)


@pytest.mark.parametrize(
    ("hourly", "wait", "carry_over"), [(150, 600, 0), (150, 480, 1800), (47, 1800, 0)]
)
def test_the_budget_and_the_longest_wait_both_hold(hourly, wait, carry_over):
    values = walks(350, 20) * (np.arange(20) < 3)
    fleet = Fleet(values, polls_per_hour=hourly, longest_wait=wait, carry_over=carry_over).run()
    assert fleet.longest_waits().max() <= wait
    in_an_hour = np.convolve(fleet.polls.sum(axis=1), np.ones(60), "valid")
    assert in_an_hour.max() <= hourly * (1 + carry_over / 3600) + 1
    assert fleet.polls.sum() >= 0.95 * hourly * 350 / 60


def test_polls_go_to_a_close_decision_and_not_to_a_far_one_or_a_dead_target():
    values = np.random.default_rng(0).normal(size=(300, 6)) + np.array([0, 0, 50, 50, 50, 0])
    values[100:, 5] = np.nan
    settings = Settings(feeds={"*": FeedSettings(above=0.0)})
    polls = Fleet(values, settings, polls_per_hour=60).run().polls[120:].sum(axis=0)
    assert polls[:2].min() > 5 * polls[2:].max() > 0


def test_a_feed_that_stirs_draws_polls_to_its_siblings_as_far_as_they_matter():
    values = np.zeros((330, 6))
    values[250:, 0] = walks(80, 1)[:, 0]
    settings = Settings(
        feeds={"04": FeedSettings(poll_cost=1e3), "05": FeedSettings(error_cost=1e-3)}
    )
    fleet = Fleet(values, settings, polls_per_hour=60, longest_wait=40 * EVERY).run()
    polls = fleet.polls[270:].sum(axis=0)
    assert polls[1:4].min() > polls[0] / 4
    assert polls[0] > polls[1:4].max() and polls[4:].max() <= 2


@pytest.mark.parametrize("rest", [0, 1])
@pytest.mark.parametrize("declared", [{"above": 0.5}, {}], ids=["decision", "plain"])
def test_a_detector_that_flips_for_the_first_time_is_soon_polled_again(rest, declared):
    values = np.full((300, 8), float(rest))
    values[200:, 3] = 1 - rest
    fleet = Fleet(values, Settings(feeds={"*": FeedSettings(**declared)}), polls_per_hour=60).run()
    caught, again, *_ = np.flatnonzero(fleet.polls[200:, 3])
    assert again - caught <= 3  # round robin takes 8


def test_carry_over_saves_the_polls_of_quiet_hours():
    busy = np.arange(720) // 60 % 2 == 1
    values = (np.random.default_rng(0).normal(size=(720, 8)) * busy[:, None]).cumsum(axis=0)
    polls = Fleet(values, polls_per_hour=120, carry_over=7200).run().polls.sum(axis=1)[240:]
    assert polls[busy[240:]].sum() > 1.2 * polls[~busy[240:]].sum()


def test_the_shadow_price_and_the_smallest_budget_follow_the_square_root_law():
    """A random walk's error goes as 1 / sqrt(budget), and is 0.8 sqrt(age) in its own steps."""
    fleet = Fleet(walks(500, 30), polls_per_hour=360, target_error=0.15).run()
    spending = fleet.schedule.spending()
    spreads = [
        its[polls][-65:].std() for its, polls in zip(fleet.values.T, fleet.polls.T, strict=True)
    ]
    error = spending.expected_error
    assert error == pytest.approx(np.mean(0.8 * 5**0.5 * 2 / 3 / np.array(spreads)), rel=0.25)
    assert spending.shadow_price == pytest.approx(error / 2 / 360, rel=0.35)
    assert spending.smallest_budget == pytest.approx(360 * (error / 0.15) ** 2, rel=0.35)


def test_a_feed_that_is_evicted_is_learned_again():
    fleet = Fleet(walks(200, 6), polls_per_hour=120).run(end=100)
    fleet.engine.fleet.remove(["00", "03"])
    assert fleet.run(100).polls[100:].sum(axis=0).min() > 15


def test_a_restart_keeps_the_trial_and_gives_no_extra_polls():
    budget = {"polls_per_hour": 600, "holdout": 0.25, "baseline": 6000, "carry_over": 600}
    fleet = Fleet(walks(200, 20), **budget).run()
    stored = msgspec.json.encode(fleet.schedule.saved())
    again = Schedule(Advisor(fleet.engine), "test", fleet.names[::-1], fleet.budget)
    again.restore(msgspec.json.decode(stored, type=Saved))
    assert again.spending().holdout.result
    assert again.spending() == fleet.schedule.spending()
    assert len(again.choose(199 * EVERY)) <= 2


def test_probes_find_each_arms_true_error_and_the_arms_get_even_shares():
    budget = {"polls_per_hour": 2400, "holdout": 0.5, "baseline": 100 * EVERY}
    fleet = Fleet(np.sin(walks(250, 160) / (1 + np.arange(160) % 4 * 3)), **budget).run(end=100)
    errors = []
    for place in range(100, 250):
        beliefs = fleet.engine.beliefs(place * EVERY, fleet.engine.fleet.find(fleet.names))
        errors.append(abs(beliefs.quantiles[:, 0, 3] - fleet.values[place]))
        fleet.run(place, place + 1)
    holdout, spreads = fleet.schedule.spending().holdout, fleet.schedule.saved().probes.spreads
    errors = np.mean(errors, axis=0) / [spreads.get(name, np.nan) for name in fleet.names]
    held, polls = np.isin(fleet.names, holdout.targets), fleet.polls[100:].sum(axis=0)
    assert holdout.result.holdout.after == pytest.approx(np.nanmean(errors[held]), rel=0.12)
    assert holdout.result.advised.after == pytest.approx(np.nanmean(errors[~held]), rel=0.12)
    assert polls[held].sum() == pytest.approx(polls[~held].sum(), rel=0.03)
    assert polls[held].std() < 0.7 * polls[~held].std()


@pytest.mark.parametrize(
    ("targets", "share", "gain"), [(20, 0.2, 0), (40, 0.25, 0.1), (200, 0.1, 0)]
)
def test_the_interval_covers_the_truth_as_often_as_it_claims(targets, share, gain):
    random, held, covered = np.random.default_rng(0), np.arange(targets) < share * targets, []
    for _ in range(600):
        level = random.lognormal(-1, 0.7, targets)
        before, after = random.gamma(10, level / 10), random.gamma(20, 1.3 * level / 20)
        result = difference_in_differences(before, after + gain * held, held)
        covered.append(result.low <= gain <= result.high)
    assert 0.93 <= np.mean(covered) <= 0.995
