"""Feeds that drain: their burn rate, the time to a limit, and their outlook."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from stalewise.api import FeedSettings, InputError, Settings, Tracker
from tests.helpers.wallets import DAY, HOUR, MONDAY, bursty_wallet, wallet


def tracking(times, values, **declared):
    tracker = Tracker(Settings(feeds={"w": FeedSettings(**declared)}))
    tracker.update_many(pd.DataFrame({"time": times, "feed": "w", "value": values}))
    return tracker, float(times[-1]), float(values[-1])


def tank(noise, days=30):
    """It loses 100 a day, and is refilled from 100 to 1,000."""
    times = np.arange(0, days * DAY, 600)
    errors = np.random.default_rng(0).normal(0, noise, len(times))
    return MONDAY + times, 1000 - (100 * times / DAY) % 900 + errors


@pytest.mark.parametrize("poll", [0, 60, HOUR])
def test_the_burn_rate_leaves_out_top_ups(poll):
    tracker, now, _ = tracking(*wallet(1, poll=poll))
    drain = tracker.describe("w", now)["drain"]
    rate = {key: DAY * value for key, value in drain["burn_rate"].items()}
    assert 16 < rate["q05"] < 20 < rate["q95"] < 25
    assert drain["top_ups"] == pytest.approx({"count": 8, "from": 10, "to": 100}, abs=1)
    assert (drain["direction"], drain["limit"]) == ("down", 0)


def interval_holds(feed, heard, **declared):
    """Whether the time to spend 30 more lay in the interval, as far as the readings show."""
    times, values = feed
    spent, last = np.maximum(-np.diff(values), 0).cumsum(), int(len(times) * heard)
    tracker, now, balance = tracking(times[:last], values[:last], **declared)
    found = tracker.time_to_reach("w", balance - 30, now)
    reached = min(1 + spent.searchsorted(spent[last - 2] + 30), len(times) - 1)
    return min(found.q05, times[-1] - now) <= times[reached] - now <= found.q95


def test_the_interval_of_the_time_to_a_limit_holds_nine_times_in_ten():
    held = [interval_holds(wallet(seed, 30, hourly=1, poll=0), 2 / 3) for seed in range(100)]
    assert 0.84 <= np.mean(held) <= 0.97


@pytest.mark.parametrize(("poll", "reports"), [(0, "on_change"), (6 * HOUR, "sample")])
def test_the_interval_mostly_holds_for_a_wallet_that_spends_in_bursts(poll, reports):
    feeds = [bursty_wallet(seed, days=1000, poll=poll) for seed in range(100, 200)]
    held = [interval_holds(feed, 0.4, drains=True, reports=reports) for feed in feeds]
    assert 0.78 <= np.mean(held) <= 0.97


@pytest.mark.parametrize("noise", [0, 0.5, 5])
def test_a_gauges_noise_is_neither_spending_nor_a_top_up(noise):
    tracker, now, _ = tracking(*tank(noise))
    assert tracker.time_to_reach("w", 200, now).q50 == pytest.approx(5 * DAY, rel=0.05)
    assert tracker.describe("w", now)["drain"]["top_ups"]["count"] == 3


def test_a_battery_that_charges_step_by_step_drains():
    times = np.arange(0, 10.5 * DAY, 120)
    levels = np.round(np.interp(times % DAY, [0, 22 * HOUR, DAY], [100, 12, 100]))
    tracker, now, level = tracking(MONDAY + times, levels)
    assert tracker.time_to_reach("w", level - 20, now).q50 == pytest.approx(5 * HOUR, rel=0.1)


def test_a_meter_rises_to_its_level_and_a_reset_is_no_use():
    times = np.arange(0, 9.5 * DAY, 300)
    tracker, now, value = tracking(MONDAY + times, times % DAY / HOUR)
    assert tracker.time_to_reach("w", value + 6, now).q50 == pytest.approx(6 * HOUR, rel=0.03)
    assert tracker.describe("w", now)["drain"]["time_to_limit"] is None


def test_a_quiet_weekend_lengthens_the_time():
    feed = wallet(2, days=42, hourly=20, weekend=0.1)

    def days_to_spend_15(day):
        tracker, now, balance = tracking(*feed.rows(feed.times < MONDAY + day * DAY))
        return tracker.time_to_reach("w", balance - 15, now).q50 / DAY

    assert days_to_spend_15(36) == pytest.approx(0.75, rel=0.2)
    assert days_to_spend_15(40) == pytest.approx(2.55, rel=0.2)


def test_the_time_follows_a_change_of_rate():
    times = np.arange(0, 32 * DAY, 600)
    spent = np.random.default_rng(0).gamma(2, 0.5, len(times)) * np.where(times < 30 * DAY, 1, 4)
    tracker, now, balance = tracking(MONDAY + times, 1e4 - spent.cumsum())
    found = tracker.time_to_reach("w", balance - 4 * 72, now)
    assert found.q05 < 12 * HOUR < found.q95 and found.q50 < 16 * HOUR


def test_the_chance_by_a_time_agrees_with_the_quantiles():
    tracker, now, balance = tracking(*wallet(3))
    found = tracker.time_to_reach("w", balance - 25, now)
    by = [tracker.probability_of_reaching("w", balance - 25, now + t, now) for t in found]
    assert by == pytest.approx([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95], abs=1e-3)
    assert set(tracker.time_to_reach("w", balance + 1, now)) == {0}


def test_a_polled_wallet_spends_in_silence_and_a_ledger_does_not():
    feed = wallet(4, poll=0)
    (polled, now, balance), (ledger, *_) = tracking(*feed), tracking(*feed, reports="on_change")
    fresh = polled.time_to_reach("w", balance - 20, now).q50
    assert polled.time_to_reach("w", balance - 20, now + HOUR).q50 == pytest.approx(fresh - HOUR)
    assert ledger.time_to_reach("w", balance - 20, now + HOUR).q50 > 0.99 * fresh
    assert set(ledger.belief("w", now + 3 * DAY)) == {balance}


def test_a_ledgers_outlook_sums_many_transfers():
    feed, held = wallet(5, days=60, poll=0), []
    tracker, heard = Tracker(Settings(feeds={"w": FeedSettings(reports="on_change")})), 0
    for at in MONDAY + DAY * np.arange(10, 59, 0.4):
        upto = feed.times.searchsorted(at)
        times, values = feed.rows(slice(heard, upto))
        tracker.update_many(pd.DataFrame({"time": times, "feed": "w", "value": values}))
        outlook, heard = tracker.outlook("w", times[-1] + 6 * HOUR), upto
        later = feed.values[feed.times.searchsorted(times[-1] + 6 * HOUR) - 1]
        held.append(outlook.q05 <= later <= outlook.q95)
    assert 0.83 <= np.mean(held) <= 0.98


def test_the_outlook_includes_top_ups_and_stops_at_the_floor():
    tracker, now, _ = tracking(*tank(0))  # at 700, so it is refilled in six days
    assert tracker.outlook("w", now + 8 * DAY).q50 == pytest.approx(800, abs=30)
    times = np.arange(0, 5 * DAY, 600)
    never_refilled, now, _ = tracking(MONDAY + times, 600 - 100 * times / DAY)
    assert never_refilled.belief("w", now + 7 * DAY).q05 == 0


@pytest.mark.parametrize("scale", [1e-12, 1e21])
def test_units_do_not_matter(scale):
    times, values = wallet(6)
    (plain, now, _), (scaled, *_) = tracking(times, values), tracking(times, values * scale)
    expected = plain.time_to_reach("w", 5, now)
    assert scaled.time_to_reach("w", 5 * scale, now) == pytest.approx(expected, rel=0.01)


def test_a_random_walk_does_not_drain_and_still_has_a_time():
    chances, times = [], []
    for steps in np.random.default_rng(0).normal(size=(9, 10_000)):
        tracker, now, value = tracking(MONDAY + 60.0 * np.arange(len(steps)), 500 + steps.cumsum())
        assert "drain" not in tracker.describe("w", now)
        chances.append(tracker.probability_of_reaching("w", value + 10, now + 6000, now))
        times.append(tracker.time_to_reach("w", value + 10, now).q25)
    # By reflection, a walk gets 10 away within 100 steps with chance 2 P(Z > 1).
    assert np.mean(chances) == pytest.approx(0.32, abs=0.08)
    assert np.median(times) == pytest.approx(4500, rel=0.4)


def test_a_switch_reaches_on_when_it_leaves_off():
    tracker = Tracker()
    for day in range(41):
        tracker.update("door", day % 2, MONDAY + day * DAY + day % 3 * HOUR)
    assert tracker.time_to_reach("door", 1, "+0s") == tracker.time_to_reach("door", 0.2, "+0s")
    assert tracker.time_to_reach("door", 1, "+0s").q50 == pytest.approx(DAY, rel=0.3)


def test_a_feed_that_never_moved_never_gets_there_and_one_can_be_declared_not_to_drain():
    tracker, now, _ = tracking(MONDAY + HOUR * np.arange(50), np.full(50, 7.0))
    assert set(tracker.time_to_reach("w", 2, now)) == {math.inf}
    tracker, now, _ = tracking(*wallet(1), drains=False)
    assert "drain" not in tracker.describe("w", now)


@pytest.mark.parametrize("level", [math.nan, math.inf, "2", None])
def test_a_level_must_be_a_number(level):
    tracker, now, _ = tracking(*tank(0, days=1))
    with pytest.raises(InputError, match="finite number"):
        tracker.time_to_reach("w", level, now)


def test_advice_lists_the_soonest_to_run_out_first():
    tracker = Tracker(Settings(feeds={"near": FeedSettings(below=40)}))
    for hour in range(49):
        for name, value in ("far", 148 - hour), ("near", 98 - hour), ("room", 20 + hour % 2):
            tracker.update(name, value, MONDAY + hour * HOUR)
    running_out = tracker.advise(MONDAY + 48 * HOUR).running_out
    assert running_out["limit"].to_dict() == {"near": 40, "far": 0}
    assert running_out["q50"].to_list() == pytest.approx([10 * HOUR, 100 * HOUR], rel=0.02)


@pytest.mark.parametrize("apart", [0, 1])
def test_first_transfers_that_come_together_do_not_inflate_the_burn_rate(apart):
    tracker = Tracker(Settings(feeds={"w": FeedSettings(drains=True)}))
    for step, balance in enumerate([10_000, 9_990, 9_980, 9_970]):
        tracker.update("w", balance, step * apart)
    json.dumps(tracker.describe("w", 10), allow_nan=False)
    for week in range(1, 30):
        tracker.update("w", 9_970 - 70 * week, week * 7 * 86400)
    rate = tracker.describe("w", "+0s")["drain"]["burn_rate"]["mean"] * 86400
    assert rate == pytest.approx(10, rel=0.1)
