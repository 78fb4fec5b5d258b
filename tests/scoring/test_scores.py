"""The running scores against a recomputation from the table of forecasts."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from stalewise.api import replay
from tests.helpers.measures import LEVELS, covered, quantile_loss

COLUMNS = ["mean", "q05", "q10", "q25", "q50", "q75", "q90", "q95"]
N = 3000


def history(**feeds):
    times = np.ceil(np.random.default_rng(0).lognormal(4, 2, N)).cumsum()
    return pd.concat(pd.DataFrame({"time": times, "feed": f, "value": v}) for f, v in feeds.items())


@pytest.fixture(scope="module")
def walks():
    random = np.random.default_rng(1)
    steps = random.uniform(1, 2, (2, N)) * random.choice([-1, 1], (2, N))
    return {"moving": steps[0].cumsum(), "resting": (steps[1] * (random.random(N) < 0.4)).cumsum()}


@pytest.fixture(scope="module")
def played(walks):
    return replay(history(**walks))


def rows_of(played, feed):
    rows = played.forecasts[played.forecasts.feed == feed]
    return rows.assign(last=rows.value.shift(), gap=rows.time.diff())[1:]


def persistence(values):
    """Written from its definition: a share of repeats, and else one of the last 64 moves."""
    made, moves, stay = [], [], 0.0
    for seen, (last, value) in enumerate(pairwise(values)):
        kept = np.sort(moves[-64:] or [0.0])
        ranks, moving = np.linspace(0, 1, len(kept)), max(1 - stay, 1e-12)
        falls = np.minimum(np.interp(LEVELS / moving, ranks, kept), 0)
        rises = np.maximum(np.interp((LEVELS - stay) / moving, ranks, kept), 0)
        made.append(last + np.r_[0, falls * (moving > LEVELS) + rises * (stay < LEVELS)])
        stay += ((value == last) - stay) / min(seen + 1, 250)
        moves += [value - last] * int(value != last)
    return np.array(made)


@pytest.mark.parametrize("feed", ["moving", "resting"])
def test_a_feeds_scores_follow_from_its_forecasts(played, feed):
    rows, scores = rows_of(played, feed), played.scores.loc[feed]
    error, change, width = (
        abs(rows.value - rows.q50),
        rows.value - rows["last"],
        rows.q95 - rows.q05,
    )
    expected = {
        "scored": N - 1,
        "mae_ratio": error.sum() / abs(change).sum(),
        "rmse_ratio": np.sqrt(((rows.value - rows["mean"]) ** 2).sum() / (change**2).sum()),
        "coverage": rows.value.between(rows.q05, rows.q95).mean(),
        "width": width.mean(),
        "staleness_correlation": width.corr(error),
    }
    assert scores[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("feed", ["moving", "resting"])
def test_probabilistic_persistence_is_what_its_definition_says(played, walks, feed):
    ours, theirs = rows_of(played, feed)[COLUMNS].to_numpy(), persistence(walks[feed])
    values = walks[feed][1:]
    expected = {
        "pinball_ratio": quantile_loss(ours, values).sum() / quantile_loss(theirs, values).sum(),
        "persistence_coverage": covered(theirs, values).mean(),
        "width_ratio": np.ptp(ours[:, 1:], axis=1).sum() / np.ptp(theirs[:, 1:], axis=1).sum(),
    }
    assert played.scores.loc[feed, list(expected)].to_dict() == pytest.approx(expected, rel=0.005)


def test_coverage_is_split_by_the_length_of_the_gap(played, walks):
    rows = pd.concat([rows_of(played, feed) for feed in walks], ignore_index=True)
    bins = pd.cut(rows.gap, [-1, 1, 10, 60, 600, 3600, 21600, 86400, np.inf])
    expected = rows.value.between(rows.q05, rows.q95).groupby(bins, observed=False)
    np.testing.assert_allclose(played.tracker.calibration()[1], expected.agg(["size", "mean"]))


def test_the_overall_ratio_puts_each_error_over_its_feeds_mean_error_so_far(played, walks):
    sums = np.zeros(2)
    for feed in walks:
        rows = rows_of(played, feed)
        errors = rows[["q50", "last"]].sub(rows.value, axis=0).abs()
        sums += errors.div(errors.mean(axis=1).expanding().mean(), axis=0).sum().to_numpy()
    assert played.overall.mae_ratio == pytest.approx(sums[0] / sums[1])


def test_no_feed_counts_for_more_because_of_its_unit(played, walks):
    rescaled = replay(history(moving=walks["moving"] * 2.0**40, resting=walks["resting"]))
    pd.testing.assert_series_equal(rescaled.overall, played.overall, rtol=1e-6)


@pytest.mark.parametrize("kind", ["repeats", "lattice", "switch", "constant"])
def test_the_pit_is_flat_however_often_values_repeat(walks, kind):
    values = {
        "repeats": walks["resting"],
        "lattice": np.rint(walks["moving"] / 3),
        "switch": 1.0 * (np.sin(walks["moving"] / 3) > 0),
        "constant": np.full(N, 7.0),
    }[kind]
    pit, _ = replay(history(f=values)).tracker.calibration()
    assert pit.sum() == pytest.approx(1)
    assert list(pit) == pytest.approx([0.1] * 10, abs=0.02)


def test_the_pit_leans_as_far_as_readings_beat_their_forecasts():
    played = replay(pd.DataFrame({"time": np.arange(40), "value": 1.9 ** np.arange(40)}))
    rows, pit = played.forecasts[1:], played.tracker.calibration()[0].to_numpy()
    assert pit[5:].sum() == pytest.approx((rows.value > rows.q50).mean())
    assert pit[9] == pytest.approx((rows.value > rows.q90).mean())
    assert abs(pit - 0.1).max() > 0.05


def test_a_feed_that_never_moved_has_no_ratio():
    scores = replay(history(f=np.full(N, 7.0))).scores.loc["f"]
    assert scores[["mae_ratio", "pinball_ratio", "staleness_correlation"]].isna().all()
    assert scores.coverage == 1
