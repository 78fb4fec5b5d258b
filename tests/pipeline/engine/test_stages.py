"""A stage is one class and one line in a table."""

import numpy as np
import pytest

from stalewise.api import Tracker
from stalewise.pipeline.engine import core
from stalewise.pipeline.stages import Stage


class Difference(Stage):
    inputs = ("indoor", "outdoor")

    def __init__(self, fleet):
        self.last, self.differences = {}, []

    def take(self, taken):
        batch = taken.batch
        for row in np.flatnonzero(taken.current):
            if (name := batch.names[batch.feeds[row]]) in self.inputs:
                self.last[name] = batch.values[row]
                if len(self.last) == 2:
                    self.differences.append(self.last["indoor"] - self.last["outdoor"])
        return []


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setattr(core, "STAGES", [*core.STAGES, Difference])
    return Tracker()


def test_a_stage_gets_the_accepted_readings_of_its_inputs_in_order(tracker):
    for feed, value, time in [
        ("indoor", 20.0, 60),
        ("outdoor", 5.0, 60),
        ("other", 7.0, 90),
        ("outdoor", 3.0, 120),
        ("outdoor", 99.0, 30),  # late
        ("indoor", 21.0, 180),
    ]:
        tracker.update(feed, value, time)
    assert tracker._engine.stage(Difference).differences == [15, 17, 18]
