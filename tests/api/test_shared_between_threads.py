"""Threads that share one object get what one thread would."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from stalewise.api import Tracker, replay
from stalewise.api.river import BeliefRegressor


@pytest.fixture(autouse=True)
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, range(4)))


def use(tracker, thread):
    """Each thread has feeds of its own, and adds more as it goes, so that the table grows."""
    answers, name = [], f"f{thread}"
    for step in range(400):
        answers.append(tracker.update(name, 1000 * thread + step**0.5, 60 * step))
        answers.append(tracker.belief(name, 60 * step + 30))
        if step % 100 == 0:
            names = [f"{name}/{step}/{each}" for each in range(300)]
            tracker.update_many(pd.DataFrame({"time": 60 * step, "feed": names, "value": 2.5}))
            answers.append(tracker.beliefs(1e6).loc[name].to_csv())
            answers.append(tracker.scores().loc[name].to_csv())
            answers.append(copy.deepcopy(tracker).describe(name, 1e6))
    return answers


def test_threads_on_one_tracker_get_the_answers_of_one_thread():
    shared, alone = Tracker(), Tracker()
    expected = [use(alone, thread) for thread in range(4)]
    assert in_threads(lambda thread: use(shared, thread)) == expected
    assert shared.counts == alone.counts == {"accepted": 4 * 1600}


def test_readings_stamped_now_by_several_threads_are_not_late():
    tracker = Tracker()
    in_threads(lambda thread: [tracker.update("a", 4 * step + thread) for step in range(500)])
    assert tracker.counts == {"accepted": 2000}


def test_threads_may_ask_one_replay_about_different_times():
    values = np.arange(200.0) ** 2
    tracker = replay(pd.DataFrame({"time": 60 * np.arange(200), "a": values})).tracker
    asked = in_threads(lambda n: [tracker.belief("a", 60 * i).mean for i in range(n, 200, 10)])
    assert asked == [list(values[n::10]) for n in range(4)]


def test_threads_on_one_estimator_each_take_a_step():
    model = BeliefRegressor()
    in_threads(lambda _: [model.learn_one({}, 2.5) for _ in range(300)])
    assert model.tracker.counts == {"accepted": 1200}
