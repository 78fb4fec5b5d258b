"""The hold, and the regular grid."""

import numpy as np
import pandas as pd
import pytest

from stalewise.api import replay
from tests.helpers.feeds import Feed
from tests.helpers.product import engine_with, forecast

HOUR = 3600.0


def after(feed, ages, reading_arrives=False, **declared):
    engine = engine_with(**declared)
    forecast([feed], engine)
    return engine.beliefs(feed.times[-1] + np.array(ages), reading_arrives=reading_arrives)


def test_the_value_is_held_until_the_hold_ends(assorted):
    walk = assorted["walk"]
    beliefs = after(walk, [0, HOUR, HOUR + 1], hold=HOUR)
    np.testing.assert_array_equal(beliefs.held[0], [walk.values[-1], walk.values[-1], np.nan])
    assert list(beliefs.age[0]) == [0, HOUR, HOUR + 1]


def test_a_learned_hold_covers_the_usual_gaps_and_no_outage(assorted):
    times, values = assorted["walk"]
    usual, with_outage = np.quantile(np.diff(times), 0.95), times + 1e6 * (times > times[400])
    held = after(Feed(with_outage, values), [usual, 2 * usual + 1]).held[0]
    assert list(np.isfinite(held)) == [True, False]


def test_a_hold_never_narrows_the_belief_about_a_sampled_feed(assorted):
    ages = [1, 600, HOUR, 9 * HOUR]
    held, unheld = (after(assorted["walk"], ages, hold=hold) for hold in (10 * HOUR, 0))
    assert np.array_equal(held.quantiles, unheld.quantiles)


def test_an_on_change_feed_is_unchanged_within_its_hold_and_ages_from_its_end(assorted):
    walk = assorted["walk"]
    held = after(walk, [1, 24 * HOUR, 25 * HOUR], hold=24 * HOUR, reports="on_change").quantiles[0]
    assert (held[:2] == walk.values[-1]).all()
    assert held[2] == pytest.approx(after(walk, [HOUR]).quantiles[0, 0], abs=0.1)


def test_the_forecast_for_a_reading_uses_the_whole_gap(assorted):
    declared = after(assorted["walk"], [600], True, hold=HOUR, reports="on_change")
    assert np.array_equal(declared.quantiles, after(assorted["walk"], [600]).quantiles)


def test_a_switch_that_alternates_is_taken_to_report_its_changes(assorted):
    door = Feed(assorted["walk"].times, np.arange(800) % 2.0)
    soon, much_later = after(door, [600, 1e7]).mean[0]
    assert soon == 1
    assert much_later == pytest.approx(0.5, abs=0.1)
    assert after(door, [600], reading_arrives=True).mean[0, 0] < 0.05
    assert after(door, [600], reports="sample").mean[0, 0] < 0.5


def test_the_grid_has_each_feed_from_its_first_reading_to_the_end_of_the_history():
    frame = pd.DataFrame(
        [(30, "a", 5.0), (120, "a", 6.0), (130, "b", 2.0), (300, "b", 3.0)],
        columns=["time", "feed", "value"],
    )
    grid = replay(frame, every="1min").beliefs.set_index("time")
    a, b = (grid[grid.feed == name] for name in "ab")
    assert a.age.to_dict() == {60: 30, 120: 0, 180: 60, 240: 120, 300: 180}
    assert a.held.dropna().to_dict() == {120: 6, 180: 6}
    assert b.age.to_dict() == {180: 50, 240: 110, 300: 0}


def test_a_fine_grid_and_a_coarse_one_agree_where_they_meet(assorted):
    frame = pd.DataFrame({"time": assorted["walk"].times, "value": assorted["walk"].values})
    fine, coarse = (replay(frame, every=step).beliefs.set_index("time") for step in (60, HOUR))
    assert len(coarse) > 100
    pd.testing.assert_frame_equal(fine.loc[coarse.index], coarse)
