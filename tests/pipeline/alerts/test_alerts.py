import numpy as np
import pandas as pd
import pytest

from stalewise.api import FeedSettings, RoleInput, RoleSettings, Settings, Tracker, replay

HOUR, DAY = 3600.0, 86400.0


def table(times, values, feed="f"):
    return pd.DataFrame({"time": np.asarray(times, float), "feed": feed, "value": values})


def raised(frame, until=None, **declared):
    """(alert, time) for feed "f", in a replay that another feed keeps going until some time."""
    clock = [] if until is None else [table([until], [0.5], "clock")]
    settings = Settings(feeds={"f": FeedSettings(**declared)} if declared else {})
    alerts = replay(pd.concat([frame, *clock], ignore_index=True), settings=settings).alerts
    alerts = alerts[alerts.feed == "f"]
    return list(zip(alerts.alert, alerts.time, strict=True))


def kinds(alerts):
    return [alert for alert, _ in alerts]


def sensor(readings, seed=0):
    values = 21 + np.random.default_rng(seed).normal(0, 0.2, readings).cumsum()
    return table(60 * np.arange(readings), values.round(2))


def nights(count):
    starts = DAY * np.arange(count)
    return table(np.c_[starts, starts + 8 * HOUR].ravel(), [1, 0] * count)


def test_a_silence_is_stale_at_the_time_it_fell_due():
    feed = sensor(300)
    [(alert, time)] = raised(feed, until=DAY)
    assert alert == "stale"
    assert 3 * 60 < time - feed.time.iloc[-1] < 10 * 60


def test_readings_with_no_value_do_not_keep_a_feed_fresh():
    feed = sensor(100)
    nothing = table(6000 + 60 * np.arange(60), np.nan)
    assert kinds(raised(pd.concat([feed, nothing], ignore_index=True))) == ["stale"]


def test_a_young_undeclared_feed_raises_nothing():
    assert raised(sensor(10), until=30 * DAY) == []


def test_a_declared_hold_stands_in_for_history():
    assert raised(table([0], [4.0]), until=DAY, hold=600) == [("stale", 1200)]


def test_a_wallet_idle_for_as_long_as_it_often_is_raises_nothing():
    random = np.random.default_rng(0)
    gaps = np.where(np.arange(400) % 20 == 19, random.uniform(5, 9, 400) * DAY, 300)
    wallet = table(gaps.cumsum(), random.normal(0, 5, 400).cumsum())
    alerts = raised(wallet, until=wallet.time.iloc[-1] + 9 * DAY)
    assert [time for _, time in alerts if time > wallet.time[100]] == []


def test_log_normal_gaps_break_their_records_without_going_stale():
    random = np.random.default_rng(0)
    times = random.lognormal(4, 1.5, (300, 1000)).cumsum(axis=1)
    feeds = [table(each, 2.5, f"f{n}") for n, each in enumerate(times)]
    alerts = replay(pd.concat(feeds, ignore_index=True)).alerts
    ended = alerts.time > alerts.feed.map({f"f{n}": each[-1] for n, each in enumerate(times)})
    assert (~ended).sum() <= 3
    assert kinds(raised(table(times[0], 2.5), until=3 * times[0, -1]))[-1] == "stale"


def test_one_old_outage_does_not_blind_the_alert():
    feed = sensor(60_000)
    feed.loc[500:, "time"] += DAY
    first, second = raised(feed, until=feed.time.iloc[-1] + DAY)
    assert first[0] == second[0] == "stale"
    assert second[1] - feed.time.iloc[-1] < HOUR


def test_a_value_that_stops_moving_is_frozen_until_it_moves():
    feed, tracker = sensor(500), Tracker()
    feed.loc[300:450, "value"] = feed.value[300]
    tracker.update_many(feed[:451])
    [message] = tracker.alerts(at=feed.time[450]).message
    assert f"frozen: the last 151 readings were all {feed.value[300]}" in message
    tracker.update_many(feed[451:])
    assert tracker.alerts(at=feed.time[499]).empty


def test_a_value_that_never_moved_is_not_frozen():
    assert raised(table(60 * np.arange(1000), 20.0)) == []


def test_a_bedroom_is_saturated_by_three_days_and_not_by_a_night():
    assert raised(nights(15), until=15 * DAY) == []
    stuck = pd.concat([nights(15), table([15 * DAY, 18 * DAY], [1, 0])], ignore_index=True)
    [time] = [time for alert, time in raised(stuck) if alert == "saturated"]
    assert 15 * DAY + 16 * HOUR < time < 18 * DAY


def test_a_polled_detector_that_sticks_on_is_saturated():
    times = 600 * np.arange(3000)
    on = (times % DAY < 2 * HOUR) | (times > 15 * DAY)
    [(alert, time)] = raised(table(times, on.astype(int)))
    assert alert == "saturated"
    assert 15 * DAY < time < 16 * DAY


def test_an_evenly_paced_detector_of_only_ons_is_saturated_by_its_50th():
    assert raised(table(300 * np.arange(200), 1), feed_class="event") == [("saturated", 300 * 49)]


def test_ons_that_come_in_visits_are_not_saturated():
    gaps = np.where(np.arange(2000) % 10, 40, np.random.default_rng(0).uniform(1, 5, 2000) * HOUR)
    assert "saturated" not in kinds(raised(table(gaps.cumsum(), 1), feed_class="event"))


def test_ons_at_random_times_are_saturated_only_once_they_turn_steady():
    gaps = np.r_[np.random.default_rng(0).exponential(900, 10_000), np.full(3000, 60)]
    [(alert, time)] = raised(table(gaps.cumsum(), 1), feed_class="event")
    assert alert == "saturated"
    assert time > gaps[:10_000].sum()


def test_a_declared_feed_or_role_that_never_speaks_is_starved():
    roles = {"hall": RoleSettings(feeds={"hall/moton": RoleInput()})}
    feeds = {"ghost": FeedSettings(), "f": FeedSettings(), "any/*": FeedSettings()}
    result = replay(sensor(100), settings=Settings(feeds=feeds, roles=roles))
    assert set(result.alerts.feed) == {"ghost", "hall", "hall/moton"}
    assert set(result.alerts.alert) == {"starved"}
    result.tracker.update("hall/moton", True, 6000)
    assert list(result.tracker.alerts(at=6000).feed) == ["ghost"]


def test_a_draining_wallet_passes_its_threshold_in_mid_silence():
    drawn = np.random.default_rng(0).uniform(0.005, 0.015, 400).cumsum()
    wallet = table(HOUR * np.arange(400), drawn[-1] + 0.52 - drawn)
    alerts = raised(wallet, until=420 * HOUR, below=0.5)
    [time] = [time for alert, time in alerts if alert == "threshold"]
    assert 401 * HOUR <= time < 404 * HOUR


def test_a_value_that_hovers_at_its_limit_does_not_flap():
    noise = np.random.default_rng(0).normal(0, 0.5, 600)
    level = np.r_[np.full(200, 20.0), np.full(200, 30.2), np.full(200, 20.0)]
    settings = Settings(feeds={"f": FeedSettings(above=30.0)})
    result = replay(table(60 * np.arange(600), level + noise), settings=settings)
    assert list(result.alerts.alert) == ["threshold"]
    assert result.tracker.alerts(at=36_000).empty


def contrary(tracker, pick, readings):
    """Readings that are chosen after a look at the forecast."""
    start, alerts = tracker.last_time("f"), []
    for time in start + 60 * np.arange(1, readings + 1):
        alerts += tracker.update("f", pick(tracker.forecast("f", time)), time).alerts
    return [finding.alert.label for finding in alerts]


def test_intervals_that_keep_missing_are_miscalibrated_until_they_stop():
    tracker = Tracker()
    tracker.update_many(sensor(300))
    assert contrary(tracker, lambda f: f.q95 + 0.05 * (f.q95 - f.q05), 30)[:1] == ["miscalibrated"]
    contrary(tracker, lambda f: f.q50 + 0.01, 100)
    assert "miscalibrated" not in set(tracker.alerts(at=tracker.last_time("f")).alert)


def test_intervals_that_fail_again_and_again_are_told_twice():
    tracker, told = Tracker(), []
    tracker.update_many(sensor(300))
    for _ in range(4):
        told += contrary(tracker, lambda f: f.q95 + 0.05 * (f.q95 - f.q05), 20)
        told += contrary(tracker, lambda f: f.q50 + 0.01, 150)
    assert told.count("miscalibrated") == 2


def test_a_belief_that_keeps_losing_to_persistence_is_unskilled_until_it_stops():
    # Each gap is far longer than any before, so the belief expects far more than the usual step.
    gaps = np.r_[np.full(100, 1e-6), 1e-3 * 1.6 ** np.arange(55)]
    steps = np.random.default_rng(0).normal(1, 0.05, 4000)
    result = replay(table(np.r_[gaps, np.full(3845, 60)].cumsum(), steps.cumsum()))
    [message] = result.alerts.query("alert == 'unskilled'").message
    assert "lost to persistence" in message
    assert result.tracker.alerts(at=result.tracker.last_time("f")).empty


def healthy(kind, random, readings=10_000):
    gaps = [
        np.full(readings, 60.0),
        random.exponential(60, readings),
        random.lognormal(4, 0.8, readings),
    ]
    gaps = gaps[random.integers(3)]
    steps = random.normal(0, 1, readings)
    values = {
        "wiener": lambda: (steps * np.sqrt(gaps)).cumsum(),
        "reverting": lambda: pd.Series(steps).ewm(alpha=0.1).mean().round(2) + 20,
        "regime": lambda: (
            steps + random.normal(0, 8, readings)[(random.random(readings) < 0.01).cumsum()]
        ),
        "wallet": lambda: (random.lognormal(2, 1, readings) * np.sign(steps)).cumsum().round(2),
        "detector": lambda: np.arange(readings) % 2,
        "polled": lambda: (random.random(readings) < 0.2).cumsum() % 2,
    }[kind]()
    return gaps.cumsum(), values


def test_fewer_than_one_healthy_feed_in_a_hundred_raises_anything_but_a_real_leap():
    random, alerting = np.random.default_rng(0), set()
    for kind in ("wiener", "reverting", "regime", "wallet", "detector", "polled"):
        feeds = [table(*healthy(kind, random), f"{kind}{n}") for n in range(50)]
        ends = {feed.feed[0]: feed.time.iloc[-1] for feed in feeds}
        alerts = replay(pd.concat(feeds, ignore_index=True)).alerts
        if kind in ("regime", "wallet"):  # these do leap outside all that they have shown
            leaps = alerts.alert.isin(["jumped", "drifted"])
            assert leaps.sum() < len(feeds) / 5
            alerts = alerts[~leaps]
        alerts = alerts[alerts.time <= alerts.feed.map(ends)]
        alerting |= set(alerts.feed)
    assert len(alerting) < 3, alerting


@pytest.mark.parametrize("seed", range(3))
def test_live_and_replay_raise_the_same_alerts_at_the_same_times(seed):
    random = np.random.default_rng(seed)
    probe = sensor(400, seed).assign(feed="probe")
    probe.loc[200:260, "value"] = probe.value[200]
    probe.loc[300:, "time"] += 5 * HOUR
    changes = np.r_[random.uniform(30, 90, 101), 9 * HOUR, 60].cumsum()
    door = table(changes, [1, 0] * 50 + [1, 0, 1], "door")
    wallet = table(600 * np.arange(40), 4.8 - 0.1 * np.arange(40), "wallet")
    settings = Settings(
        feeds={"wallet": FeedSettings(below=0.5), "ghost": FeedSettings()},
        roles={"home": RoleSettings(feeds={"door": RoleInput()}, kind="unitary")},
    )
    history = pd.concat([probe, door, wallet]).sort_values("time", kind="stable", ignore_index=True)
    replayed = replay(history, settings=settings).alerts
    assert {"frozen", "stale", "saturated", "threshold", "starved"} <= set(replayed.alert)

    tracker, found, now = Tracker(settings), [], 0.0
    for time, feed, value in history.itertuples(index=False):
        for tick in [now, *sorted(random.uniform(now, time, random.integers(3)))]:
            found += tracker.watch(tick)
        found += tracker.update(feed, value, time).alerts
        now = time
    live = [
        (each.time, each.feed, each.alert.label, each.message)
        for each in sorted(found + tracker.watch(now))
    ]
    columns = replayed[["time", "feed", "alert", "message"]]
    assert live == list(columns.itertuples(index=False, name=None))
