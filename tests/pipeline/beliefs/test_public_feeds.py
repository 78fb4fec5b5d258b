import pytest

from tests.helpers.measures import overall
from tests.helpers.product import scores_by_source


@pytest.mark.usefixtures("data")
@pytest.mark.slow
def test_the_default_belief_beats_persistence_on_every_source_and_is_calibrated():
    scores = scores_by_source()
    figures = overall(scores)
    assert scores["loss"].fillna(scores["brier"]).max() < 1
    assert figures["loss"] < 0.72
    assert figures["mae"] < 0.75
    assert figures["brier"] < 0.9
    assert figures["miss"] < 0.015
    assert figures["long"] < 0.025
