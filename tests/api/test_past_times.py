"""A question about an earlier time gets the answer of that time, or an error."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from stalewise.api import (
    FeedSettings,
    InputError,
    RoleInput,
    RoleSettings,
    Settings,
    Tracker,
    replay,
)
from stalewise.api.river import BeliefForecaster, BeliefRegressor

HOUR, START = 3600, 1_700_000_000
STEPS = np.arange(100)
FRAME = pd.DataFrame(
    {
        "time": START + HOUR * STEPS,
        "wallet": 500 - np.random.default_rng(0).uniform(1, 8, 100).cumsum(),
        "door": 1.0 * (STEPS % 10 < 3),
    }
)
SETTINGS = Settings(
    feeds={"wallet": FeedSettings(below=200)},
    roles={"home": RoleSettings(feeds={"door": RoleInput()})},
)
QUESTIONS = {
    "belief": lambda tracker, at: tracker.belief("wallet", at),
    "forecast": lambda tracker, at: tracker.forecast("wallet", at),
    "quantile": lambda tracker, at: tracker.quantile("wallet", 0.3, at),
    "below": lambda tracker, at: tracker.probability_below("wallet", 200, at),
    "above": lambda tracker, at: tracker.probability_above("door", 0.5, at),
    "describe": lambda tracker, at: tracker.describe("wallet", at),
    "beliefs": lambda tracker, at: tracker.beliefs(at).to_csv(),
    "alerts": lambda tracker, at: tracker.alerts(at).to_csv(),
    "roles": lambda tracker, at: tracker.roles(at),
    "advise": lambda tracker, at: tracker.advise(at).decisions.to_csv(),
    "plan": lambda tracker, at: tracker.plan_polls(at + HOUR, at).polls.to_csv(),
}


def live(frame):
    tracker = Tracker(SETTINGS)
    tracker.update_many(frame)
    return tracker


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
@pytest.mark.slow
def test_a_replay_answers_as_if_its_history_had_ended_then(ask):
    tracker = replay(FRAME, settings=SETTINGS).tracker
    for hours in (30.5, 30.5, 80, 12, 99.5):
        at = START + hours * HOUR
        assert ask(tracker, at) == ask(live(FRAME[FRAME.time <= at]), at)


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
def test_a_live_tracker_refuses_a_time_before_its_readings(ask):
    tracker = live(FRAME)
    with pytest.raises(InputError, match=r"is 9 h before .* was last heard.*replay"):
        ask(tracker, START + 90 * HOUR)


def test_advice_on_the_past_does_not_know_what_came_next():
    result = replay(FRAME, settings=SETTINGS)
    assert result.advise(START + 10 * HOUR).decisions.loc["wallet", "choice"] == "wait"
    assert result.advise().decisions.loc["wallet", "choice"] == "act"


def test_there_is_no_belief_before_a_feeds_first_reading():
    with pytest.raises(InputError, match='no belief about "wallet" yet'):
        replay(FRAME).tracker.belief("wallet", START - 1)


def test_a_replay_that_goes_on_live_answers_only_for_its_history():
    tracker, at = replay(FRAME, settings=SETTINGS).tracker, START + 50 * HOUR
    before = tracker.belief("wallet", at)
    tracker.update("wallet", 10, START + 110 * HOUR)
    tracker.update_many(pd.DataFrame({"time": [START + 120 * HOUR], "wallet": [5]}))
    for each in (tracker, copy.deepcopy(tracker), pickle.loads(pickle.dumps(tracker))):
        assert each.belief("wallet", at) == before
        with pytest.raises(InputError, match="keeps no readings"):
            each.belief("wallet", START + 115 * HOUR)


def test_an_alert_is_not_reported_for_a_time_before_it_was_raised():
    frame = FRAME.assign(wallet=FRAME.wallet.where(STEPS < 40))
    tracker, at = replay(frame).tracker, START + 39.5 * HOUR
    assert tracker.describe("wallet", START + 99 * HOUR)["alerts"][0]["alert"] == "stale"
    assert tracker.describe("wallet", at)["alerts"] == []
    tracker = live(FRAME[:40])
    assert tracker.watch(START + 99 * HOUR)
    with pytest.raises(InputError, match="before an alert was raised"):
        tracker.alerts(at)


def test_with_no_time_a_feed_whose_clock_is_ahead_is_still_answered():
    tracker = Tracker()
    tracker.update("a", 5, pd.Timestamp.now("UTC") + pd.Timedelta(seconds=60))
    assert tracker.belief("a").mean == tracker.beliefs().loc["a", "mean"] == 5


def test_a_forecaster_goes_on_with_the_feed_that_it_last_learned():
    model = BeliefForecaster()
    for step in range(200):
        model.learn_one(-2.0 * step, {"feed": "tank", "time": HOUR * step})
        model.learn_one(3.0 * step, {"feed": "gas", "time": HOUR * step})
    assert model.forecast(2) == pytest.approx([600, 603], abs=1)
    assert model.forecast(1, [{"time": HOUR * 201}]) == pytest.approx([603], abs=1)
    assert model.forecast(2, [{"feed": "tank"}] * 2) == pytest.approx([-400, -402], abs=1)
    with pytest.raises(InputError, match="was last heard"):
        model.forecast(1, [{"time": HOUR}])
    with pytest.raises(InputError, match="one for each of 3 steps"):
        model.forecast(3, [{"feed": "tank"}])


def test_a_late_row_does_not_stop_a_regressor():
    model = BeliefRegressor()
    for step in range(20):
        model.learn_one({"feed": "gas", "time": HOUR * step}, 3.0 * step)
    assert model.predict_one({"feed": "gas", "time": HOUR * 18.5}) == 57
