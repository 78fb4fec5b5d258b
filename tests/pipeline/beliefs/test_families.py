"""One conformance suite for every family of hypotheses, and the feed that each one is for."""

from typing import get_args

import numpy as np
import pytest

from stalewise.pipeline.beliefs.families import Family
from stalewise.pipeline.settings import FamilyName
from tests.helpers.feeds import Feed
from tests.helpers.measures import MEAN, covered, persistence, quantile_loss
from tests.helpers.product import engine_with, forecast
from tests.helpers.simulated import diffusion, regimes

FAMILIES = get_args(FamilyName)
LEFT_OUT = {
    "none": FAMILIES,
    **{f"only {name}": tuple(set(FAMILIES) - {name}) for name in FAMILIES},
    **{f"without {name}": (name,) for name in FAMILIES},
}
N = 2000


def test_the_settings_name_every_family():
    assert [family.name.lower() for family in Family] == list(FAMILIES)


@pytest.mark.parametrize("without", LEFT_OUT.values(), ids=LEFT_OUT)
class TestConformance:
    def test_forecasts_are_finite_and_in_order(self, assorted, without):
        made = np.array(forecast(list(assorted.values()), engine_with(without=without)))[:, 1:]
        assert np.isfinite(made).all()
        assert (np.diff(made[..., 1:]) >= 0).all()

    def test_it_is_never_much_worse_than_persistence_and_keeps_its_promise(self, assorted, without):
        feeds = list(assorted.values())
        for feed, made in zip(feeds, forecast(feeds, engine_with(without=without)), strict=True):
            ours, usual = (quantile_loss(f, feed.values)[50:] for f in (made, persistence(feed)))
            assert ours.sum() < 1.1 * usual.sum()
            assert covered(made, feed.values)[50:].mean() > 0.85

    def test_a_break_between_batches_changes_nothing(self, assorted, without):
        feeds, engine = list(assorted.values()), engine_with(without=without)
        forecast([feed.rows(slice(300)) for feed in feeds], engine)
        resumed = forecast([feed.rows(slice(300, None)) for feed in feeds], engine)
        whole = forecast(feeds, engine_with(without=without))
        assert np.array_equal(resumed, np.array(whole)[:, 300:])

    def test_silence_widens_the_belief_about_a_walk(self, assorted, without):
        engine, walk = engine_with(without=without), assorted["walk"]
        forecast([walk], engine)
        widths = np.ptp(engine.beliefs(walk.times[-1] + 900 * 8.0 ** np.arange(4)).quantiles[0], 1)
        assert (np.diff(widths) > 0).all()


def feed_for(family):
    random, steps = np.random.default_rng(3), np.arange(N)
    noise, chance = random.normal(size=N), random.random(N)
    times = 1800.0 * steps
    match family:
        case "reversion":
            return diffusion(0, N, reversion=0.5, noise=0).feed
        case "regime":
            return regimes(0, N, hazard=0.02, spread=5).feed
        case "trend":
            times = random.exponential(60, N).cumsum()
            values = 0.2 * times + noise
        case "momentum":
            values = np.convolve(noise, [1, 0.9], "same").cumsum()
        case "daily":
            times = random.exponential(1800, N).cumsum()
            values = 10 * np.sin(times * 2 * np.pi / 86400) + noise
        case "cycles":
            values = random.normal(0, 10, 7)[steps % 7] + noise
        case "analogues":
            values = random.choice([3.1, 17.0, 18.3], N) + 0.01 * noise
        case "volatility":
            values = (noise * np.where(steps // 100 % 2, 10, 1)).cumsum()
        case "calibration":
            times = random.exponential(60, N).cumsum()
            values = (np.sqrt(np.diff(times, prepend=0)) * (noise**2 - 1)).cumsum()
        case "repeats":
            values = (noise * (steps // 25 % 2)).cumsum()
        case "lattice":
            values = np.rint(0.7 * noise + 20)
        case "resets":
            times = 7200.0 * steps
            values = (1 + chance[:1992]).reshape(-1, 12).cumsum(axis=1).ravel()
        case "glitches":
            values = np.where(steps % 150 == 70, 212, 21 + 0.1 * noise)
        case "coins":
            values = 1.0 * (chance < np.where(steps // 200 % 2, 0.8, 0.2))
        case "habits":
            values = 1.0 * (steps % 48 < 16)
    return Feed(times[: len(values)], values)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "calibration"])
def test_a_family_wins_on_the_feed_that_it_is_for(family):
    """Against the bare model, since in the full one other families stand in for it."""
    feed, losses = feed_for(family), []
    for choice in (f"only {family}", "none"):
        (made,) = forecast([feed], engine_with(without=LEFT_OUT[choice]))
        on_off = family in ("coins", "habits")
        loss = (made[:, MEAN] - feed.values) ** 2 if on_off else quantile_loss(made, feed.values)
        usual = abs(np.diff(feed.values, prepend=0)) < 100 if family == "glitches" else True
        losses.append(loss.sum(where=usual & (np.arange(len(loss)) >= 200)))
    assert losses[0] < 0.98 * losses[1], losses[0] / losses[1]


def test_calibration_mends_the_levels_of_a_model_with_the_wrong_shape():
    feed, misses = feed_for("calibration"), []
    for choice in ("only calibration", "none"):
        (made,) = forecast([feed], engine_with(without=LEFT_OUT[choice]))
        below = (feed.values[500:, None] < made[500:, 1:]).mean(axis=0)
        misses.append(abs(below - [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]).max())
    assert misses[0] < 0.5 * misses[1]
