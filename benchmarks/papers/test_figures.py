"""The published figures that `make papers` reproduces exactly, and how it judges them."""

import os

import numpy as np
import pytest

from . import decay, discernment, ngrams, no_forgetting, spacing, touches
from . import figures as judge

needs_data = pytest.mark.skipif(
    not os.environ.get("STALEWISE_DATA"), reason="STALEWISE_DATA is not set"
)
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def coins():
    return {figure.name: figure for figure in no_forgetting.figures()}


def verdicts(figures):
    return [figure.verdict for figure in figures if figure.published and figure.within is None]


@pytest.mark.parametrize(("module", "count"), [(spacing, 4), (discernment, 9), (touches, 9)])
def test_the_worked_examples_reproduce(module, count):
    assert verdicts(module.figures()) == ["reproduces"] * count


@needs_data
def test_the_sweeps_reproduce():
    assert verdicts(decay.figures()) == ["reproduces"] * 19


@needs_data
def test_the_update_rule_gives_the_published_costs_and_choices(coins):
    assert verdicts(coins.values()) == ["reproduces"] * 18


@needs_data
@pytest.mark.parametrize(
    ("stream", "most"), [("drifting", 1.02), ("stationary", 1.02), ("flip", 1)]
)
def test_the_default_belief_keeps_up_with_a_forgetter_tuned_in_hindsight(coins, stream, most):
    belief = coins[f"`{stream}`: bits, stalewise's on/off belief"].measured
    assert belief < most * coins[f"`{stream}`: bits, best forgetter"].measured


def test_without_the_data_its_rows_say_so(monkeypatch):
    monkeypatch.delenv("STALEWISE_DATA", raising=False)
    figures = [*decay.figures(), *no_forgetting.figures()]
    assert {figure.verdict for figure in figures} == {"needs STALEWISE_DATA"}


def test_a_figure_that_is_off_does_not_reproduce():
    near = [judge.Figure("", "0.120", 0.1204), judge.roughly("", "-2", -2.1)]
    off = [judge.Figure("", "0.120", each) for each in (0.1206, np.nan, "0.12")]
    assert {figure.verdict for figure in near} == {judge.REPRODUCES}
    assert {figure.verdict for figure in [*off, judge.roughly("", "2", 2.3)]} == {judge.DIFFERS}
    assert judge.ranking({"c": [9, 9, 9], "a": [1, 2, 3], "b": [3, 1, 3]}) == "a ≈ b < c"


def test_a_table_that_never_fills_is_a_plain_n_gram_model():
    text = ngrams.symbols("Abcdefghij, " * 100)
    # Each context was seen 90 or 91 times, and always before the same one of 27 symbols.
    bits = ngrams.bits_per_character(text, ngrams.LeastFrequent())
    assert bits == pytest.approx(-np.log2(90.6 / 93.2), rel=0.01)
