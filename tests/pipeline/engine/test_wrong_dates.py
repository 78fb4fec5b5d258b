"""A few readings with a wrong date do no harm, and unusual histories are left alone."""

import time

import numpy as np
import pandas as pd
import pytest

from stalewise.api import Tracker, replay
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.playback import play
from stalewise.pipeline.readings import Batch

DAY, YEAR = 86400, 365 * 86400
PAST, SIMULATED = 1_700_000_000, 4_000_000_000
AHEAD = round(time.time()) + 10 * YEAR


def rows(feed, times):
    times = np.asarray(times, float)
    return pd.DataFrame({"time": times, "feed": feed, "value": 20 + np.sin(times / 700)})


def two_feeds(start):
    """`dying` falls silent for the last two days."""
    return [rows("dying", start + 300 * np.arange(60)), rows("b", start + 1800 * np.arange(110))]


@pytest.mark.parametrize(
    ("start", "wrong", "reason"),
    [
        (PAST, [7], "bad_time"),
        (PAST, [946_684_800], "bad_time"),
        (PAST, [0, 60, 946_684_800], "bad_time"),
        (PAST, [AHEAD], "future"),
        (PAST, [AHEAD, AHEAD + 90 * YEAR], "future"),
        (PAST, [round(time.time()) + 30 * DAY], "future"),
        (SIMULATED, [SIMULATED + 100 * YEAR], "future"),
    ],
    ids=["1970", "2000", "both", "ahead", "twice ahead", "a month ahead", "past a simulation"],
)
def test_stray_dates_change_nothing_but_the_counts(start, wrong, reason):
    honest = replay(pd.concat(two_feeds(start), ignore_index=True), every="1h")
    frame = pd.concat([*two_feeds(start), rows("dying", wrong)], ignore_index=True)
    spoiled = replay(frame, every="1h")
    assert spoiled.counts == {"accepted": 170, reason: len(wrong)}
    assert spoiled.alerts[["feed", "alert"]].values.tolist() == [["dying", "stale"]]
    for table in ("alerts", "forecasts", "beliefs"):
        pd.testing.assert_frame_equal(getattr(spoiled, table), getattr(honest, table))


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_strays_are_found_in_batches_of_any_size(size):
    times = np.r_[5, 9, PAST + 60 * np.arange(80), AHEAD, AHEAD + 1]
    whole, engine = Batch.of(["a"], np.zeros(len(times)), times, np.sin(times)), Engine()
    played = play(engine, (whole[at : at + size] for at in range(0, len(whole), size)))
    assert (engine.counts.dropped, played.end) == ({"bad_time": 2, "future": 2}, PAST + 60 * 79)


@pytest.mark.parametrize(
    "times",
    [
        60 * np.arange(50),
        SIMULATED + 60 * np.arange(50),
        round(time.time()) + 2 * DAY * np.arange(-48, 2),
        YEAR * np.r_[0, 6:55],
        np.r_[6e8 + 60 * np.arange(20), PAST + 60 * np.arange(30)],
        np.r_[PAST - 9 * YEAR + 60 * np.arange(49), PAST],
        np.r_[SIMULATED + 60 * np.arange(49), SIMULATED + YEAR],
    ],
    ids=["from zero", "simulated", "across now", "yearly", "decades apart", "back", "back, later"],
)
def test_old_simulated_and_interrupted_histories_are_taken_whole(times):
    assert replay(rows("a", times)).counts == {"accepted": 50}
    tracker = Tracker()
    for at in times.tolist():
        tracker.update("a", at % 7, at)
    assert (tracker.counts, tracker.last_time("a")) == ({"accepted": 50}, times[-1])


@pytest.mark.parametrize("start", [PAST, SIMULATED])
@pytest.mark.parametrize("place", [0, 1, 30])
def test_a_reading_far_ahead_does_not_block_a_trackers_feed(start, place):
    honest, spoiled = Tracker(), Tracker()
    for step in range(60):
        if step == place:
            spoiled.update("a", 999.0, start + 50 * YEAR)
        reading = ("a", 20 + np.sin(step), start + 60 * step)
        assert spoiled.update(*reading) == honest.update(*reading)
    assert spoiled.counts == {"accepted": 60, "future": 1}
    expected = honest.describe("a", start + DAY) | {"dropped": {"future": 1}}
    assert spoiled.describe("a", start + DAY) == expected
    assert [alert.feed for alert in spoiled.watch(start + DAY)] == ["a"]


@pytest.mark.parametrize("wrong", [[7], [946_684_800], [7, 8, 946_684_800], [PAST - 3 * YEAR]])
@pytest.mark.parametrize("gap", [1, 300])
def test_a_feed_whose_first_dates_are_wrong_still_goes_stale(wrong, gap):
    def delay(first_times):
        tracker = Tracker()
        for step, at in enumerate([*first_times, *range(PAST, PAST + 40 * gap, gap)]):
            tracker.update("a", 20 + np.sin(step), at)
        [stale] = tracker.watch(PAST + DAY)
        return stale.time - tracker.last_time("a")

    assert delay(wrong) == pytest.approx(delay([]), rel=0.5)
