"""Which feeds of zeros and ones are taken for on/off feeds."""

import pytest

from stalewise.api import FeedSettings, Settings, Tracker

HOUR = 3600


def heard(values, **declared):
    tracker = Tracker(Settings(feeds={"*": FeedSettings(**declared)}))
    updates = [tracker.update("f", value, HOUR * hour) for hour, value in enumerate(values)]
    return tracker, {alert.alert.label for each in updates for alert in each.alerts}


def has_a_role(tracker):
    return "role" in tracker.describe("f", tracker.last_time("f"))


@pytest.mark.parametrize(
    ("values", "hypothesis"),
    [
        ([0] * 200, "has not moved in 200 readings"),
        ([0] * 3 + [1] * 200, "has moved once, to 1"),
        ([0] * 100 + [1], "has moved once, to 1"),
        ([1] * 3 + [0] * 200, "has moved once, to 0"),
    ],
)
def test_zeros_or_a_single_step_make_no_switch(values, hypothesis):
    tracker, alerts = heard(values)
    assert not has_a_role(tracker)
    assert tracker.explanations().loc["f", "hypothesis"] == hypothesis
    assert tracker.belief("f", 1000 * HOUR).mean == values[-1]
    assert alerts == set()


@pytest.mark.parametrize(
    "declared",
    [
        *({"below": limit} for limit in (10, 0, -5)),
        *({"above": limit} for limit in (1, 30, -1)),
        {"below": 0.5, "above": 100},
        {"counter": True},
        {"feed_class": "accumulator"},
    ],
    ids=str,
)
def test_what_only_suits_a_number_is_evidence_against_a_switch(declared):
    for values in ([1] * 40, [0, 0, 1, 1] * 10):
        assert not has_a_role(heard(values, **declared)[0])
    assert has_a_role(heard(["ON", "OFF"], **declared)[0])
    assert has_a_role(heard([1, 0], on_off=True, **declared)[0])


@pytest.mark.parametrize("declared", [{}, {"above": 0.5}, {"above": 0}, {"below": 1}], ids=str)
def test_a_detector_is_recognised_once_it_has_gone_there_and_back(declared):
    for values in ([0, 1, 0], [1, 1, 0, 0, 1]):
        tracker, _ = heard(values, **declared)
        assert tracker.explanations().loc["f", "class"] == "event"
        assert 0 < tracker.belief("f", 1000 * HOUR).mean < 1
        assert has_a_role(heard(values * 10, **declared)[0])


def test_a_detector_that_sends_only_its_ons_is_recognised():
    assert has_a_role(heard([1] * 30)[0])
