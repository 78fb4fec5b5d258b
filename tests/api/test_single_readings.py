"""One reading at a time gives what a whole batch gives."""

import copy

import numpy as np
import pytest

from stalewise.api import FeedSettings, RetentionSettings, Settings, Tracker
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch, Outcome


def test_forecasts_outcomes_alerts_and_state_equal_those_of_one_batch():
    random = np.random.default_rng(0)
    feeds, times = random.integers(0, 3, 900), np.cumsum(random.choice([0, 60, 60, -5], 900))
    times[600:] += 10**6
    values = np.where(feeds, random.integers(0, 3, 900), random.normal(size=900))
    values[random.integers(0, 900, 20)] = [np.nan, 1e200] * 10
    settings = Settings(feeds={"b": FeedSettings(on_off=True), "a": FeedSettings(above=1.0)})
    engine, tracker = Engine(settings), Tracker(settings)
    whole = engine.ingest(Batch.of("abc", feeds, times, values), forecasts=True)
    updates = [tracker.update("abc"[f], v, t) for f, v, t in zip(feeds, values, times, strict=True)]
    assert [each.outcome for each in updates] == [Outcome(o).label for o in whole.outcomes]
    assert len(set(whole.outcomes)) == 5
    forecasts = [each.forecast or [np.nan] * 8 for each in updates]
    np.testing.assert_array_equal(forecasts, whole.forecasts)
    raised = sorted(alert._replace(cause="") for each in updates for alert in each.alerts)
    assert [each._replace(cause_message="") for each in raised] == whole.alerts != []
    assert tracker.describe("b")["dropped"] == engine.counts.drops["b"]
    at = times.max() + 500
    for ask, arrives in ((tracker.belief, False), (tracker.forecast, True)):
        looks = engine.beliefs(at, whole.slots, reading_arrives=arrives).looks[:, 0, :8]
        np.testing.assert_array_equal([ask(name, at) for name in "abc"], looks)


def test_a_copy_goes_on_by_itself():
    tracker = Tracker()
    for step in range(30):
        tracker.update("a", step**0.5, step)
    assert tracker.last_time("a") == 29
    other = copy.deepcopy(tracker)
    ahead = [other.update("a", step**0.5, step) for step in (30, 31)]
    assert (tracker.last_time("a"), other.last_time("a")) == (29, 31)
    assert [tracker.update("a", step**0.5, step) for step in (30, 31)] == ahead


def test_single_readings_establish_a_feed_against_a_flood():
    tracker = Tracker(Settings(max_feeds=2, retention=RetentionSettings(policy="lru")))
    for time, name in enumerate("xyaaa" + "bcdefg"):
        tracker.update(name, time + 0.5, time)
    assert sorted(tracker.feeds) == ["a", "g"]
    assert tracker.evictions["newcomer"] == 7
    with pytest.raises(KeyError, match="evicted"):
        tracker.belief("x")
