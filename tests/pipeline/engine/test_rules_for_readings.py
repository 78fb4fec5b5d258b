"""Faults that real feeds have, and the right result for each."""

import math

import numpy as np
import pytest

from stalewise.api import FeedSettings, Settings, Tracker
from stalewise.pipeline.fleet.row import Feed


def tracking(values, **declared):
    tracker = Tracker(Settings(feeds={"*": FeedSettings(**declared)}))
    for minute, value in enumerate(values):
        tracker.update("f", value, 60 * minute)
    return tracker


def outcomes(*readings):
    tracker = Tracker()
    return [tracker.update("f", value, time).outcome for time, value in readings], tracker


def surprise(tracker):
    return tracker.describe("f")["explanation"]["surprise_bits"]


def test_unusable_values_are_counted_and_leave_no_trace():
    spoiled = tracking([19.5, "unavailable", "unknown", "", math.nan, math.inf, 19.6])
    _, clean = outcomes((0, 19.5), (360, 19.6))
    assert spoiled.counts == {"accepted": 2, "missing": 4, "out_of_range": 1}
    assert spoiled.describe("f", 500) | {"dropped": {}} == clean.describe("f", 500)


def test_age_runs_from_the_last_real_reading():
    assert tracking([4.0] + [math.nan] * 60).describe("f", 3600)["belief"]["age"] == 3600


def test_the_same_time_and_value_again_is_a_duplicate():
    assert outcomes((10, 5), (10, 5), (11, 5))[0] == ["accepted", "duplicate", "accepted"]


def test_two_values_at_one_time_both_count_in_order():
    results, tracker = outcomes((10, 5), (10, 6), (10, 5))
    assert results == ["accepted"] * 3
    assert tracker.describe("f")["last_value"] == 5
    assert np.isfinite(tracker.belief("f", 20)).all()


def test_a_reading_older_than_its_feeds_last_is_late():
    results, tracker = outcomes((10, 1), (30, 3), (20, 2))
    assert results[-1] == "late"
    assert tracker.last_time("f") == 30


def test_after_a_long_run_a_repeat_is_no_surprise_and_a_move_is():
    tracker = tracking([20.0] * 51)
    assert surprise(tracker) == 0
    tracker.update("f", 20.1, 3600)
    assert surprise(tracker) > 6
    assert np.isfinite(tracker.scores()[["mae_ratio", "rmse_ratio", "pinball_ratio"]]).all(
        axis=None
    )


@pytest.mark.parametrize("before", [10, 50, 300])
def test_a_lone_glitch_is_flagged_and_is_over_in_ten_readings(before):
    values = 21 + 0.1 * np.random.default_rng(0).normal(size=before + 11)
    normal = tracking(values).belief("f", 60 * len(values))
    values[before] = 212
    flagged = tracking(values[: before + 1])
    assert surprise(flagged) > 9
    assert "may be a glitch" in flagged.describe("f")["explanation"]["hypothesis"]
    assert tracking(values).belief("f", 60 * len(values)) == pytest.approx(normal, abs=0.08)


@pytest.mark.parametrize(
    ("values", "counted"),
    [
        ([800, 0, 1, 2], {"resets": 1, "increase": 2}),
        ([800, 0, 801], {"resets": 0, "increase": 1}),
        ([800, 799, 801], {"resets": 0, "increase": 1}),
    ],
)
def test_a_counter_tells_a_reset_from_a_glitch(values, counted):
    assert tracking(values, counter=True).describe("f")["counter"] == counted


def test_a_declared_switch_refuses_other_values():
    assert tracking([0, 1, 2], on_off=True).counts == {"accepted": 2, "out_of_range": 1}


def test_any_other_value_undoes_the_inference_of_a_switch():
    tracker = tracking([0, 1] * 20 + list(range(2, 60)))
    assert tracker.forecast("f", 60 * 98).q50 == 60


def test_endless_new_names_are_refused_once_pinned_feeds_fill_the_budget():
    tracker = Tracker(Settings(max_feeds=3, feeds={"*": FeedSettings(pinned=True)}))
    for name in range(50):
        tracker.update(str(name), 1.5, 0)
    assert tracker.update("0", 2.5, 1).outcome == "accepted"
    assert len(tracker.feeds) == 3
    assert tracker.counts == {"accepted": 4, "feed_limit": 47}


def test_a_feed_takes_six_kibibytes_at_most():
    assert Feed.dtype.itemsize <= 6144


def test_a_short_sawtooth_is_learned_and_not_taken_for_counter_resets():
    tracker = Tracker()
    for step in range(500):
        tracker.update("f", step % 7, 60 * step)
    assert tracker.overall().pinball_ratio < 0.1
