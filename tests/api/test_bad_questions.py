import math

import pandas as pd
import pytest

from stalewise.api import InputError, Tracker, replay


@pytest.mark.parametrize(
    "ask",
    [
        lambda tracker: tracker.belief("a", math.nan),
        lambda tracker: tracker.belief("a", 1_790_000_000_000),
        lambda tracker: tracker.belief("a", "soon"),
        lambda tracker: tracker.watch(math.inf),
        lambda tracker: tracker.probability_above("a", math.nan, 1),
        lambda _: replay(pd.Series([1.0], pd.to_datetime(["2026-01-01"])), every="often"),
        lambda _: replay(pd.Series([1.0], pd.to_datetime(["2026-01-01"])), every=[60]),
        lambda _: replay(pd.Series([1.0], pd.to_datetime(["2026-01-01"])), outlook=True),
        lambda tracker: tracker.probability_below("a", "2", 1),
        lambda tracker: tracker.quantile("a", [0.1, 0.9], 1),
        lambda _: Tracker({"max_feeds": 5}),
    ],
)
def test_a_question_with_no_answer_is_refused(ask):
    tracker = Tracker()
    tracker.update("a", 1.5, 0)
    with pytest.raises(InputError):
        ask(tracker)


def test_a_number_names_the_same_feed_in_readings_and_questions():
    tracker = Tracker()
    tracker.update(7, 1.5, 0)
    assert tracker.belief(7, 1).mean == tracker.belief("7", 1).mean == 1.5
