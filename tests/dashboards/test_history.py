import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stalewise.connectors.simulator import SETTINGS, Simulator
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.recent import LONG_RING, SHORT_RING, RecentReadings
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.views.traces import Traces

NOW = 1_790_000_000


class Recorder:
    def __init__(self, declared=None, **caps):
        self.engine, self.time = Engine(declared), 0
        self.history = RecentReadings(self.engine.fleet, **caps)
        self.view = Traces(self.engine, self.history)

    def take(self, batch):
        ingested = self.engine.ingest(batch, forecasts=True)
        self.history.record(batch, ingested)
        return ingested

    def count(self, names, size):
        """The names take turns, and each value is its own time."""
        times = self.time + np.arange(1.0, size + 1)
        self.time += size
        self.take(Batch.of(names, np.arange(size) % len(names), times, times))
        return {name: times[place :: len(names)].tolist() for place, name in enumerate(names)}

    def values(self, name):
        return self.history.recent(name)["value"].tolist()


_NAMES = st.sampled_from("abcde")
_BATCHES = st.tuples(st.lists(_NAMES, min_size=1, unique=True), st.sampled_from([5, 70, 2500]))


@settings(deadline=None, max_examples=40)
@given(st.lists(_BATCHES | _NAMES, max_size=12))
def test_each_feed_keeps_its_own_latest_readings_whatever_is_looked_at(steps):
    recorder, sent = Recorder(most_feeds=5, long_rings=2), {}
    for step in steps:
        if isinstance(step, str):
            recorder.history.follow(step)
        else:
            for name, values in recorder.count(*step).items():
                sent.setdefault(name, []).extend(values)
    for name, values in sent.items():
        kept = recorder.values(name)
        assert kept == values[-max(len(kept), SHORT_RING) :]
    assert sum(len(recorder.values(name)) > SHORT_RING for name in sent) <= 2


def test_a_busy_feed_leaves_a_quiet_one_alone_and_an_opened_one_grows():
    recorder = Recorder(most_feeds=3, long_rings=1)
    names = ["first", "quiet", "busy", "past the cap"]
    quiet = recorder.count(names, 8)["quiet"]
    recorder.count(["first", "busy"], 10_000)
    assert [len(recorder.values(name)) for name in names] == [LONG_RING, 2, SHORT_RING, 0]
    for name, before in (("busy", SHORT_RING), ("past the cap", 0)):
        recorder.history.follow(name)
        recorder.count([name], 100)
        assert len(recorder.values(name)) == before + 100
    assert recorder.values("quiet") == quiet


def test_readings_keep_their_forecasts_and_drops_are_left_out():
    recorder, values = Recorder(), 1e9 + np.random.default_rng(0).normal(size=50).cumsum()
    values[7] = np.nan
    ingested = recorder.take(Batch.of(["a"], [0] * 50, np.arange(50), values))
    times, _, forecasts = recorder.view.readings_of("a")
    assert 7 not in times
    expected = np.delete(ingested.forecasts[:, [1, 4, 7]], 7, axis=0)
    np.testing.assert_allclose(forecasts, expected, rtol=0, atol=1e-4)


def test_a_feed_that_leaves_and_is_read_again_shows_each_reading_once():
    recorder = Recorder()
    recorder.count(["gone", "stays"], 10)
    recorder.engine.fleet.remove({"gone"})
    recorder.take(Batch.of(["gone"], [0, 0], [5, 7], [5, 7]))
    assert recorder.values("gone") == [1, 3, 5, 7]
    assert recorder.view.readings_of("stays")[1].tolist() == [2, 4, 6, 8, 10]


def test_with_no_history_the_last_reading_and_its_belief_still_show():
    recorder = Recorder()
    recorder.count(["a"], 100)
    trace = Traces(recorder.engine, RecentReadings(recorder.engine.fleet)).feed_trace("a", 500)
    assert trace.values.tolist() == [100]
    assert trace.silence[0] == 100 < 500 < trace.silence[-1]


@pytest.mark.parametrize("role", SETTINGS.roles)
def test_a_roles_line_ends_as_the_engine_has_it_and_drawing_changes_nothing(role):
    recorder = Recorder(SETTINGS)
    recorder.take(Simulator(NOW).until(NOW))
    before = recorder.engine.fleet.table.copy()
    trace = recorder.view.role_trace(role, NOW + 86400)
    silent = trace.ticks >= trace.times[-1]
    expected = [recorder.view.roles(tick)[role]["z"] for tick in trace.ticks[silent]]
    assert trace.z[silent] == pytest.approx(expected, abs=1e-6)
    assert abs(trace.z[-1]) == pytest.approx(0.95 * (role == "study/occupied"), abs=0.01)
    assert np.array_equal(before, recorder.engine.fleet.table)
