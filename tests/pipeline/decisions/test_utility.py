import numpy as np
import pytest

from stalewise.pipeline.decisions.utility import Choice, choose, discernment, value_of_information

GUESSING = [[1, -1], [-1, 1]]


def test_the_papers_value_of_information_is_two():
    assert value_of_information([0.6, 0.4], [[12, 4], [6, 9]]) == pytest.approx(2.0)


def test_information_that_changes_no_action_is_worthless():
    assert value_of_information([0.6, 0.4], [[12, 10], [6, 9]]) == 0


def test_value_is_informed_choice_less_blind_choice_for_each_feed():
    random = np.random.default_rng(0)
    chances, payoffs = random.dirichlet(np.ones(4), 50), random.normal(size=(50, 3, 4))
    expected = [
        chance @ table.max(axis=0) - (table @ chance).max()
        for chance, table in zip(chances, payoffs, strict=True)
    ]
    assert value_of_information(chances, payoffs) == pytest.approx(expected)


def test_the_papers_discernment_scores():
    scores = discernment(
        [2.0, 1.4, 1.8, 1.6], [0.8, 0.85, 0.35, 0.3], [0.7, 0.65, 0.55, 0.5], [1, 0.8, 1.3, 1.4]
    )
    assert scores == pytest.approx([1.12, 0.967, 0.267, 0.171], abs=5e-4)


def test_consulting_wins_exactly_where_no_guess_pays_as_much():
    chosen = choose([0.32, 0.33, 0.67, 0.68], GUESSING, 0.35)
    assert chosen.tolist() == [Choice.WAIT, Choice.CONSULT, Choice.CONSULT, Choice.ACT]
    assert choose([0.49, 0.51], GUESSING, -np.inf).tolist() == [Choice.WAIT, Choice.ACT]
