import numpy as np
import pandas as pd
import pytest

from stalewise.api import FeedSettings, InputError, Settings, Tracker, replay

END = 199 * 60.0
WALK = np.random.default_rng(0).normal(size=200).cumsum()


def played(feeds, **declared):
    frame = pd.DataFrame({"time": np.arange(200) * 60.0, **feeds})
    settings = Settings(feeds={name: FeedSettings(**its) for name, its in declared.items()})
    return replay(frame, time="time", settings=settings)


def test_the_rank_ignores_units_and_weighs_age_and_cost():
    stale = np.where(np.arange(200) < 150, WALK, np.nan)
    feeds = {
        "a": WALK,
        "scaled": 1e6 * WALK + 5,
        "dear": WALK,
        "stale": stale,
        "flat": WALK * 0 + 3,
    }
    ranked = played(feeds, dear={"poll_cost": 4}).advise(END + 600).ranked
    assert (ranked.index[0], *ranked.index[-2:]) == ("stale", "dear", "flat")
    assert ranked.score["scaled"] == pytest.approx(ranked.score["a"], rel=1e-3)
    assert ranked.score["dear"] == pytest.approx(ranked.score["a"] / 4)
    assert ranked.score.to_list() == pytest.approx(ranked.value * ranked.confidence / ranked.cost)
    # The mean distance that a Gaussian walk covers in ten steps.
    assert ranked.loss["a"] == pytest.approx(0.8 * 10**0.5 / WALK[-65:].std(), rel=0.3)


def test_a_reading_of_noise_is_worth_less_than_its_error():
    noise = np.random.default_rng(1).normal(size=200)
    ranked = played({"walk": WALK, "noise": noise}).advise(END + 60).ranked
    worth = ranked.value / ranked.loss
    assert worth["noise"] < 0.6 * worth["walk"]


def test_each_choice_is_the_least_expected_cost():
    close = {"below": WALK[-1], "miss_cost": 30, "false_alarm_cost": 10, "pollable": True}
    declared = {
        "close": close,
        "dear": close | {"poll_cost": 20},
        "mute": close | {"pollable": None},
        "far": close | {"below": WALK[-1] - 100, "above": WALK[-1] + 100},
        "past": close | {"below": None, "above": WALK[-1] - 100},
    }
    result = played(dict.fromkeys(declared, WALK), **declared)
    advice = result.advise(END + 600)
    choices = {"close": "consult", "dear": "act", "mute": "act", "far": "wait", "past": "act"}
    assert advice.decisions.choice.to_dict() == choices
    chance = result.tracker.probability_below("close", WALK[-1], END + 600)
    costs = advice.decisions.loc["close", ["act_cost", "wait_cost", "consult_cost"]]
    assert costs.to_list() == pytest.approx([10 * (1 - chance), 30 * chance, 1])
    assert advice.ranked.loss["close"] == pytest.approx(10 * (1 - chance))
    assert (advice.ranked.index[0], advice.ranked.value["far"]) == ("close", 0)
    assert advice.unpollable.score.to_dict() == {"mute": 0}
    assert result.advise(END + 600, top=1).decisions.index.to_list() == ["past"]


def test_polls_before_a_deadline_leave_out_what_cannot_be_polled():
    tracker = played({"a": WALK, "b": WALK[::-1], "c": WALK}, c={"pollable": False}).tracker
    plan = tracker.plan_polls(END + 3600, END, spacing="5min")
    assert sorted(plan.polls.index) == ["a", "b"]
    assert plan.polls.time.to_list() == [END + 3000, END + 3300]
    assert plan.error <= plan.naive_error
    with pytest.raises(InputError, match="the deadline is 2 h past"):
        tracker.plan_polls(END - 7200, END)


def test_a_feed_that_was_heard_once_is_worth_more_than_one_that_has_long_been_flat():
    once = np.where(np.arange(200) == 199, 3.0, np.nan)
    ranked = played({"flat": WALK * 0 + 3, "once": once}).advise(END + 600).ranked
    assert ranked.score["once"] > ranked.score["flat"] > 0


def test_empty_and_newborn_fleets_and_a_bad_top():
    tracker = Tracker()
    assert tracker.advise().ranked.empty
    tracker.update("new", 3.0, 0)
    tracker.update("door", "ON", 0)
    assert tracker.advise(60).ranked.score.notna().all()
    with pytest.raises(InputError, match="top"):
        tracker.advise(top=0)


def test_the_shortlist_of_a_large_fleet_has_the_same_leaders():
    random, feeds = np.random.default_rng(0), 12_000
    times = random.uniform(0, 3000, (feeds, 1)) + np.arange(6) * 60
    names, values = np.repeat(np.arange(feeds), 6).astype(str), random.normal(size=(feeds, 6))
    frame = pd.DataFrame({"time": times.ravel(), "feed": names, "value": values.cumsum(1).ravel()})
    result = replay(frame)
    pd.testing.assert_frame_equal(result.advise(top=20).ranked, result.advise().ranked[:20])
