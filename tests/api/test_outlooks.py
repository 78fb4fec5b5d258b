"""The outlook through Python: relative and many times, scores by age, and backtests."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from stalewise.api import FeedSettings, InputError, Settings, Tracker, replay

HOUR, DAY = 3600, 86400
QUANTILES = ["q05", "q10", "q25", "q50", "q75", "q90", "q95"]
LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])


@pytest.fixture(scope="module")
def room():
    """Forty days of a daily cycle, every ten minutes."""
    times = 19_000 * DAY + 600.0 * np.arange(40 * 144)
    noise = np.random.default_rng(0).normal(0, 0.2, len(times))
    return pd.DataFrame(
        {"time": times, "feed": "t", "value": 20 + 3 * np.sin(times * 2 * np.pi / DAY) + noise}
    )


@pytest.fixture(scope="module")
def door():
    """It reports only its flips, and is open from about nine to five."""
    days = np.repeat(19_000 + np.arange(60), 2) * DAY + np.tile([9, 17], 60) * HOUR
    times = days + np.random.default_rng(0).normal(0, 900, 120).round()
    return pd.DataFrame({"time": times, "feed": "door", "value": [True, False] * 60})


@pytest.mark.parametrize("question", ["belief", "forecast", "outlook"])
def test_a_relative_time_counts_from_the_latest_reading(room, question):
    ask = getattr(replay(room).tracker, question)
    expected = ask("t", room["time"].iloc[-1] + 1.5 * DAY)
    for at in ("+1d12h", timedelta(hours=36), pd.Timedelta("36h"), np.timedelta64(36, "h")):
        assert ask("t", at) == expected
    many = ask("t", ["+1h", "+36h"])
    assert tuple(many.loc["+36h"]) == expected
    assert tuple(many.loc["+1h"]) == ask("t", "+1h")
    with pytest.raises(InputError, match="no duration"):
        ask("t", "+soon")


def test_on_a_live_tracker_a_relative_time_counts_from_now(monkeypatch):
    tracker = Tracker()
    monkeypatch.setattr("time.time", lambda: 1e9)
    tracker.update("t", 1.5)
    monkeypatch.setattr("time.time", lambda: 1e9 + HOUR)
    assert tracker.describe("t", "+1h")["belief"]["age"] == 2 * HOUR


def test_a_silent_ledger_has_not_moved_though_its_outlook_has():
    random = np.random.default_rng(0)
    times, spent = random.exponential(HOUR, 500).cumsum(), random.exponential(1, 500).cumsum()
    frame = pd.DataFrame({"time": times, "feed": "w", "value": 5000 - spent})
    settings = Settings(feeds={"w": FeedSettings(reports="on_change", hold=2 * DAY)})
    tracker, last = replay(frame, settings=settings).tracker, frame["value"].iloc[-1]
    assert tracker.belief("w", "+1d").q05 == last
    assert tracker.outlook("w", "+1d").q50 == pytest.approx(last - 24, abs=8)
    assert tracker.describe("w", "+1d")["outlook"] == tracker.outlook("w", "+1d")._asdict()
    beliefs, outlooks = (
        replay(frame, settings=settings, every="10min", outlook=each).beliefs.set_index("time")
        for each in (False, True)
    )
    assert (beliefs["q05"] == beliefs["held"]).all()
    time = outlooks["age"].iloc[1000:].idxmax()
    assert tuple(outlooks.loc[time, ["mean", *QUANTILES]]) == tracker.outlook("w", time)


def test_a_backtest_holds_what_was_known_at_each_origin_and_what_came(room):
    result = replay(room, horizon="6h,1d")
    values = room.set_index("time")["value"]
    table = result.outlooks
    assert (table["value"].to_numpy() == values[table["time"] + table["horizon"]].to_numpy()).all()
    row = table[table["horizon"] == DAY].iloc[100]
    then = replay(room[room["time"] <= row["time"]]).tracker
    assert tuple(row[["mean", *QUANTILES]]) == then.outlook("t", "+1d")
    for horizon, rows in table.groupby("horizon"):
        assert set(np.diff(rows["time"])) == {6 * HOUR}
        scores = result.backtest.loc[horizon]
        assert scores["scored"] == len(rows)
        assert scores["coverage"] == rows["value"].between(rows["q05"], rows["q95"]).mean()
    assert result.backtest.loc[6 * HOUR, "loss_ratio"] < 0.4
    assert result.forecasts.equals(replay(room).forecasts)


def test_a_backtests_loss_is_against_the_changes_known_by_then(room):
    def pinball(quantiles, value):
        return np.maximum(LEVELS * (value - quantiles), (LEVELS - 1) * (value - quantiles)).mean()

    result, ours, theirs = replay(room, horizon=["12h"], every="6h"), 0.0, 0.0
    table = result.outlooks
    for _, row in table.iterrows():
        known = table[table["time"] + 12 * HOUR <= row["time"]].tail(64)
        if len(known) >= 8:
            ours += pinball(row[QUANTILES].to_numpy(float), row["value"])
            changes = np.quantile(known["value"] - known["last"], LEVELS)
            theirs += pinball(row["last"] + changes, row["value"])
    assert result.backtest["loss_ratio"].item() == pytest.approx(max(ours / theirs, 0.25))
    walk = room.assign(value=np.random.default_rng(1).normal(size=len(room)).cumsum())
    assert replay(walk, horizon="6h").backtest["loss_ratio"].item() == pytest.approx(1, abs=0.12)


def test_a_backtest_does_not_score_a_value_that_nobody_read(room):
    start = room["time"].iloc[0] + 20 * DAY
    table = replay(room[~room["time"].between(start + 1, start + 3 * DAY)], horizon="1d").outlooks
    assert table.loc[table["value"].isna(), "time"].tolist() == [start]


def test_scores_by_age_agree_with_a_backtest(room):
    room = pd.concat([room, room[: 10 * 144].assign(time=lambda rows: rows["time"] + 40 * DAY)])
    noise = np.random.default_rng(1).normal(0, 0.2, (20, len(room)))
    rooms = (room.assign(feed=f"t{n}", value=room["value"] + it) for n, it in enumerate(noise))
    result = replay(pd.concat(rooms), horizon="1h", every="5h")
    online = result.tracker.scores_by_age().xs("1h", level="age").mean()
    assert online["scored"] >= 20
    assert online["coverage"] == pytest.approx(result.backtest.loc[HOUR, "coverage"], abs=0.05)
    assert online["loss_ratio"] < 0.9


def test_switches_that_are_nearly_always_off_have_moderate_ratios():
    times = np.random.default_rng(2).exponential(DAY / 3, (10, 120)).cumsum(axis=1)
    flips = np.stack([times, times + 5], axis=-1).reshape(10, -1)
    feeds = np.repeat([f"drawer{n}" for n in range(10)], flips.shape[1])
    frame = pd.DataFrame({"time": flips.ravel(), "feed": feeds, "value": [True, False] * 1200})
    ratios = replay(frame).tracker.scores_by_age().xs("1d", level="age")["loss_ratio"]
    assert len(ratios) == 10
    assert ratios.median() < 2
    assert ratios.max() < 10


def test_a_switch_that_only_alternates_is_scored_by_its_outlook(room, door):
    result = replay(door)
    assert result.scores.loc["door", ["mae_ratio", "pinball_ratio"]].isna().all()
    assert np.isnan(result.overall["mae_ratio"])
    assert result.tracker.scores_by_age().loc["door"]["scored"].sum() > 20
    assert replay(door, horizon="6h").backtest["loss_ratio"].item() < 0.7
    both = replay(pd.concat([room, door.assign(value=door["value"] * 1.0)]))
    assert both.overall["mae_ratio"] == replay(room).overall["mae_ratio"]
