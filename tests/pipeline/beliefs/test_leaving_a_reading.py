"""A belief starts at the feed's last reading, and leaves it without a jump."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stalewise.api import FeedSettings, Settings, Tracker

HOUR, DAY = 3600.0, 86400.0


def heard(times, values, **declared):
    tracker = Tracker(Settings(feeds={"*": FeedSettings(**declared)}))
    alerts = [
        alert
        for time, value in zip(times, values, strict=True)
        for alert in tracker.update("f", value, time).alerts
    ]
    return tracker, [each.time for each in alerts if each.alert.label == "threshold"]


def values_of(kind, count, random):
    steps, noise = np.arange(count), random.normal(size=count)
    return {
        "ramp": 500 - 2.5 * steps,
        "noisy ramp": 3.0 * steps + noise,
        "walk": noise.cumsum(),
        "noise": 20 + noise,
        "cycle": np.array([1.0, 5.0, 9.0])[steps % 3],
        "wave": np.sin(steps / 2),
        "analogues": random.choice([3.1, 17.0, 18.3], count),
        "lattice": np.rint(20 + 2 * noise) / 2,
        "resting": 5 + (noise * (random.random(count) < 0.2)).cumsum(),
        "glitches": np.where((steps % 70 == 69) | (steps == count - 1), 212, 21 + 0.1 * noise),
        "counter": (2.0 + abs(noise)).cumsum() % 60,
        "daily counter": 3.0 * (steps % 24),
        "alternating": steps % 2 == 0,
        "coin": noise > 1,
        "switch": (noise > 1).cumsum() % 2 == 0,
    }[kind].tolist()


def times_of(spacing, count, random):
    gaps = {
        "even": np.ones(count),
        "random": random.exponential(1, count),
        "bursts": random.choice([0, 1e-4, 2], count),
    }[spacing]
    return HOUR * (gaps.cumsum() - gaps[0])


KINDS = [
    *("ramp", "noisy ramp", "walk", "noise", "cycle", "wave", "analogues", "lattice", "resting"),
    *("glitches", "counter", "daily counter", "alternating", "coin", "switch"),
]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25, deadline=None)
@given(
    count=st.integers(1, 6) | st.integers(7, 200),
    spacing=st.sampled_from(["even", "random", "bursts"]),
    reports=st.sampled_from([None, "sample", "on_change"]),
    seed=st.integers(0, 1000),
)
def test_every_belief_starts_at_its_last_reading(kind, count, spacing, reports, seed):
    random = np.random.default_rng(seed)
    times, values = times_of(spacing, count, random), values_of(kind, count, random)
    tracker, _ = heard(times, values, reports=reports)
    assert tracker.belief("f", times[-1]) == pytest.approx([float(values[-1])] * 8, abs=1e-12)
    pace = np.ptp(times) / max(count - 1, 1) or HOUR
    soon = np.array(tracker.belief("f", times[-1] + 1e-7 * pace))
    assert abs(soon - values[-1]).max() <= 0.01 * (np.ptp(np.array(values, float)) or 1)


# The chance of a leap is held on sixteen quantiles, so there the mean moves in steps.
@pytest.mark.parametrize("spacing", ["even", "random"])
@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"glitches", "counter", "daily counter"}))
def test_the_mean_makes_no_jump_on_its_way_to_the_next_reading(kind, spacing):
    random = np.random.default_rng(1)
    times, values = times_of(spacing, 150, random), values_of(kind, 150, random)
    tracker, _ = heard(times, values)
    means = [tracker.belief("f", times[-1] + age).mean for age in np.linspace(0, HOUR, 400)]
    largest_move = abs(np.diff(np.array(values, float))).max()
    assert abs(np.diff(means)).max() < 0.1 * largest_move


@pytest.mark.parametrize("step", [-2.5, 2.5, -1 / 3, 1000])
def test_a_ramp_is_followed_from_one_reading_to_the_next(step):
    values = 500 + step * np.arange(40)
    tracker, _ = heard(HOUR * np.arange(40), values)
    for share in (1 / 60, 0.25, 0.5, 0.9, 1):
        moves = (np.array(tracker.belief("f", HOUR * (39 + share))) - values[-1]) / step
        assert moves[0] == pytest.approx(share, rel=0.1)
        assert moves.min() > -1e-6
        assert moves.max() < 1.1
    assert tracker.belief("f", HOUR * 39 + 60).q50 == pytest.approx(values[-1], abs=abs(step) / 50)


def test_a_reading_that_comes_early_on_a_ramp_is_not_forecast_to_go_back():
    tracker, _ = heard(HOUR * np.arange(40), 500 - 2.5 * np.arange(40))
    for age in (60, 600, 1800):
        forecast = tracker.forecast("f", HOUR * 39 + age)
        assert 400 <= forecast.q50 <= 402.5
        assert forecast.mean == pytest.approx(402.5 - 2.5 * age / HOUR, abs=0.25)


LEAKS = [day * DAY + offset for day in (0, 3, 4, 9, 11, 20) for offset in (0, 600)]


@pytest.mark.parametrize("words", [("ON", "OFF"), (True, False), (1, 0)])
@pytest.mark.parametrize("times", [LEAKS, HOUR * np.arange(12)], ids=["rare", "even"])
def test_a_new_detector_is_believed_to_be_as_it_last_said(words, times):
    for count in range(1, 13):
        tracker, _ = heard(times[:count], (words * 6)[:count])
        for age in (1, 60):
            on = tracker.belief("f", times[count - 1] + age).mean
            assert on == pytest.approx(count % 2, abs=0.03)


def test_a_reading_that_arrives_is_still_forecast_to_be_a_flip():
    tracker, _ = heard(LEAKS[:4], ["ON", "OFF"] * 2)
    assert tracker.forecast("f", LEAKS[3] + 60).mean > 0.9


@pytest.mark.parametrize("words", [("ON", "OFF"), (1, 0)])
@pytest.mark.parametrize("times", [LEAKS, HOUR * np.arange(12)], ids=["rare", "even"])
def test_a_limit_on_a_detector_fires_as_each_leak_begins(words, times):
    assert heard(times, words * 6, above=0.5)[1] == list(times[::2])
    assert heard(times, words[::-1] * 6, below=0.5)[1] == list(times[::2])


def test_a_limit_on_a_polled_detector_fires_on_each_first_on():
    on = np.random.default_rng(0).random(300) < 0.3
    times = 60.0 * np.arange(300)
    assert heard(times, on, above=0.5)[1] == list(times[np.diff(1 * on, prepend=0) > 0])


def test_a_likely_glitch_is_believed_at_first_and_passes_a_limit_only_if_the_feed_is_slow():
    values = values_of("glitches", 500, np.random.default_rng(0))
    tracker, fired = heard(HOUR * np.arange(500), values, above=100)
    assert tracker.belief("f", HOUR * 499 + 1).q50 == pytest.approx(212, abs=0.01)
    assert tracker.belief("f", HOUR * 500).q50 == pytest.approx(21, abs=1)
    assert fired[-1] == 499 * HOUR
    _, fired = heard(60 * np.arange(500), values, above=100)
    assert [time for time in fired if time > 100 * 60] == []
