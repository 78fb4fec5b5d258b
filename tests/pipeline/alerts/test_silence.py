import numpy as np
import pytest

MINUTE, HOUR, DAY, WEEK = 60.0, 3600.0, 86400.0, 7 * 86400.0
MONDAY = 1_704_067_200.0


def wobble(times):
    return 20 + np.sin(np.arange(len(times)))


def working_hours(weeks, zone=0):
    times = np.arange(0, weeks * WEEK, 5 * MINUTE)
    at_work = (times % WEEK < 5 * DAY) & (times % DAY >= 9 * HOUR) & (times % DAY < 17 * HOUR)
    return MONDAY + times[at_work] - zone * HOUR


@pytest.mark.parametrize(("pace", "readings"), [(5 * MINUTE, 9000), (HOUR, 500), (HOUR, 12)])
def test_a_regular_feed_is_stale_after_three_missed_readings(told, pace, readings):
    times = pace * np.arange(readings)
    assert told(times, wobble(times), until=times[-1] + DAY) == [("stale", times[-1] + 3.5 * pace)]


def test_an_outage_just_before_does_not_delay_the_alert(told):
    times = 5 * MINUTE * np.arange(4000)
    times[3000:] += 2 * DAY
    _, (alert, time) = told(times, wobble(times), until=times[-1] + DAY)
    assert (alert, time) == ("stale", times[-1] + 17.5 * MINUTE)


def test_a_habit_of_long_gaps_is_forgotten_once_it_has_stopped(told):
    gaps = np.full(20_000, 5 * MINUTE)
    gaps[100:700:100] = 3 * HOUR
    times = gaps.cumsum()
    early = times[:1000]
    assert told(early, wobble(early), until=early[-1] + DAY)[-1][1] > early[-1] + HOUR
    assert told(times, wobble(times), until=times[-1] + DAY)[-1][1] < times[-1] + 20 * MINUTE


@pytest.mark.parametrize("zone", [0, 11, -8])
def test_a_feed_that_keeps_working_hours_is_stale_on_no_weekend(told, zone):
    times = working_hours(6, zone)
    # Its first evening looks like any regular feed's death.
    assert [time for _, time in told(times, wobble(times)) if time > times[0] + DAY] == []


def test_a_detector_in_an_office_is_quiet_from_its_first_day(told):
    times = working_hours(3)
    times = times[np.random.default_rng(0).random(len(times)) < 0.4]
    times = np.c_[times, times + MINUTE].ravel()
    assert told(times, 1 - np.arange(len(times)) % 2) == []


@pytest.mark.parametrize(("died", "due"), [(DAY + 10 * HOUR, DAY), (5 * DAY, 7 * DAY)])
def test_it_is_stale_within_the_next_working_day(told, died, due):
    times, week = working_hours(5), MONDAY + 4 * WEEK
    times = times[times < week + died]
    alert, time = told(times, wobble(times), until=week + 2 * WEEK)[-1]
    assert alert == "stale"
    assert week + due + 11 * HOUR <= time <= week + due + 14 * HOUR


@pytest.mark.parametrize("deadline", [10 * MINUTE, 2 * HOUR])
def test_stale_after_is_the_deadline_whatever_the_history_or_the_hold(told, deadline):
    times = np.r_[5 * MINUTE * np.arange(100), DAY * np.arange(1, 30)]
    alerts = told(times, wobble(times), until=40 * DAY, stale_after=deadline, hold=DAY)
    assert [time for alert, time in alerts if alert == "stale"] == list(times[99:] + deadline)


def test_a_feed_that_loses_most_readings_is_lossy_and_does_not_flap(told):
    times = 5 * MINUTE * np.arange(5000)
    times = times[(times < 10 * DAY) | (np.random.default_rng(0).random(5000) < 0.4)]
    alerts = told(times, wobble(times))
    [time] = [time for alert, time in alerts if alert == "lossy"]
    assert 10 * DAY < time < 10.5 * DAY
    assert len(alerts) <= 4


def test_a_link_that_drops_out_twice_in_a_row_is_told_once(told):
    times = 5 * MINUTE * np.delete(np.arange(3000), [*range(2000, 2005), *range(2010, 2016)])
    assert [alert for alert, _ in told(times, wobble(times))] == ["stale"]
