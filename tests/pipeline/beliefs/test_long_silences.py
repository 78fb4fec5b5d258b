"""Beliefs hours and days after the last reading, on feeds whose law is known."""

import numpy as np
import pandas as pd
import pytest

from stalewise.api import Tracker

HOUR, DAY = 3600.0, 86400.0
MONDAY = 1_700_438_400.0
TIMES = np.arange(0, 24 * DAY, 600.0)


def heard(times, values):
    """A function from an age to the belief then."""
    tracker = Tracker()
    tracker.update_many(pd.DataFrame({"time": MONDAY + times, "feed": "f", "value": values}))
    return lambda age: tracker.belief("f", MONDAY + times[-1] + age)


def wave(times):
    return 20 + 3 * np.sin(2 * np.pi * times / DAY)


def noise(size, n=TIMES.size):
    return np.random.default_rng(0).normal(0, size, n)


def assert_follows_the_wave(belief, times, ages=(6 * HOUR, 18 * HOUR, 30 * HOUR)):
    for age in ages:
        believed, truth = belief(age), wave(times[-1] + age)
        assert believed.q50 == pytest.approx(truth, abs=0.3)
        assert believed.q05 < truth < believed.q95 < believed.q05 + 2.5


def test_a_daily_shape_is_carried_through_the_silence():
    assert_follows_the_wave(heard(TIMES, wave(TIMES) + noise(0.2)), TIMES)


@pytest.mark.parametrize("readings_ago", [2, 30, 600])
def test_a_glitch_leaves_no_trace(readings_ago):
    values = wave(TIMES) + noise(0.2)
    values[-readings_ago] = 1e9
    assert_follows_the_wave(heard(TIMES, values), TIMES)


def test_the_daily_shape_outlasts_an_outage_of_months():
    times = TIMES + 100 * DAY * (TIMES > 23.8 * DAY)
    assert_follows_the_wave(heard(times, wave(times) + noise(0.2)), times)


def test_a_shift_of_level_keeps_the_daily_shape():
    belief = heard(TIMES, wave(TIMES) + noise(0.2) + 100 * (TIMES > 20 * DAY))
    assert belief(6 * HOUR).q50 == pytest.approx(123, abs=2)


def test_weekends_are_quiet_and_certain_where_they_have_been():
    times = np.arange(0, 25.8 * DAY, 600.0)  # to a Friday evening
    at_work = (times // DAY % 7 < 5) & (abs(times % DAY - 13 * HOUR) < 4 * HOUR)
    belief = heard(times, 5 + noise(0.2, len(times)) + at_work * (50 + noise(5, len(times))))
    saturday, monday = (belief(day * DAY + 13 * HOUR - times[-1]) for day in (26, 28))
    assert saturday.q50 < 12
    assert monday.q50 == pytest.approx(55, abs=8)
    assert saturday.q75 - saturday.q25 < monday.q75 - monday.q25


def test_a_lamp_is_believed_on_at_its_usual_hours():
    belief = heard(TIMES, 1.0 * (abs(TIMES % DAY - 20 * HOUR) < 2 * HOUR))
    assert belief(20 * HOUR).mean > 0.8
    assert belief(34 * HOUR).mean < 0.1


@pytest.mark.parametrize("every", [1, 25, 300])
def test_a_draining_wallet_is_as_well_known_at_any_rate_of_polling(every):
    times = np.arange(0, 10 * DAY + 1, 12.0)
    spent = np.random.default_rng(0).gamma(0.3, 0.5 * 12 / DAY / 0.3, len(times)).cumsum()
    tomorrow = heard(times[::every], 10.5 - spent[::every])(DAY)
    assert tomorrow.q05 < 10 - spent[-1] < tomorrow.q95 < tomorrow.q05 + 0.15


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e60, 0), (1, 1e10)])
def test_no_unit_or_offset_changes_the_belief(unit, offset):
    values = wave(TIMES) + noise(0.2)
    plain, other = heard(TIMES, values), heard(TIMES, values * unit + offset)
    assert (np.array(other(30 * HOUR)) - offset) / unit == pytest.approx(plain(30 * HOUR), abs=0.01)


def test_a_solar_panel_never_gives_less_than_nothing():
    belief = heard(TIMES, np.maximum(wave(TIMES) + noise(0.5) - 20, 0))
    lows = [belief(age * HOUR).q05 for age in range(1, 48)]
    assert min(lows) == 0.0
    assert max(lows) > 1.0


def test_a_feed_that_has_only_risen_does_not_fall():
    used = np.maximum(wave(TIMES) + noise(0.5) - 21, 0).cumsum()
    belief = heard(TIMES, used)
    assert all(belief(age * HOUR).q05 >= used[-1] for age in (1, 5, 20, 100))


def test_the_belief_starts_at_the_last_reading():
    values = wave(TIMES) + noise(0.2)
    assert heard(TIMES, values)(1e-4) == pytest.approx([values[-1]] * 8, abs=1e-3)


@pytest.mark.parametrize("pace", [1e-3, 60.0, 30 * DAY])
def test_a_random_walk_is_covered_nine_times_in_ten_at_any_pace(pace):
    walks = 1000 + np.random.default_rng(0).normal(size=(150, 312)).cumsum(axis=1)
    beliefs = [heard(pace * np.arange(300), walk[:300])(12 * pace) for walk in walks]
    covered = [it.q05 <= end <= it.q95 for it, end in zip(beliefs, walks[:, -1], strict=True)]
    assert 0.83 <= np.mean(covered) <= 0.97


def test_a_rounded_battery_goes_on_past_the_value_that_it_flickers_at():
    belief = heard(TIMES, np.rint(95.3 - 1.5 * TIMES / DAY + noise(0.3)))
    assert belief(7 * DAY).q50 == pytest.approx(95.3 - 1.5 * 31, abs=3)


def test_a_feed_that_has_just_risen_to_100_may_pass_it():
    values = np.minimum(np.rint(100 + (TIMES - TIMES[-1]) / HOUR + noise(2)), 100)
    assert heard(TIMES, values)(DAY).q25 > 110


def test_a_wallet_that_has_just_run_dry_stays_at_its_floor():
    belief = heard(TIMES, np.rint((TIMES[-1] - TIMES) / HOUR))(DAY)
    assert belief.q05 == belief.q50 == 0.0


def test_a_skewed_feed_that_has_come_near_zero_stays_above_it():
    belief = heard(TIMES, np.exp(noise(2.0)))
    assert min(belief(age * HOUR).q05 for age in range(1, 48)) >= 0.0


def test_a_door_that_has_stood_open_for_long_is_believed_to_stay_open():
    hours = TIMES / HOUR
    briefly, for_days = hours % 5 < 0.5, hours // 24 % 8 >= 5
    belief = heard(TIMES[:-200], 1.0 * (briefly | for_days)[:-200])
    assert belief(6 * HOUR).mean > 0.7


def test_stock_that_is_refilled_unseen_each_night_is_no_sawtooth():
    times = TIMES[abs(TIMES % DAY - 12.5 * HOUR) < 4.5 * HOUR][:-25]
    belief = heard(times, 3 * wave(times) + noise(0.1, len(times)))
    for age in (22 * HOUR, DAY, 26 * HOUR):
        assert belief(age).q50 == pytest.approx(3 * wave(times[-1] + age), abs=1.5)
