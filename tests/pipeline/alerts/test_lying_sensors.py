import numpy as np
import pytest

from stalewise.api import FeedSettings, Settings, Tracker

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
TIMES = 10 * MINUTE * np.arange(24 * 144)
ONSET = 20 * DAY
AFTER, DAYS = TIMES >= ONSET, (TIMES - ONSET) / DAY
RANDOM = np.random.default_rng(0)
NOISE, COINS = RANDOM.normal(size=(2, len(TIMES))), RANDOM.random(len(TIMES))
ROOM = 19 + 1.5 * np.sin(2 * np.pi * TIMES / DAY) + 0.08 * NOISE[0]

FAULTS = {  # what the sensor reads, the alert, and the longest wait for it
    "offset": (ROOM + 5, "jumped", 0),
    "fahrenheit": (1.8 * ROOM + 32, "jumped", 0),
    "spikes": (np.where(np.arange(len(TIMES)) % 60, ROOM, 85), "jumped", 0),
    "disconnected": (-127, "jumped", 0),
    "drift": (ROOM + 0.7 * DAYS, "drifted", 3 * DAY),
    "noise": (ROOM + 0.25 * NOISE[1], "noisy", 12 * HOUR),
    "stuck": (19.02, "frozen", 2 * HOUR),
    "flicker": (19.02 + 0.01 * (COINS < 0.5), "frozen", 5 * HOUR),
}


def test_a_healthy_room_raises_nothing(told):
    assert told(TIMES, ROOM.round(2)) == []


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_raises_one_alert(told, fault):
    faulty, wanted, wait = FAULTS[fault]
    [(alert, time)] = told(TIMES, np.where(AFTER, faulty, ROOM).round(2))
    assert alert == wanted
    assert ONSET <= time <= ONSET + wait


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e9)])
def test_the_unit_does_not_matter(told, scale, shift):
    assert told(TIMES, scale * (ROOM + 5 * AFTER) + shift) == [("jumped", ONSET)]


def test_a_spike_clears_and_hides_no_later_one(told):
    values = ROOM.copy()
    values[[0, 1500, 2500]] = 85
    assert told(TIMES, values) == [("jumped", TIMES[1500]), ("jumped", TIMES[2500])]


def test_a_jump_says_what_was_read_against_what():
    tracker = Tracker()
    for time, value in zip(TIMES[:1000], ROOM.round(1), strict=False):
        tracker.update("room", value, time)
    [finding] = tracker.update("room", 66.2, TIMES[1000]).alerts
    seen = finding.evidence
    assert (seen.value, seen.expected) == (66.2, pytest.approx(ROOM[1000], abs=0.3))
    assert (seen.low, seen.high) == pytest.approx((17.3, 20.7), abs=0.2)
    assert finding.message.startswith("room jumped: it read 66.2 where ")


def test_a_top_up_is_no_jump_but_a_meter_that_changes_its_unit_is(told):
    used = np.abs(NOISE[0]).cumsum()
    assert told(TIMES, 5000 - used + 1e6 * AFTER) == []
    assert told(TIMES, used * np.where(AFTER, 1000, 1))[0] == ("jumped", ONSET)


@pytest.mark.parametrize("noise", [0.3, 1.0])
def test_a_new_battery_raises_nothing_though_its_gauge_is_noisy(told, noise):
    charge = np.where(AFTER, 98 - 2 * DAYS, 20 - 2 * DAYS)
    assert told(TIMES, (charge + noise * NOISE[0]).round()) == []


def test_surprise_grows_by_two_bits_with_each_doubling_of_a_jump():
    def surprise(jump):
        tracker = Tracker()
        for time, value in zip(TIMES[:300], ROOM, strict=False):
            tracker.update("f", value, time)
        tracker.update("f", ROOM[299] + jump, TIMES[300])
        return tracker.describe("f")["explanation"]["surprise_bits"]

    bits = [surprise(jump) for jump in (50, 100, 200, -200, 1e99)]
    assert np.diff(bits[:3]) == pytest.approx([2, 2], abs=0.02)
    assert 20 < bits[3] < bits[4] < np.inf


def test_a_detector_that_chatters_is_noisy(told):
    by_day = (TIMES % DAY < 8 * HOUR) & (COINS < 0.2)
    times = np.r_[TIMES[~AFTER], ONSET + 20 * np.arange(2000)]
    [(alert, time)] = told(times, np.r_[by_day[~AFTER], np.arange(2000) % 2].astype(int))
    assert alert == "noisy"
    assert ONSET < time < ONSET + HOUR


def test_a_reading_outside_the_valid_range_is_dropped_and_teaches_nothing():
    tracker = Tracker(Settings(feeds={"f": FeedSettings(min=-40, max=60)}))
    for second, value in enumerate([85, 20, -127, 60, 60.1]):
        tracker.update("f", value, second)
    feed = tracker.describe("f")
    assert (feed["readings"], feed["last_value"], feed["dropped"]) == (2, 60, {"out_of_range": 3})


def test_a_feed_that_never_had_a_usable_value_is_unavailable_until_it_has(told):
    assert told(TIMES[:50], "unavailable") == [("unavailable", TIMES[19])]
    assert told(TIMES[:50], [*["unavailable"] * 30, *ROOM[:20].astype(str)])[0][1] == TIMES[19]
    assert told(TIMES[:50], np.r_[np.full(30, np.nan), ROOM[:20]]) == []
    tracker = Tracker(Settings(feeds={"f*": FeedSettings(max=60)}))
    raised = [each.time for time in TIMES[:50] for each in tracker.update("f", 85, time).alerts]
    assert (raised, list(tracker.alerts(TIMES[49]).alert)) == ([TIMES[19]], ["unavailable"])
    tracker.update("f", 20, TIMES[50])
    assert tracker.alerts(TIMES[50]).empty


@pytest.mark.parametrize(("pace", "wait"), [(HOUR, 0), (6 * MINUTE, 0), (MINUTE, MINUTE)])
def test_a_threshold_waits_for_a_second_reading_only_if_one_is_due_soon(told, pace, wait):
    times, values = pace * np.arange(300), -18 + 0.2 * NOISE[0, :300]
    values[280:] += 16
    alerts = told(times, values, above=-10)
    assert [time for alert, time in alerts if alert == "threshold"] == [times[280] + wait]


def test_a_threshold_fires_after_five_minutes_if_the_second_reading_never_comes(told):
    times, values = MINUTE * np.arange(300), np.r_[-18 + 0.2 * NOISE[0, :299], -2]
    alerts = dict(told(times, values, until=DAY, above=-10))
    assert times[-1] <= alerts["threshold"] <= times[-1] + 5 * MINUTE


def test_a_leak_fires_its_threshold_at_its_first_on(told):
    assert told([0, 5 * DAY, 5 * DAY + 600], [0, 1, 0], above=0.5) == [("threshold", 5 * DAY)]


def test_noise_hides_no_drift_that_follows_it(told):
    values = ROOM + AFTER * (0.25 * NOISE[1] + 2 * np.maximum(DAYS - 1, 0))
    assert [alert for alert, _ in told(TIMES, values)][:2] == ["noisy", "drifted"]


def test_in_its_first_two_days_only_a_gross_jump_counts(told):
    times, later = TIMES[:280], TIMES[:280] > 1.8 * DAY
    assert told(times, ROOM[:280] + 5 * later) == []
    assert told(times, np.where(later, 1.8 * ROOM[:280] + 32, ROOM[:280]))[0][0] == "jumped"
