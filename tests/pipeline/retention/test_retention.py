"""The budget of feeds: who goes, who stays, and what is accounted for."""

import math
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stalewise.api import FeedSettings, Settings, Tracker, replay
from stalewise.pipeline.engine import admission
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.recording import RecordingEngine
from stalewise.pipeline.readings import Batch, PackedNames
from stalewise.pipeline.retention.keys import keys
from stalewise.pipeline.settings import PolicyName, RetentionSettings, RoleInput, RoleSettings
from stalewise.pipeline.views.view import View

POLICIES = get_args(PolicyName)
HOUR = 3600.0


def budget(size, policy="value_aware", half_life=HOUR, **more):
    retention = RetentionSettings(policy=policy, half_life=half_life)
    return Settings(max_feeds=size, retention=retention, **more)


def say(engine, name, times, values=None):
    times = np.asarray(times, float)
    values = np.random.default_rng(0).normal(size=len(times)) if values is None else values
    return engine.ingest(Batch.of([name], np.zeros(len(times)), times, values))


def flood(engine, count, time, prefix="once"):
    names = [f"{prefix}-{number}" for number in range(count)]
    return engine.ingest(Batch.of(names, range(count), np.full(count, time), np.arange(count)))


def listen(engine):
    heard = []
    engine.retention.listeners.append(lambda lot: heard.extend((n, lot.reason) for n in lot.names))
    return heard


@pytest.mark.parametrize("policy", POLICIES)
def test_a_flood_of_one_off_names_leaves_a_full_fleet_of_established_feeds_as_it_was(policy):
    engine = Engine(budget(100, policy))
    for number in range(100):
        say(engine, f"old-{number}", range(5))
    before = dict(View(engine).describe(10))
    flood(engine, 40_000, 1e6)
    assert dict(View(engine).describe(10)) == before
    assert (engine.counts.accepted, engine.counts.dropped) == (40_500, {})
    assert engine.retention.counts.evictions == {
        "newcomer": 40_000,
        "least_worth": 0,
        "alerting": 0,
    }
    assert len(engine.fleet.table) < 40_000


@pytest.mark.parametrize(
    ("policy", "loser"),
    [("lfu", "few"), ("lru", "ancient"), ("exponential", "ancient"), ("power_law", "massed")],
)
def test_each_policy_evicts_its_own_least(policy, loser):
    engine = Engine(budget(3, policy))
    heard = listen(engine)
    say(engine, "ancient", np.linspace(0, 10 * HOUR, 19))
    say(engine, "massed", 11 * HOUR + np.arange(10))
    say(engine, "few", 100 * HOUR + np.arange(4))
    say(engine, "fresh", 100 * HOUR + np.arange(8))
    assert heard == [(loser, "least_worth")]


def test_the_exponential_policy_matches_its_recurrence_across_batches_and_drops():
    engine, lots = Engine(budget(1, "exponential", half_life=100)), []
    engine.retention.listeners.append(lots.append)
    say(engine, "a", [0, 10, 10, 5], [1, 2, 2, 3])  # a duplicate and a late one
    say(engine, "a", [50, 170])
    say(engine, "b", np.arange(400, 420))
    expected = sum(0.5 ** ((419 - time) / 100) for time in (0, 10, 50, 170))
    assert math.exp(lots[0].worth[0]) == pytest.approx(expected)


def test_of_two_feeds_used_alike_the_one_that_persistence_could_forecast_goes():
    times, random = 60.0 * np.arange(200), np.random.default_rng(1)
    for order in (1, -1):
        engine = Engine(budget(1))
        feeds = [("walk", random.normal(size=200).cumsum()), ("wave", np.sin(np.arange(200) / 2))]
        for name, values in feeds[::order]:
            say(engine, name, times, values)
        assert engine.fleet.names == ["wave"]


def test_a_feed_that_keeps_returning_earns_the_place_of_a_dead_one():
    engine = Engine(budget(1))
    heard = listen(engine)
    say(engine, "dead", range(10))
    for hour in range(1, 6):
        say(engine, "new", [hour * HOUR])
    assert heard == [("new", "newcomer"), ("new", "newcomer"), ("dead", "least_worth")]
    assert (engine.retention.counts.returns, engine.retention.counts.loss) == (2, 2.0)


def test_declared_and_pinned_feeds_and_roles_are_never_evicted():
    feeds = {
        "named": FeedSettings(),
        "pin/*": FeedSettings(pinned=True),
        "loose": FeedSettings(pinned=False),
        "busy*": FeedSettings(counter=False),
    }
    roles = {"room": RoleSettings(feeds={"motion": RoleInput()})}
    engine = Engine(budget(5, feeds=feeds, roles=roles))
    for name in ("named", "pin/a", "loose", "motion"):
        say(engine, name, [0], [1])
    for number in range(9):
        say(engine, f"busy{number}", range(100))
    assert {n for n in engine.fleet.names if "busy" not in n} == {
        "named",
        "pin/a",
        "motion",
        "room",
    }
    assert len(engine.fleet) == 5


def test_a_flood_is_still_screened_by_its_declarations_and_remembered():
    engine = Engine(budget(10, feeds={"once-1?": FeedSettings(on_off=True)}))
    heard = listen(engine)
    flood(engine, 20_000, 0)
    assert engine.counts.dropped == {"out_of_range": 10}
    assert len({*dict(heard), *engine.fleet.names}) == len(heard) + 10 == 20_000
    flood(engine, 1000, 1)
    assert engine.retention.counts.returns > 200  # the table has 16,384 places


def test_pinned_feeds_stop_at_the_budget_but_a_named_one_still_gets_in():
    engine = Engine(budget(3, feeds={"*": FeedSettings(pinned=True), "named": FeedSettings()}))
    flood(engine, 10, 0)
    say(engine, "named", [1])
    assert engine.fleet.names == ["once-0", "once-1", "once-2", "named"]
    assert engine.counts.dropped == {"feed_limit": 7}


@pytest.mark.parametrize("policy", POLICIES)
def test_a_feed_that_went_stale_within_the_history_outlasts_busier_ones(policy):
    spans = {"quiet": 100, "a": 3000, "b": 3000}
    frame = pd.concat(
        pd.DataFrame({"time": 60.0 * np.arange(n), "feed": name, "value": np.sin(np.arange(n))})
        for name, n in spans.items()
    )
    result = replay(frame, settings=budget(2, policy))
    assert "quiet" in result.tracker.feeds
    assert result.alerts.query("alert == 'stale'").feed.tolist() == ["quiet"]


def test_dead_feeds_cannot_take_more_than_half_the_budget():
    engine = Engine(budget(4, "lru"))
    heard = listen(engine)
    for number in range(4):
        say(engine, f"dead{number}", number + 60.0 * np.arange(50))
    assert len(engine.watch(1e6)) == 4
    for number in range(4):
        say(engine, f"live{number}", 1e6 + 10 * number + np.arange(5))
    assert sorted(engine.fleet.names) == ["dead2", "dead3", "live2", "live3"]
    assert heard[:2] == [("dead0", "alerting"), ("dead1", "alerting")]


def test_a_grid_names_the_right_feeds_while_slots_change():
    frame = pd.DataFrame({"time": np.arange(40.0), "feed": [f"f{n}" for n in range(40)]})
    grid = replay(frame.assign(value=frame.time + 0.5), every=1, settings=budget(3)).beliefs
    assert len(grid) >= 40
    assert (grid.q50 == grid.feed.astype(str).str[1:].astype(float) + 0.5).all()


def test_a_challenger_is_still_scored_after_its_feed_returns():
    from river.time_series import HoltWinters

    tracker = Tracker(budget(1), challengers={"holt": HoltWinters(0.5)})
    for time in range(30):
        tracker.update("ab"[time % 2], time**0.5, time)
    assert np.isfinite(tracker.challengers().loc["holt", "model_mae_ratio"])


def test_an_evicted_feed_gives_up_its_plot():
    engine = RecordingEngine(budget(1, "lru"))
    say(engine, "a", range(5))
    say(engine, "b", range(10, 14))
    assert [len(engine.history.recent(name)) for name in "ab"] == [0, 4]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(POLICIES), st.integers(1, 12), st.integers(1, 60), st.integers(0, 99))
def test_every_feed_is_whole_and_every_score_is_counted(policy, size, batch_size, seed):
    random, names = np.random.default_rng(seed), [f"f{number}" for number in range(25)]
    feeds = random.zipf(1.3, 200) % 25
    whole = Batch.of(names, feeds, np.arange(200), random.normal(size=200))
    engine, scored, since = Engine(budget(size, policy)), 0, {}
    heard = listen(engine)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(admission, "OVERFLOW", 3)
        patch.setattr("stalewise.pipeline.retention.budget.OVERFLOW", 3)
        for first in range(0, 200, batch_size):
            forecasts = engine.ingest(whole[first : first + batch_size], forecasts=True).forecasts
            scored += np.count_nonzero(~np.isnan(forecasts[:, 0]))
            since |= {name: first + batch_size for name, _ in heard}
            heard.clear()
            assert len(engine.fleet) <= size
    assert View(engine).fleet_tally()["scored"] == View(engine).overall().scored[0] == scored
    assert len(engine.fleet) + engine.retention.counts.evicted == 200 - scored
    for slot, name in enumerate(engine.fleet.names):
        alone = Engine()
        alone.ingest(whole[(feeds == names.index(name)) & (whole.times >= since.get(name, 0))])
        assert engine.fleet.slots[name] == slot
        assert engine.fleet.table[slot].tobytes() == alone.fleet.table[0].tobytes()


def test_a_stored_key_means_the_same_name_in_every_release():
    names = ["", "a", "foobar", "ü"]
    known = [0xCBF29CE484222325, 0xAF63DC4C8601EC8C, 0x85944171F73967E8]  # FNV-1a's test vectors
    assert keys(names).tolist()[:3] == [key ^ (key >> 32) for key in known]
    assert (keys(PackedNames(pa.array(["left out", *names])[1:])) == keys(names)).all()
