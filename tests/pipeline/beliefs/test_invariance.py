"""What a result must not depend on."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.playback import play
from stalewise.pipeline.views.view import View
from tests.helpers.feeds import Feed
from tests.helpers.measures import quantile_loss
from tests.helpers.product import batch_of, forecast


@pytest.fixture
def history(assorted):
    batch = batch_of(list(assorted.values()))
    return batch[np.argsort(batch.times, kind="stable")]


def outcome(engine, batches):
    made = [engine.ingest(batch, forecasts=True).forecasts for batch in batches]
    return np.concatenate(made).tobytes(), engine.fleet.states.tobytes()


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_the_size_of_batches_changes_nothing(history, size):
    pieces = [history[start : start + size] for start in range(0, len(history), size)]
    assert outcome(Engine(), pieces) == outcome(Engine(), [history])


def test_the_number_of_threads_changes_nothing(assorted):
    batch = batch_of(list(assorted.values()) * 20)
    assert outcome(Engine(threads=4), [batch]) == outcome(Engine(threads=1), [batch])


@pytest.mark.parametrize("every", [60, 86400])
def test_ticks_are_neither_scored_nor_learned_from(history, every):
    ticking, rows = Engine(), []
    play(ticking, [history], beliefs=lambda table: rows.append(len(table)), every=every)
    assert sum(rows) >= 7 * (np.ptp(history.times) // every)
    assert ticking.fleet.states.tobytes() == outcome(Engine(), [history])[1]


def test_other_feeds_change_nothing(assorted):
    for feed, in_company in zip(assorted.values(), forecast(list(assorted.values())), strict=True):
        assert_array_equal(forecast([feed])[0], in_company)


def test_looking_changes_nothing(history):
    engine = Engine()
    _, before = outcome(engine, [history])
    engine.beliefs(history.times[-1] + np.array([-5, 0, 1e3, 1e9]), threshold=1.0)
    engine.beliefs(history.times[-1] + 60, reading_arrives=True)
    assert len(list(View(engine).describe(2e9))) == 7
    assert engine.fleet.states.tobytes() == before


@pytest.mark.parametrize("row", [1, 2, 3, 99, 100, 500])
def test_a_forecast_knows_nothing_of_its_own_reading_or_later_ones(assorted, row):
    feeds = list(assorted.values())
    altered = [Feed(t, np.where(np.arange(len(v)) < row, v, 1234.5)) for t, v in feeds]
    assert_array_equal(*(np.array(forecast(each))[:, : row + 1] for each in (feeds, altered)))


def test_the_scored_forecast_is_the_one_that_could_be_asked_for_beforehand(assorted):
    engine, feeds = Engine(), list(assorted.values())
    forecast([feed.rows(slice(-1)) for feed in feeds], engine)
    asked = engine.beliefs(feeds[0].times[-1], reading_arrives=True).looks[:, 0, :8]
    assert_array_equal(asked, np.array(forecast(feeds))[:, -1])


@pytest.mark.parametrize("unit", [2.0**-200, 1e-9, 0.3048, 1000.0, 1e18, 1e80])
def test_the_unit_of_the_values_changes_nothing(assorted, unit):
    feeds = [feed for name, feed in assorted.items() if name != "switch"]
    plain = np.array(forecast(feeds))[:, 1:]
    scaled = np.array(forecast([Feed(times, values * unit) for times, values in feeds]))[:, 1:]
    moves = np.array([abs(np.diff(feed.values)).mean() for feed in feeds])
    assert (abs(scaled / unit - plain).max(axis=(1, 2)) < 1e-3 * moves).all()


def test_a_large_offset_costs_no_accuracy(assorted):
    times, values = assorted["walk"]
    plain, raised = forecast([Feed(times, values), Feed(times, values + 1e11)])
    loss = quantile_loss(plain, values)[1:].sum()
    assert quantile_loss(raised - 1e11, values)[1:].sum() == pytest.approx(loss, rel=1e-3)
