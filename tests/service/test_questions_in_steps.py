"""Advice and the page are worked out in parts, between which the fleet goes on changing."""

import msgspec
import numpy as np
import pytest

from stalewise.dashboards.page.context import PageContext
from stalewise.dashboards.page.fleet import describe_fleet
from stalewise.dashboards.page.listing import SORTS, Query
from stalewise.pipeline.decisions.advice import Advisor
from stalewise.pipeline.engine.recording import RecordingEngine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import FeedSettings, Settings
from stalewise.pipeline.steps import take_step
from stalewise.pipeline.views.traces import Traces
from stalewise.storage.alert_log import AlertLog
from stalewise.storage.database import Database

AT = 50 * 3600.0
NAMES = [f"{kind}/{number}" for number in range(8) for kind in ("Tank", "far", "wallet")]
DECLARED = {
    "Tank/*": FeedSettings(below=100.0),
    "far/*": FeedSettings(pollable=False),
    "wallet/*": FeedSettings(drains=True),
}


@pytest.fixture
def engine():
    engine, chance = RecordingEngine(Settings(feeds=DECLARED)), np.random.default_rng(0)
    for name in NAMES:
        moves = -chance.gamma(1, 1, 40) if "wallet" in name else chance.normal(size=40)
        times = 3600.0 * np.arange(40) + chance.uniform(0, 3000)
        engine.ingest(Batch.of([name], [0] * 40, times, 102 + moves.cumsum()))
    return engine


def questions(engine):
    advisor, view = Advisor(engine), Traces(engine, engine.history)
    pages = [Query(sort=sort, first=2, size=9) for sort in SORTS] + [Query("tank")]
    return [
        advisor.advice_in_steps(AT, 6),
        advisor.plan_in_steps(AT + 600, AT, 60.0),
        *(describe_fleet(view, AT, query, PageContext(AlertLog(Database()))) for query in pages),
    ]


def answer(steps, between=lambda: None):
    taken = 0
    while not (result := take_step(steps)):
        between()
        taken += 1
    return msgspec.json.encode(result[0]), taken


def make_parts_small(monkeypatch):
    monkeypatch.setattr("stalewise.pipeline.decisions.advice._FEEDS_AT_ONCE", 5)
    monkeypatch.setattr("stalewise.dashboards.page.listing._ROWS_IN_A_STEP", 5)


def test_the_size_of_the_parts_changes_no_answer(engine, monkeypatch):
    advice = Advisor(engine).advise(AT, 6)
    assert advice.ranked and advice.unpollable and advice.decisions and advice.running_out
    whole = list(map(answer, questions(engine)))
    make_parts_small(monkeypatch)
    for (expected, few), (found, many) in zip(whole, map(answer, questions(engine)), strict=True):
        assert found == expected
        assert many > few


@pytest.mark.parametrize("question", [0, 1, 2, 3])
def test_feeds_may_leave_between_any_two_steps(engine, monkeypatch, question):
    make_parts_small(monkeypatch)

    def evict():
        leaving = engine.fleet.names[:2]
        engine.history.forget(leaving)
        engine.fleet.remove(leaving)

    found, _ = answer(questions(engine)[question], evict)
    assert len(engine.fleet) < len(NAMES)
    assert any(name.encode() in found for name in NAMES)
