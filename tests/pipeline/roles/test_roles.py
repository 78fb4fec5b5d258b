import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from stalewise.api import (
    FeedSettings,
    InputError,
    RoleInput,
    RoleSettings,
    Settings,
    Tracker,
    replay,
)

HOUR, DAY = 3600.0, 86400.0


def room(feeds=None, declared=None, **role):
    inputs = feeds or {"motion": RoleInput()}
    return Settings(feeds=declared or {}, roles={"room": RoleSettings(feeds=inputs, **role)})


def z(tracker, at):
    return tracker.roles(at)["room"]["z"]


def alerts_of_room(result):
    return result.alerts[result.alerts.feed == "room"]


def test_a_role_starts_at_zero_and_one_contrary_reading_always_crosses_it():
    tracker = Tracker(room(kind="unitary"))
    assert z(tracker, 0) == 0
    for time in range(1000):
        tracker.update("motion", True, time)
    assert z(tracker, 13 * DAY) == 0.95
    tracker.update("motion", False, 13 * DAY)
    assert z(tracker, 13 * DAY) == -0.95


def test_a_dissipative_role_follows_its_held_input_and_then_relaxes():
    feeds = {"lux": RoleInput(above=300, polarity=-1)}
    tracker = Tracker(room(feeds, {"lux": FeedSettings(hold=1000)}, half_life=700))
    tracker.update("lux", 450, 100)
    stepped = -0.95
    for second in range(100, 6000):
        target = -0.95 if second < 1100 else 0
        stepped = target + (stepped - target) * 0.5 ** (1 / 700)
        if second % 500 == 0:
            assert z(tracker, second + 1) == pytest.approx(stepped, abs=1e-6)


def test_a_declared_rearm_is_dropped_and_counted_and_the_role_relaxes_by_itself():
    tracker = Tracker(room(declared={"motion": FeedSettings(rearm=True)}))
    tracker.update("motion", "ON", 0)
    assert tracker.update("motion", "OFF", 326).outcome == "rearm"
    assert tracker.counts == {"accepted": 1, "rearm": 1}
    assert z(tracker, 327) > 0.8
    assert 0 < z(tracker, 4 * HOUR) < 0.1


@pytest.mark.parametrize(
    ("spread", "polled", "suggested"), [(5, False, 326), (300, False, None), (0, True, None)]
)
def test_offs_after_a_constant_delay_are_suggested_to_be_a_rearm(spread, polled, suggested):
    random, tracker = np.random.default_rng(0), Tracker()
    rests = np.full(40, 326) if polled else random.exponential(HOUR, 40)
    times = np.c_[rests, 326 + random.uniform(-spread, spread, 40)].cumsum()
    tracker.update_many(pd.DataFrame({"time": times, "feed": "motion", "value": [1, 0] * 40}))
    found = tracker.describe("motion", times[-1])["role"]["suggested_rearm"]
    assert found == (None if suggested is None else pytest.approx(suggested, abs=5))


def test_zeros_and_ones_make_a_role_after_thirty_readings_and_another_value_undoes_it():
    tracker = Tracker()
    for time in range(30):
        assert time == 0 or "role" not in tracker.describe("f", time)
        tracker.update("f", time % 2, time)
    assert tracker.describe("f", 29)["role"]["z"] == 0.95
    tracker.update("f", 2, 30)
    assert "role" not in tracker.describe("f", 30)


def test_a_unitary_role_whose_feed_dies_after_one_reading_is_saturated():
    tracker = Tracker(room(kind="unitary"))
    tracker.update("motion", True, 0)
    assert tracker.watch(DAY) == []
    [finding] = tracker.watch(13 * DAY)
    assert finding.message.startswith("room is saturated: z has stayed above +0.9 for 2 d")
    assert "dissipative" in finding.message
    tracker.update("motion", False, 13 * DAY)
    assert tracker.alerts(13 * DAY).empty


def visits(seed=0):
    """A room that is used now and then, a detector that fires while it is, and the truth."""
    random = np.random.default_rng(seed)
    times = 60.0 * np.arange(6000)
    truth = (random.random(len(times)) < 0.01).cumsum() % 2
    fires = (random.random(len(times)) < 0.5 * truth).nonzero()[0]
    motion = pd.DataFrame({"time": times[fires] - 1, "feed": "motion", "value": 1})
    return pd.concat(
        [motion, pd.DataFrame({"time": times, "feed": "truth", "value": truth})]
    ).sort_values("time", ignore_index=True)


def test_scores_against_the_reference_agree_with_a_direct_count():
    tracker, seen = Tracker(room(reference="truth")), []
    for time, feed, value in visits()[:3000].itertuples(index=False):
        if feed == "truth":
            seen.append((z(tracker, time), value))
        tracker.update(feed, value, time)
    (zs, truths), before = np.transpose(seen[1:]), np.array(seen)[:-1, 1]

    def auc(scores):
        on, off = scores[truths == 1], scores[truths == 0]
        return mannwhitneyu(on, off).statistic / len(on) / len(off)

    scores = tracker.roles()["room"]["scores"]
    assert scores["brier"] == pytest.approx(np.mean(((zs + 1) / 2 - truths) ** 2))
    assert scores["persistence_brier"] == pytest.approx(np.mean((before - truths) ** 2))
    assert scores["persistence_auc"] == pytest.approx(auc(before))
    assert scores["auc"] == pytest.approx(auc(zs), abs=0.003)
    assert scores["rounded_auc"] == pytest.approx(auc(zs.round(2)), abs=0.003)
    assert scores["auc"] > 0.9


def test_a_good_score_that_rests_on_ripples_is_inverted():
    hold = {"motion": FeedSettings(hold=0)}
    result = replay(visits(), settings=room(declared=hold, reference="truth", half_life=1000 * DAY))
    assert result.tracker.roles()["room"]["scores"]["auc"] > 0.9
    [message] = alerts_of_room(result).query("alert == 'inverted'").message
    assert "ripples" in message


def test_a_role_is_no_feed_and_no_feed_can_take_its_name():
    tracker = Tracker(room())
    assert tracker.update("room", 1, 0).outcome == "bad_feed"
    tracker.update("motion", 1, 0)
    assert tracker.feeds == ("motion",)
    assert list(tracker.scores().index) == list(tracker.beliefs(0).index) == ["motion"]


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="from 1 to 16 feeds"):
        RoleSettings(feeds={})
    with pytest.raises(ValueError, match="both a role and a feed"):
        room({"room": RoleInput()})
    with pytest.raises(InputError, match="polarity"):
        Tracker(room({"motion": RoleInput(polarity=2)}))


def test_real_detectors_without_their_offs_pin_a_unitary_role_and_not_a_dissipative_one(data):
    ons = pd.read_csv(data / "feeds/event-kasteren.csv.gz").query("value == 1").drop_duplicates()
    detectors = [rows for _, rows in ons.groupby("feed") if len(rows) >= 60]
    assert len(detectors) > 15
    relaxed = []
    for rows in detectors:
        rows = rows.assign(feed="motion").reset_index(drop=True)
        flagged = alerts_of_room(replay(rows, settings=room(kind="unitary")))
        assert flagged.alert[flagged.time <= rows.time[49]].tolist() == ["saturated"]

        tracker, after_a_rest = Tracker(room()), rows.time.diff()[30:].idxmax()
        tracker.update_many(rows[:after_a_rest])
        relaxed.append(z(tracker, rows.time[after_a_rest]))
        tracker.update("motion", 1, rows.time[after_a_rest])
        assert z(tracker, rows.time[after_a_rest]) == 0.95
        assert z(tracker, rows.time[after_a_rest] + 14 * DAY) < 0.01
    assert np.median(relaxed) < 0.05


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_light_level_tells_real_occupancy_unless_its_polarity_is_flipped(data, polarity):
    light = pd.read_csv(data / "feeds/sensor-occupancy.csv.gz").query("feed == 'light'")
    history = pd.concat(
        [light, pd.read_csv(data / "feeds/event-occupancy.csv.gz")], ignore_index=True
    )
    settings = room({"light": RoleInput(above=300, polarity=polarity)}, reference="occupancy")
    result = replay(history, settings=settings)
    auc = result.tracker.roles()["room"]["scores"]["auc"]
    inverted = "inverted" in set(alerts_of_room(result).alert)
    assert (auc > 0.95 and not inverted) if polarity == 1 else (auc < 0.05 and inverted)
