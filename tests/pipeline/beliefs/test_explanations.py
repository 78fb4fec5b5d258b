"""An explanation says true things about a feed whose law is known."""

import re

import numpy as np
import pytest

from stalewise.pipeline.views.view import View
from tests.helpers.feeds import Feed
from tests.helpers.product import engine_with, forecast
from tests.helpers.simulated import PACE, diffusion

N = 1500
TIMES = PACE * np.arange(N)
NOISE = np.random.default_rng(0).normal(size=N)


def explained(feed, **declared):
    engine = engine_with(**declared)
    forecast([feed], engine)
    return View(engine).explanations().json()


def stated(pattern, feed):
    words = explained(feed)["hypothesis"]
    found = re.search(pattern.replace("#", r"(-?[\d.,]*\d)"), words)
    assert found, words
    return [float(number.replace(",", "")) for number in found.groups()]


def typically(pattern, **law):
    feeds = [diffusion(seed, N, **law).feed for seed in range(9)]
    fitting = [
        f for f in feeds if re.search(pattern.replace("#", ".*"), explained(f)["hypothesis"])
    ]
    assert len(fitting) >= 5, [explained(feed)["hypothesis"] for feed in feeds]
    return np.median([stated(pattern, feed) for feed in fitting], axis=0)


def test_a_walk_drifts_at_its_true_rate():
    assert typically("drifts # an hour$", reversion=0, noise=0) == pytest.approx([60**0.5], 0.15)


def test_a_noisy_walk_has_its_drift_and_its_noise_told_apart():
    told = typically("drifts # an hour, noise #", reversion=0, noise=0.7)
    assert told == pytest.approx([60**0.5, 0.7], 0.2)


@pytest.mark.parametrize("reversion", [0.07, 0.25])
def test_a_reverting_feed_has_its_level_and_half_life_stated(reversion):
    level, minutes = typically("reverts to #, halfway in # min", reversion=reversion, noise=0)
    assert level == pytest.approx(100, abs=1)
    assert minutes == pytest.approx(np.log(2) / reversion, 0.3)


@pytest.mark.parametrize(("words", "rate"), [("rises", 2.0), ("falls", -2.0)])
def test_a_steady_trend_has_its_rate_stated(words, rate):
    feed = Feed(TIMES, 1e4 + (rate + 0.3 * NOISE).cumsum())
    assert stated(f"{words} # an hour", feed) == pytest.approx([120], 0.1)


def test_a_small_rise_is_not_stated_where_leaps_have_gone_the_other_way():
    values = 5000 + (0.01 + 0.001 * NOISE).cumsum() - 1100 * (np.arange(N) // 300)
    told = stated("^has fallen from # to #", Feed(TIMES, values))
    assert told == pytest.approx([5000, 615], rel=0.01)


@pytest.mark.parametrize("since", [1, 10, 600])
def test_a_wallet_falls_between_top_ups_however_large_they_are(since):
    values = 20 - (0.01 + 0.001 * NOISE).cumsum() + 100 * (np.arange(N) >= N - since)
    told = stated("^falls # a day between top-ups", Feed(TIMES, values))
    assert told == pytest.approx([14.4], rel=0.1)


def test_a_meter_that_mostly_rests_has_its_rate_across_the_rests():
    values = ((np.arange(N) % 300 < 30) * (1 + 0.1 * NOISE)).cumsum()
    assert stated("^rises # an hour on average", Feed(TIMES, values)) == pytest.approx([6], 0.1)


@pytest.mark.parametrize("hour", [3, 12, 23])
def test_a_total_that_resets_daily_has_a_day_s_rise_stated_at_any_hour(hour):
    times = np.arange(0, 30 * 86400 + hour * 3600, 600.0)
    made = np.clip((times % 86400 / 3600 - 6) / 14, 0, 1) * (
        20 + NOISE[(times // 86400).astype(int)]
    )
    assert stated("^rises # a day", Feed(times, made.round(2))) == pytest.approx([20], 0.1)


def test_a_wallet_that_is_refilled_still_falls():
    values = 100 - (0.2 + 0.01 * NOISE).cumsum() % 70
    assert stated("^falls # an hour", Feed(TIMES, values)) == pytest.approx([12], 0.2)


@pytest.mark.parametrize("leap", [6, 1000])
def test_a_change_of_level_is_dated(leap):
    feed = Feed(TIMES, NOISE + leap * (np.arange(N) // 200 % 2))
    explanation = explained(feed)
    assert explanation["changed_at"] == TIMES[1400]
    assert stated("changed level near 1970-01-01 23:20 UTC, noise #", feed) == pytest.approx(
        [1], 0.3
    )


def test_plain_noise_has_no_change_and_its_true_size():
    assert explained(Feed(TIMES, 50 + NOISE))["changed_at"] is None
    assert stated("noise #", Feed(TIMES, 50 + NOISE)) == pytest.approx([1], 0.3)


def test_patterns_are_named_where_they_are_and_nowhere_else():
    hours, steps = 3600.0 * np.arange(N), np.arange(N)
    uneven = np.random.default_rng(1).exponential(1800, N).cumsum()
    feeds = {
        "follows the time of day": Feed(uneven, 9 * np.sin(uneven * 2 * np.pi / 86400) + NOISE),
        "has a cycle of 7 moves": Feed(TIMES, 10 * NOISE[steps % 7] + 0.1 * NOISE),
        "resets daily at 00:00 UTC": Feed(hours, steps % 24 + 0.1 * abs(NOISE)),
        "unchanged 75% of the time": Feed(TIMES, (NOISE * (steps % 4 == 0)).cumsum()),
    }
    plain = explained(Feed(uneven, NOISE.cumsum()))["hypothesis"]
    for words, feed in feeds.items():
        assert words in explained(feed)["hypothesis"]
        assert words.split()[0] not in plain


def test_rounded_noise_has_no_cycle():
    for readings in range(300, N, 100):
        steps = np.arange(readings)
        feed = Feed(3600.0 * steps, (100 - 0.04 * steps + NOISE[steps]).round())
        assert "cycle" not in explained(feed)["hypothesis"]


def test_a_switch_has_its_stays_or_its_share_stated():
    flips = np.tile([300.0, 3000.0], 50).cumsum()
    assert stated("on for # min and off for # min", Feed(flips, np.arange(100) % 2.0)) == [5, 50]
    coin = Feed(TIMES, 1.0 * (NOISE < 0.52))
    assert stated("is on #% of the time", coin) == pytest.approx([70], abs=4)


def test_confidence_fades_as_fast_as_the_feed_reverts():
    """An OU belief has half of the stationary variance after ln 2 / (2 rate)."""
    for reversion in (0.1, 0.5):
        feeds = (diffusion(seed, N, reversion=reversion, noise=0).feed for seed in range(9))
        half_life = np.median([explained(feed)["confidence_half_life"] for feed in feeds])
        assert half_life == pytest.approx(PACE * np.log(2) / (2 * reversion), rel=0.4)


def test_entropy_falls_as_the_feed_makes_its_law_plain():
    feed = diffusion(0, N, reversion=0, noise=0).feed
    assert explained(feed)["entropy_bits"] < explained(feed.rows(slice(3)))["entropy_bits"] - 1.5


@pytest.mark.parametrize("declared", ["accumulator", "event", "regime"])
def test_a_declared_class_is_kept_whatever_the_readings_say(declared):
    explanation = explained(Feed(TIMES, NOISE.cumsum()), feed_class=declared)
    assert explanation["class_probabilities"][declared] == pytest.approx(1)


def test_a_feed_that_has_not_moved_has_no_class():
    explanation = explained(Feed(TIMES[:5], np.full(5, 3.0)))
    assert (explanation["class"], explanation["hypothesis"]) == (
        None,
        "has not moved in 5 readings",
    )


def test_a_slow_fall_under_noise_is_stated():
    times = 1200.0 * np.arange(N)
    feed = Feed(times, np.rint(95 - 1.5 * times / 86400 + 0.3 * NOISE))
    assert stated("^falls # a day", feed) == pytest.approx([1.5], 0.2)


def test_a_daily_swing_has_its_ends_stated_and_confidence_that_outlasts_the_history():
    times = 1200.0 * np.arange(N)
    feed = Feed(times, 20 + 5 * np.sin(times * 2 * np.pi / 86400) + 0.1 * NOISE)
    told = stated("^swings between # and #; follows the time of day", feed)
    assert told == pytest.approx([15, 25], abs=0.5)
    assert explained(feed)["confidence_half_life"] is None


def test_a_floor_far_ahead_does_not_hide_that_confidence_fades():
    feed = Feed(TIMES, 100 - (0.01 + 0.005 * NOISE).cumsum())
    assert 64 * PACE < explained(feed, drains=True)["confidence_half_life"] < N * PACE
