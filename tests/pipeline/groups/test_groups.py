"""What a group does for its members' beliefs, forecasts, alerts and advice."""

import copy
import json
import logging

import numpy as np
import pandas as pd
import pytest

from stalewise.api import FeedSettings, GroupSettings, Settings, Tracker, replay
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.playback import play
from stalewise.pipeline.groups.member import MOST_MEMBERS
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.views.view import View

GROUPED = Settings(groups={"home": GroupSettings(feeds="*")})
LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])
QUANTILES = [f"q{round(100 * level):02d}" for level in LEVELS]


def batch_of(table):
    feeds, names = pd.factorize(table.feed)
    return Batch.of(list(names), feeds, table.time, table.value)


def run(table, settings=GROUPED, **options):
    return replay(table[["time", "feed", "value"]], settings=settings, **options)


def loss(quantiles, values):
    errors = np.asarray(values)[:, None] - np.asarray(quantiles)
    return np.nanmean(np.maximum(LEVELS * errors, (LEVELS - 1) * errors))


def covered(quantiles, values):
    quantiles, values = np.asarray(quantiles), np.asarray(values)
    return np.mean((quantiles[:, 0] <= values) & (values <= quantiles[:, -1]))


def in_silences(table, feeds, settings):
    """Each feed in turn loses half a day. Gives its beliefs then, and the lost readings."""
    turn = table.day.astype(int) % len(feeds)
    lost = (table.day > 8) & (table.day % 1 > 0.5) & (table.feed == np.array(feeds)[turn])
    engine, given, done, beliefs = Engine(settings), batch_of(table[~lost]), 0, []
    asked = table[lost & (table.day % 1 > 0.6)][::4]
    for time, feed in zip(asked.time, asked.feed, strict=True):
        due = given.times.searchsorted(time, "right")
        engine.ingest(given[done:due])
        done = due
        beliefs.append(engine.beliefs(time, [engine.fleet.slots[feed]]).quantiles[0, 0])
    return np.array(beliefs), asked.value


def parted(table):
    alerts = run(table).alerts
    return alerts[alerts.alert == "parted"]


def drifting(table, feeds, since=16, per_day=0.5):
    error = per_day * (table.day - since).clip(0) * table.feed.isin(feeds)
    return table.assign(value=table.value + error)


def test_neighbours_speak_for_a_silent_feed(house):
    table, feeds = house(days=40), ["house/0", "house/1", "house/2"]
    alone, values = in_silences(table, feeds, None)
    together, _ = in_silences(table, feeds, GROUPED)
    assert loss(together, values) < 0.3 * loss(alone, values)
    assert 0.84 < covered(together, values) < 0.97


def test_useless_neighbours_cost_nothing(house):
    table, feeds = house(shared=0.0), ["house/0", "house/1", "house/2"]
    alone, values = in_silences(table, feeds, None)
    assert loss(in_silences(table, feeds, GROUPED)[0], values) < 1.02 * loss(alone, values)
    ours, theirs = (run(table, each).forecasts for each in (GROUPED, None))
    assert loss(ours[QUANTILES], ours.value) < 1.002 * loss(theirs[QUANTILES], theirs.value)


def test_the_next_reading_is_forecast_better_and_scored_as_it_was_forecast(house):
    table = house()
    engines = Engine(GROUPED), Engine()
    ours, theirs = (each.ingest(batch_of(table), forecasts=True).forecasts for each in engines)
    own = (table.feed == "house/0").to_numpy() & np.isfinite(ours[:, 0])
    values = table.value[own]
    assert loss(ours[own, 1:], values) < 0.85 * loss(theirs[own, 1:], values)
    assert covered(ours[own, 1:], values) == pytest.approx(0.9, abs=0.025)
    [tally] = View(engines[0]).tallies([engines[0].fleet.slots["house/0"]])
    assert tally["scored"] == own.sum()
    assert tally["model"]["pinball"] / own.sum() == pytest.approx(loss(ours[own, 1:], values))


def test_a_polled_switch_is_forecast_from_its_twin():
    random = np.random.default_rng(0)
    states = (random.random(1500) < 0.1).cumsum() % 2
    times = 600.0 * np.arange(len(states))
    twins = [pd.DataFrame({"time": times + n, "feed": str(n), "value": states}) for n in (0, 1)]
    table = pd.concat(twins).sort_values("time")
    ours, theirs = (run(table, each).forecasts.query("feed == '1'") for each in (GROUPED, None))
    errors = [((each["mean"] - each.value) ** 2).mean() for each in (ours, theirs)]
    assert errors[0] < 0.5 * errors[1]


def test_feeds_outside_the_group_are_untouched(house):
    table, settings = house(days=8), Settings(groups={"home": GroupSettings(feeds="house/*")})
    ours, theirs = (run(table, each).forecasts.query("feed == 'shed'") for each in (settings, None))
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


@pytest.mark.parametrize(("size", "threads"), [(37, 1), (5000, 3)])
def test_nothing_depends_on_batch_size_or_threads(house, size, threads):
    table = drifting(house(days=14), ["house/1"], since=10, per_day=1.0)
    table = drifting(table, table.feed.unique(), since=12, per_day=4.0)
    batch = batch_of(table[(table.feed != "house/2") | (table.day % 4 < 3)])

    def results(size, threads):
        engine, forecasts, beliefs = Engine(GROUPED, threads=threads), [], []
        batches = (batch[start : start + size] for start in range(0, len(batch), size))
        played = play(
            engine, batches, forecasts=forecasts.append, beliefs=beliefs.append, every=7200.0
        )
        rows = [[row for each in made for row in each.to_pylist()] for made in (forecasts, beliefs)]
        return played.alerts, sorted(played.cleared), rows, View(engine).tallies().tobytes()

    whole = results(len(batch), 1)
    assert {"parted", "drifted"} <= {each.alert.label for each in whole[0]}
    assert results(size, threads) == whole


def test_single_readings_get_the_forecasts_of_a_replay(house):
    table, tracker = house(rooms=2, days=2), Tracker(GROUPED)
    for time, feed, value in table[["time", "feed", "value"]][:-1].itertuples(index=False):
        tracker.update(feed, value, time)
    last = table[table.feed != "shed"].iloc[-1]
    later = last.time + 300
    tracker.update("house/0", last.value + 0.3, later - 1)
    asked, copied = tracker.forecast("house/1", later), copy.deepcopy(tracker)
    assert asked == tracker.update("house/1", 20.0, later).forecast
    assert asked == copied.update("house/1", 20.0, later).forecast
    more = pd.DataFrame({"time": [later - 1, later], "feed": ["house/0", "house/1"]})
    table = pd.concat([table[:-1], more.assign(value=[last.value + 0.3, 20.0])])
    assert asked.mean == run(table).forecasts["mean"].iloc[-1]
    assert asked.mean != run(table, None).forecasts["mean"].iloc[-1]


def test_a_belief_never_uses_a_neighbours_later_readings(house):
    table = house(days=12)
    table = table[(table.feed != "house/0") | (table.day < 11)]
    at = table.time[table.day < 11.5].max()

    def median(table):
        engine = Engine(GROUPED)
        engine.ingest(batch_of(table))
        return engine.beliefs(at, [engine.fleet.slots["house/0"]]).quantiles[0, 0, 3]

    jumped = table.assign(value=table.value + 3.0 * (table.time > at))
    assert median(jumped) == pytest.approx(median(table), abs=0.05)


def test_the_member_that_drifts_is_named_and_no_longer_leaned_on(house):
    table = drifting(house(), ["house/3"])
    [alert] = parted(table).itertuples()
    assert alert.feed == "house/3"
    assert table.day[table.time <= alert.time].max() < 18.5
    tracker = run(table[(table.feed != "house/0") | (table.day < 23.5)]).tracker
    described = tracker.describe("house/0", table.time.max())
    explanation, leaned = (
        described["explanation"],
        [it["feed"] for it in described["group"]["leans_on"]],
    )
    assert leaned
    assert set(leaned) <= {"house/1", "house/2", "house/4"}
    assert f'leans on "{leaned[0]}"' in explanation["hypothesis"]
    assert "parted" in [each["alert"] for each in tracker.describe("house/3")["alerts"]]


def test_of_two_members_the_one_that_left_its_own_range_is_named(house):
    table = drifting(house(rooms=2), ["house/1"], per_day=1.0)
    assert list(parted(table).feed) == ["house/1"]


def test_the_alert_clears_when_the_member_is_mended(house):
    table = house()
    wrong = (table.feed == "house/3") & table.day.between(14, 17)
    result = run(table.assign(value=table.value + 2.0 * wrong))
    assert list(result.alerts.query("alert == 'parted'").feed) == ["house/3"]
    assert "parted" not in list(result.tracker.alerts().alert)


@pytest.mark.parametrize("per_day", [0.0, 1.0, 50.0])
def test_all_moving_together_is_no_parting(house, per_day):
    table = house()
    error = (per_day * (table.day - 16)).clip(0, 8) * (table.feed != "shed")
    assert parted(table.assign(value=table.value + error)).empty


def test_a_drift_that_all_share_is_excused_and_one_of_its_own_is_not(house):
    table = house()
    table = drifting(table, table.feed.unique(), since=18, per_day=2.0)
    alone, together = (run(table, each) for each in (None, GROUPED))
    assert alone.alerts.query("alert == 'drifted'").feed.str.startswith("house").sum() >= 3
    for alerts in (together.alerts, together.tracker.alerts()):
        assert list(alerts.query("alert in ['drifted', 'parted']").feed) == ["shed"]
    messages = [each.alerts.query("feed == 'shed'").message.item() for each in (alone, together)]
    assert messages[0] == messages[1]


def test_a_replays_tracker_answers_as_of_a_time_in_a_members_silence(house):
    table = house(days=12)
    table = table[(table.feed != "house/0") | (table.day < 11)]
    at = table.time[table.day < 11.5].max()
    then, later = run(table[table.time <= at]).tracker, run(table).tracker
    assert later.belief("house/0", at) == then.belief("house/0", at)


def test_a_group_is_not_run_unless_it_is_declared(house, monkeypatch):
    """Its kernels would have to be compiled."""
    for kernel in ("advance_members", "look_at_members"):
        monkeypatch.delattr(f"stalewise.pipeline.groups.stage.{kernel}")
    tracker = run(house(days=2), None, every="1h").tracker
    assert "group" not in tracker.describe("house/0")
    assert tracker.advise().ranked is not None


def test_wild_values_and_times_leave_every_belief_finite_and_ordered(house):
    table, random = house(days=6), np.random.default_rng(1)
    wild = random.choice([0.0, 1.0, 1e100, -1e100, 1e-200], len(table))
    values = np.where((random.random(len(table)) < 0.05) & (table.day > 3), wild, table.value)
    table = table.assign(value=values, time=table.time + 3e8 * (table.day > 5))
    engine = Engine(GROUPED)
    for _, part in table[(table.feed != "house/0") | (table.day % 1 < 0.6)].groupby(
        table.day // 0.2
    ):
        made = engine.ingest(batch_of(part), forecasts=True).forecasts[50:, 1:]
        for neighbours in ("heard", "go_on"):
            at = part.time.max() + np.array([0.0, 1e3, 1e7])
            quantiles = engine.beliefs(at, neighbours=neighbours).quantiles.reshape(-1, 7)
            assert (np.diff(np.r_[quantiles, made]) >= 0).all()


def test_a_feed_that_its_neighbours_predict_is_worth_less_to_poll(house):
    table = house(days=10)
    table = table[~table.feed.isin(["house/0", "shed"]) | (table.day < 9.8)]

    def scores(groups):
        settings = Settings(feeds={"*": FeedSettings(pollable=True)}, groups=groups)
        return run(table, settings).tracker.advise().ranked["score"]

    ratios = scores(GROUPED.groups) / scores({})
    assert ratios["house/0"] < 0.7
    assert ratios["shed"] > 0.9


def test_a_full_group_leaves_further_feeds_independent(caplog):
    names = [f"f{number}" for number in range(MOST_MEMBERS + 2)]
    engine, feeds = Engine(GROUPED), np.tile(np.arange(len(names)), 3)
    with caplog.at_level(logging.WARNING):
        engine.ingest(Batch.of(names, feeds, np.arange(len(feeds)), np.sin(np.arange(len(feeds)))))
    assert caplog.text.count('The group "home" is full at 512 feeds, so "f512"') == 1
    described = dict(View(engine).describe(len(feeds)))
    assert ["group" in described[name] for name in names[-3:]] == [True, False, False]
    assert set(View(engine).tallies()["scored"]) == {2}


def test_a_member_that_is_evicted_is_forgotten_by_the_others(house):
    table, engine = house(days=8), Engine(GROUPED)
    engine.ingest(batch_of(table[table.day < 7]))
    engine.fleet.remove(["house/0", "house/1", "house/2"])
    engine.ingest(batch_of(table[(table.day >= 7) & (table.feed == "house/4")]))
    described = dict(View(engine).describe(table.time.max()))
    assert [each["feed"] for each in described["house/3"]["group"]["leans_on"]] == ["house/4"]


def test_the_group_that_would_pay_is_suggested(house):
    engine = Engine()
    engine.ingest(batch_of(house(days=12)))
    [suggestion] = View(engine).suggested_groups()
    assert (suggestion.patterns, len(suggestion.feeds)) == (["house/*"], 5)
    assert suggestion.gain > 0.5
    engine = Engine()
    engine.ingest(batch_of(house(days=12, shared=0.0)))
    assert View(engine).suggested_groups() == []


@pytest.mark.slow
def test_what_audit_suggests_can_be_pasted_into_the_settings(house, stalewise, tmp_path):
    history, settings = tmp_path / "history.csv", tmp_path / "stalewise.toml"
    house(days=6)[["time", "feed", "value"]].to_csv(history, index=False)
    [suggestion] = json.loads(stalewise("audit", history, "--json").stdout)["suggestions"]
    assert suggestion.startswith("5 feeds move together")
    settings.write_text(suggestion.partition("Declare it with ")[2])
    again = json.loads(stalewise("audit", history, "--json", "--config", settings).stdout)
    assert again["suggested_groups"] == []
