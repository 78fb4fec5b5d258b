import math
from itertools import permutations

import numpy as np
import pytest

from stalewise.pipeline.decisions.deadline import order_polls
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch, InputError

PACE, READINGS = 60.0, 600
NOW = PACE * READINGS


def heard(feeds):
    """An engine that has had these values a minute apart. The first feed is the stalest."""
    engine = Engine(threads=1)
    for place, (name, values) in enumerate(feeds.items()):
        times = NOW - PACE * np.arange(len(values), 0, -1) + place * 1e-3
        engine.ingest(Batch.of([name], np.zeros(len(values)), times, values))
    return engine


def kinds(seed=0):
    noise = np.random.default_rng(seed).normal(size=(3, READINGS))
    return {"walk": noise[0].cumsum(), "noise": noise[1], "still": np.full(READINGS, 7.0)}


def ordered(engine, seconds=3600.0, spacing=300.0, slots=None):
    return order_polls(engine, slots, now=NOW, deadline=NOW + seconds, spacing=spacing)


def test_the_feed_that_drifts_is_polled_last():
    found = ordered(heard(kinds()))
    assert found.polls[-1].feed == "walk"
    assert [poll.time - NOW for poll in found.polls] == [2700, 3000, 3300]
    assert found.error == pytest.approx(sum(poll.error for poll in found.polls))
    assert found.exact and not found.unpolled and found.premium > 0.15


def test_no_other_order_leaves_less_error():
    random = np.random.default_rng(1)
    walks = random.normal(size=(4, READINGS)).cumsum(axis=1)
    noisy = walks + random.normal(size=walks.shape) * np.array([[0.5], [0], [6], [2]])
    engine = heard(dict(zip("abcd", noisy, strict=True)))
    errors = [
        [ordered(engine, spacing=300.0 * age, slots=[slot]).error for age in range(1, 5)]
        for slot in range(4)
    ]
    errors = np.maximum.accumulate(errors, axis=1).tolist()  # an older poll never helps more
    best = min(sum(map(list.__getitem__, errors, ages)) for ages in permutations(range(4)))
    assert ordered(engine).error == pytest.approx(best) and best < ordered(engine).naive_error


def test_the_stalest_goes_first_where_order_does_not_matter():
    found = ordered(heard({name: [7.0] * 3 for name in "abcde"}), 900.0)
    assert ([poll.feed for poll in found.polls], found.unpolled) == (["a", "b", "c"], ["d", "e"])


def test_a_walks_error_is_the_root_of_its_age_in_moves():
    (poll,) = ordered(heard(kinds()), 15 * PACE, 4 * PACE, slots=[0]).polls
    assert (poll.error, poll.error_unpolled) == pytest.approx((2, 4), rel=0.2)


def test_units_do_not_matter():
    feeds = kinds()
    plain = ordered(heard(feeds))
    rescaled = ordered(heard(feeds | {"noise": 1e6 * feeds["noise"] + 5}))
    assert [poll.feed for poll in rescaled.polls] == [poll.feed for poll in plain.polls]
    assert rescaled.error == pytest.approx(plain.error, rel=1e-3)


def test_with_time_for_one_poll_it_goes_where_it_gains_most():
    found = ordered(heard(dict(reversed(kinds().items()))), 300.0)
    assert [(poll.feed, poll.time) for poll in found.polls] == [("walk", NOW)]
    assert found.unpolled == ["still", "noise"]


def test_an_on_off_feed_is_worth_a_poll_and_a_new_feed_breaks_nothing():
    flips = np.random.default_rng(0).random(READINGS) < 0.02
    found = ordered(heard({"door": flips.cumsum() % 2, "new": [3.0]}), spacing=PACE)
    new, door = found.polls
    assert (new.feed, new.time, new.error, new.error_unpolled) == ("new", NOW + 3480, 0, 0)
    assert 0 < door.error < door.error_unpolled / 5


def test_a_fleet_beyond_the_planners_limit_keeps_the_feeds_with_most_to_gain(monkeypatch):
    monkeypatch.setattr("stalewise.pipeline.decisions.deadline.MOST_POLLS", 16)
    still = {f"still {number}": [7.0] * 3 for number in range(30)}
    found = ordered(heard(still | {"walk": kinds()["walk"]}), 600.0)
    assert found.polls[-1].feed == "walk"
    assert (len(found.polls), len(found.unpolled), found.exact) == (2, 29, False)


def test_no_feeds_need_no_polls():
    found = ordered(Engine())
    assert (found.polls, found.premium) == ([], 0)


@pytest.mark.parametrize(
    ("seconds", "spacing"),
    [(-5, 1), (10, 20), (10, 0), (math.nan, 1), (math.inf, 1), (9, math.nan)],
)
def test_impossible_times_are_refused(seconds, spacing):
    with pytest.raises(InputError):
        ordered(Engine(), seconds, spacing)
