"""The outlook beside the belief, what declarations do to it, and its scores by age."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from stalewise.api import FeedSettings, Settings
from stalewise.pipeline.beliefs.zones import Zone, local_time, zone_rule
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.simd.compiling import entry
from stalewise.simd.records import reader

HOUR, DAY = 3600.0, 86400.0
TIMES = 1.7e9 + np.arange(0, 20 * DAY, 600.0)
NOISE = np.random.default_rng(0).normal(size=TIMES.size)

zone_at = reader(Zone)


def heard(times, values, **declared):
    """With a feed for each row of `values`."""
    values = np.atleast_2d(values)
    engine = Engine(Settings(feeds={"*": FeedSettings(**declared)}))
    names, feeds = [f"f{row}" for row in range(len(values))], np.indices(values.shape)[0]
    engine.ingest(Batch.of(names, feeds.ravel(), np.tile(times, len(values)), values.ravel()))
    return engine


def test_a_silent_ledger_has_not_moved_but_its_outlook_has_tomorrows_spending():
    engine = heard(TIMES, 900 - (0.2 + 0.05 * NOISE).cumsum(), reports="on_change", hold=2 * DAY)
    last = engine.fleet.states["last_value"][0]
    assert engine.beliefs(TIMES[-1] + DAY).mean[0, 0] == last
    outlook = engine.beliefs(TIMES[-1] + DAY, outlook=True)
    assert outlook.mean[0, 0] == pytest.approx(last - 0.2 * 144, abs=1.5)


def test_a_ledger_with_weekly_transfers_is_not_expected_to_move_within_the_hour():
    random = np.random.default_rng(0)
    times = 1.7e9 + random.exponential(7 * DAY, 200).cumsum()
    engine = heard(times, 1e4 + random.normal(0, 100, 200).cumsum(), reports="on_change")
    hour, month = engine.beliefs(times[-1] + np.array([HOUR, 30 * DAY]), outlook=True).quantiles[0]
    assert (hour == engine.fleet.states["last_value"][0]).all()
    assert np.ptp(month) > 300


def test_the_outlook_of_a_sampled_feed_is_its_belief():
    engine, at = heard(TIMES, NOISE.cumsum()), TIMES[-1] + np.array([1, 600, HOUR, DAY])
    assert np.array_equal(engine.beliefs(at).quantiles, engine.beliefs(at, outlook=True).quantiles)


def test_a_slow_feed_that_speeds_up_has_its_fine_history_again():
    gaps = np.r_[np.full(300, 10.0), np.full(100, 6 * HOUR), np.full(6000, 10.0)]
    times = 1.7e9 + gaps.cumsum()

    def cycle(time):
        return np.sin(2 * np.pi * time / 1200)

    values = cycle(times) + np.where(np.arange(len(times)) < 300, 50, 0)
    later = times[-1] + np.array([200.0, 400.0, 600.0])
    assert heard(times, values).beliefs(later).mean[0] == pytest.approx(cycle(later), abs=0.05)


def test_the_outlook_of_a_light_that_reports_its_changes_has_its_usual_hours():
    times = (np.arange(20)[:, None] * DAY + [18 * HOUR, 23 * HOUR]).ravel() + 60 * NOISE[:40]
    engine = heard(times, np.arange(1, 41) % 2.0)
    noon, evening = engine.beliefs(21 * DAY + np.array([12, 20.5]) * HOUR, outlook=True).mean[0]
    assert noon < 0.15
    assert evening > 0.7


def test_declared_bounds_hold_before_the_feed_has_shown_them():
    values = np.linspace(50, 3, TIMES.size) + 0.02 * NOISE
    free, bounded = (
        heard(TIMES, values, **it) for it in ({"drains": False}, {"min": 1.0, "max": 60.0})
    )
    assert free.beliefs(TIMES[-1] + 3 * DAY).mean[0, 0] < 0
    belief = bounded.beliefs(TIMES[-1] + 3 * DAY, threshold=1.0)
    assert (belief.quantiles[0, 0, :4] == 1.0).all()
    assert belief.below[0, 0] == 0.0


def test_a_declared_counter_does_not_fall_with_its_jitter():
    values = 500 + 0.001 * np.arange(TIMES.size) + 0.3 * NOISE
    belief = heard(TIMES, values, counter=True).beliefs(TIMES[-1] + 6 * HOUR, threshold=values[-1])
    assert belief.below[0, 0] == 0.0


@pytest.mark.parametrize("declared", [{"min": 5.0, "max": 5.0}, {"zone": "Europe/Atlantis"}])
def test_impossible_declarations_are_refused(declared):
    with pytest.raises(ValueError, match=r"less than max|not a time zone"):
        FeedSettings(**declared)


@entry
def local_times(rule, times):
    for place, time in enumerate(times):
        times[place] = local_time(zone_at(rule, 0), time)


@pytest.mark.parametrize(
    "name", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata", "Israel"]
)
def test_the_local_clock_is_the_zones(name):
    times, zone = np.arange(1.6e9, 1.85e9, 5000.0), ZoneInfo(name)
    offsets = [datetime.fromtimestamp(time, zone).utcoffset().total_seconds() for time in times]
    local = times.copy()
    local_times(np.array([zone_rule(name)], Zone.dtype).view(np.uint8), local)
    assert (local - times == offsets).all()


def test_a_declared_zone_keeps_opening_hours_when_the_clocks_change():
    zone = ZoneInfo("Europe/Berlin")
    times = datetime(2026, 3, 5, tzinfo=zone).timestamp() + np.arange(0, 23.9 * DAY, 600.0)
    hours = np.array([datetime.fromtimestamp(time, zone).hour for time in times])
    values = 100.0 * ((hours >= 8) & (hours < 18)) + np.resize(NOISE, len(times))
    at = [datetime(2026, 3, 30, hour, tzinfo=zone).timestamp() for hour in (8, 18)]
    opened, closed = heard(times, values, zone="Europe/Berlin").beliefs(at).quantiles[0, :, 3]
    assert opened > 70 > 30 > closed
    opened, closed = heard(times, values).beliefs(at).quantiles[0, :, 3]
    assert opened < 30 < 70 < closed


def by_age(values, times=TIMES):
    sums = heard(times, values).fleet.states["tally"]["by_age"]
    return {name: sums[name].sum(axis=0) for name in sums.dtype.names}


def test_outlooks_are_scored_at_each_age_and_cover_nine_times_in_ten():
    times = 1.7e9 + np.arange(0, 150 * DAY, HOUR)
    sums = by_age(np.random.default_rng(1).normal(size=(40, times.size)).cumsum(axis=1), times)
    assert sums["scored"].min() > 400
    assert sums["covered"] / sums["scored"] == pytest.approx([0.9] * 3, abs=0.05)
    assert sums["model"] / sums["persistence"] == pytest.approx([0.97] * 3, abs=0.08)


def test_noise_is_forecast_better_than_by_persistence_at_the_same_age():
    """Persistence has the noise twice, which multiplies its loss by the root of 2."""
    sums = by_age(np.random.default_rng(1).normal(size=(40, TIMES.size)))
    assert sums["model"][:2] / sums["persistence"][:2] == pytest.approx([0.5**0.5] * 2, abs=0.08)


def test_a_switch_that_merely_alternates_has_no_skill_by_age():
    times = np.random.default_rng(2).exponential(1800, 40_000).cumsum()
    sums = by_age(np.arange(times.size) % 2.0, times)
    assert sums["model"][:2] / sums["persistence"][:2] == pytest.approx([1, 1], abs=0.15)


def test_outlooks_that_keep_missing_raise_miscalibrated():
    """The feed is plain noise, except at the times that its scored outlooks are about."""
    engine, random, raised = heard(TIMES, NOISE), np.random.default_rng(3), []
    for time in TIMES[-1] + 600.0 * np.arange(1, 4000):
        due = time in engine.fleet.states["pending"]["due"][0]
        batch = Batch.of(["f0"], [0], [time], [5.0 if due else random.normal()])
        raised += [each.message for each in engine.ingest(batch).alerts]
    assert any("of values an hour to a week ahead" in message for message in raised)


def test_a_door_that_flips_twice_a_day_is_scored_at_every_age():
    times = (np.arange(60)[:, None] * DAY + [8 * HOUR, 17 * HOUR]).ravel() + 900 * NOISE[:120]
    assert (by_age(np.arange(120) % 2.0, times)["scored"] >= [10, 10, 4]).all()
