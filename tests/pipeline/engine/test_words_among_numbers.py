"""An on/off word on a feed of numbers is no reading, however it arrives."""

import time

import pandas as pd
import pytest

from stalewise.api import FeedSettings, Settings, Tracker

READINGS = [18.5, "offline", 18.75, True, "OFF", 19.25, "offline"]


def outcomes(values, **declared):
    tracker = Tracker(Settings(feeds={"*": FeedSettings(**declared)}))
    return [tracker.update("f", value, 60 * n).outcome for n, value in enumerate(values)]


@pytest.mark.parametrize("size", [1, 2, len(READINGS)])
def test_words_leave_no_trace_in_frames_of_any_size(size):
    frame = pd.DataFrame({"time": range(0, 420, 60), "feed": "f", "value": READINGS})
    tracker, clean = Tracker(), Tracker()
    for start in range(0, len(frame), size):
        tracker.update_many(frame[start : start + size])
    clean.update_many(frame.iloc[[0, 2, 5]])
    assert tracker.counts == {"accepted": 3, "not_a_number": 4}
    assert tracker.belief("f", 500) == clean.belief("f", 500)


def test_single_readings():
    assert outcomes([18.5, "offline", False, 0]) == ["accepted", *["not_a_number"] * 2, "accepted"]


def test_a_feed_that_began_offline_is_one_of_numbers():
    assert outcomes(["offline", 18.5, "offline"])[2] == "not_a_number"
    assert outcomes(["offline", "online", 18.5, 18.75, "offline"])[4] == "not_a_number"


def test_a_switch_keeps_its_words_after_one_stray_number():
    assert outcomes(["on", "off", 255, "on", "off"]) == ["accepted"] * 5


def test_booleans_may_be_declared_to_be_numbers():
    assert outcomes([True, False, True], on_off=False) == ["accepted"] * 3
    assert outcomes([18.5, "offline"], on_off=False)[1] == "not_a_number"


def test_pushed_words_are_counted_in_and_out_of_order(start):
    service, now = start("run"), time.time()
    for age, value in [
        (50, 18.5),
        (40, "offline"),
        (20, 18.75),
        (30, "off"),
        (45, 18.25),
        (9, "on"),
    ]:
        service.post({"time": now - age, "feed": "f", "value": value})
    feed = service.feed("f")
    assert (feed["readings"], feed["last_value"]) == (3, 18.75)
    assert (service.accepted, service.metric("readings_total", outcome="not_a_number")) == (3, 3)
