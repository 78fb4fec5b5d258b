import numpy as np
import pytest

from stalewise.pipeline.engine.playback import play
from tests.helpers.feeds import Feed
from tests.helpers.product import batch_of, engine_with
from tests.helpers.wallets import DAY, HOUR, MONDAY, wallet

KINDS = ("approaching", "outflow", "burn", "shortfall")


def raised(feed, **declared):
    alerts = play(engine_with(**declared), [batch_of([feed])]).alerts
    return [each for each in alerts if each.alert.label in KINDS]


def labels(feed, **declared):
    return [(each.alert.label, each.time) for each in raised(feed, **declared)]


def until_half_full(feed):
    return feed.rows(slice(np.flatnonzero(feed.values > 60)[-1] + 1))


def then(feed, values, gap=600.0):
    times = feed.times[-1] + gap * np.arange(1, len(values) + 1)
    return Feed(np.r_[feed.times, times], np.r_[feed.values, values])


@pytest.mark.parametrize("poll", [0, 600, HOUR])
def test_a_healthy_wallet_raises_nothing(poll):
    assert [labels(wallet(seed, poll=poll, weekend=0.3)) for seed in range(5)] == [[]] * 5


@pytest.mark.parametrize("poll", [0, 600])
def test_within_warns_once_for_each_approach(poll):
    feed = wallet(1, poll=poll)
    falls = feed.times[1:][(feed.values[1:] < 30) & (feed.values[:-1] >= 30)]
    found = raised(feed, below=30, within=DAY)
    leads = falls - [each.time for each in found][: len(falls)]
    assert len(falls) >= 8 and len(found) - len(falls) <= 1
    assert (leads > 16 * HOUR).all() and (leads < 34 * HOUR).all()
    assert "is approaching 30: it gets there in" in found[-1].message


def test_within_alone_warns_of_running_dry_even_in_a_silence():
    engine, hours = engine_with(within=10 * HOUR), np.arange(60.0)
    assert engine.ingest(batch_of([Feed(MONDAY + HOUR * hours, 100 - hours)])).alerts == []
    found = [each for each in engine.watch(MONDAY + 99 * HOUR) if each.alert.label != "stale"]
    assert [(each.alert.label, each.evidence.limit) for each in found] == [("approaching", 0)]
    assert 90 <= (found[0].time - MONDAY) / HOUR < 97


def test_within_warns_of_a_feed_that_does_not_drain():
    times = np.arange(0, 12 * DAY, 900)
    room = 20 - 5 * np.cos(2 * np.pi * times / DAY)  # over 24 from 09:30 to 14:30
    found = raised(Feed(MONDAY + times, room), above=24, within=3 * HOUR)
    hours = [(each.time - MONDAY) / HOUR % 24 for each in found if each.time > MONDAY + 7 * DAY]
    assert hours == pytest.approx([6.6] * 5, abs=1)


def test_a_theft_alerts_at_that_reading_and_does_not_raise_the_burn_rate():
    before = until_half_full(wallet(2))
    feed = then(before, [0.01 * before.values[-1]])
    [found] = raised(feed)
    assert (found.alert.label, found.time) == ("outflow", feed.times[-1])
    assert "(99% of" in found.message
    engine = engine_with()
    engine.ingest(batch_of([feed]))
    assert engine.fleet.states["drain"]["burn"]["rates"][0, -1] * DAY == pytest.approx(20, rel=0.1)
    engine.watch(feed.times[-1] + 2 * HOUR)
    assert "outflow" not in [each.alert.label for each in engine.alerts(feed.times[-1] + 2 * HOUR)]


def test_a_stray_zero_alerts_until_the_next_reading_undoes_it():
    before = until_half_full(wallet(2))
    engine = engine_with()
    alerts = engine.ingest(batch_of([then(before, [0.0, before.values[-1]])])).alerts
    assert [each.alert.label for each in alerts] == ["outflow"]
    assert engine.alerts(before.times[-1] + 1200) == []


def test_what_is_spent_during_an_outage_is_no_theft():
    before = until_half_full(wallet(2))
    assert labels(then(before, [before.values[-1] - 42], gap=2 * DAY)) == []


@pytest.mark.parametrize("top_up", [0.5, 1e6])
def test_a_top_up_of_any_size_raises_nothing(top_up):
    before = until_half_full(wallet(2))
    assert labels(then(before, before.values[-1] + top_up - 0.14 * np.arange(50))) == []


def test_a_leap_in_spending_alerts_once_and_clears_when_it_ends():
    before = until_half_full(wallet(3))
    leap = then(before, before.values[-1] - 1.0 * np.arange(1, 31))  # seven times the rate
    [found] = raised(leap)
    assert found.alert.label == "burn" and found.time - before.times[-1] < 3 * HOUR
    assert found.evidence.spent / found.evidence.usual == pytest.approx(7, rel=0.3)
    engine, calm = engine_with(), then(leap, leap.values[-1] - 0.14 * np.arange(1, 100))
    engine.ingest(batch_of([calm]))
    assert engine.alerts(calm.times[-1]) == []


@pytest.mark.parametrize(("balance", "declared"), [(5000.0, {}), (1.0, {"drains": True})])
def test_an_idle_treasury_that_is_emptied_alerts(balance, declared):
    idle = Feed(MONDAY + HOUR * np.arange(200), np.full(200, balance))
    assert labels(then(idle, [0.0]), **declared) == [("outflow", idle.times[-1] + 600)]


def test_a_counters_first_reset_is_no_outflow():
    hours = np.arange(500.0)
    assert labels(then(Feed(MONDAY + HOUR * hours, hours), [0.0, 1.0])) == []


def test_a_top_up_that_is_swept_between_two_polls_is_a_shortfall():
    feed = wallet(2)
    before = feed.rows(slice(np.flatnonzero(np.diff(feed.values) > 0)[-1] + 1))
    assert labels(then(before, [25.0])) == [("shortfall", before.times[-1] + 600)]
    assert labels(then(before, [97.0])) == []


def test_a_battery_that_charges_over_many_readings_has_no_shortfall():
    day = np.r_[np.linspace(100, 30, 130), np.linspace(35, 95, 14)]
    assert labels(Feed(600.0 * np.arange(20 * len(day)), np.tile(day, 20))) == []


def test_the_end_of_a_shower_is_no_outflow():
    hours = np.zeros(60 * 24)
    for day, rain in enumerate([(2, 1, 2), (1, 2, 1), (2, 1.5, 2), (1, 2, 1), (5,)], 1):
        hours[day * 270 : day * 270 + len(rain)] = rain
    assert labels(Feed(3600.0 * np.arange(len(hours)), hours)) == []


def test_alerts_do_not_depend_on_the_batches():
    before = until_half_full(wallet(2, days=15))
    feed, engine = then(before, [1.0]), engine_with(below=30, within=DAY)
    parts = np.array_split(np.arange(len(feed.times)), 37)
    stepped = [each for rows in parts for each in engine.ingest(batch_of([feed.rows(rows)])).alerts]
    assert stepped == engine_with(below=30, within=DAY).ingest(batch_of([feed])).alerts != []
