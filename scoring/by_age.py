"""Scores of the outlook an hour, a day and a week ahead, against persistence at the same age.

For each age, one outlook at a time waits for the value that it is about. A number's loss is the
pinball loss at four quantiles, and an on/off feed's is the squared error of P(on).
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ..simd.buffers import cells, set_cells
from ..simd.compiling import kernel, subroutine
from ..simd.lanes import Lanes, constant, part, total
from ..simd.records import Record, cell, set_cell
from .distribution import pinball

AGES = (3600.0, 86400.0, 604800.0)
AGE_NAMES = ("1h", "1d", "1w")
SCORED_QUANTILES = (0.05, 0.25, 0.75, 0.95)

_OURS, _THEIRS = 0, len(SCORED_QUANTILES)  # where each forecaster's quantiles start
_WIDTH = 2 * _THEIRS
_Q05, _Q95 = 0, _THEIRS - 1
_LEVELS = constant(SCORED_QUANTILES * 2)
_ROUNDING = 1e-6  # of a change in single precision
# A switch's loss has no unit. Divided by its own mean, the slightest doubt of a switch that has
# rested so far would count as much as a missed flip, and its ratio would have no bound.
_USUAL_BRIER, _LEAST_BRIER = 0.1, 1e-3

ByAge = Annotated[Lanes, len(AGES), np.float64]


class AgeTally(Record, permanent=True, constants=[AGES, SCORED_QUANTILES]):
    """A number's loss is divided by its mean so far at that age, so feeds can be added up."""

    scored: ByAge
    covered: ByAge  # by the 90% interval, ends included
    model: ByAge
    persistence: ByAge


class Pending(Record, constants=[AGES, SCORED_QUANTILES]):
    due: ByAge  # the time that each outlook is about
    last: ByAge  # the value when it was made
    # Quantiles of the change from `last` in the feed's unit, or chances of a flip.
    changes: Annotated[Lanes, len(AGES) * _WIDTH]
    mean_loss: Annotated[Lanes, len(AGES)]  # of both forecasters
    next_reading: ByAge  # before which no new one is made
    waiting: Annotated[Lanes, len(AGES), np.uint8]


@kernel
def hold(pending: Pending, age: int, time: float, last: float, changes: Lanes) -> None:
    """`changes` has the model's quantiles, and then persistence's."""
    set_cell(pending, "due", age, time + AGES[age])
    set_cell(pending, "last", age, last)
    set_cells(pending, "changes", age * _WIDTH, changes)
    set_cell(pending, "waiting", age, 1.0)


@subroutine
def resolve(
    tally: AgeTally, pending: Pending, age: int, value: float, unit: float, on_off: bool
) -> bool:
    """Score the outlook that waits for this value. Returns whether its interval held it."""
    change = min(max((value - cell(pending, "last", age)) / unit, -1e12), 1e12)
    changes = cells(pending, "changes", age * _WIDTH, _WIDTH)
    if on_off:
        ours, theirs = (changes[_OURS] - abs(change)) ** 2, (changes[_THEIRS] - abs(change)) ** 2
        ours, theirs = ours + _LEAST_BRIER, theirs + _LEAST_BRIER
        covered = abs(changes[_OURS] - abs(change)) <= SCORED_QUANTILES[_Q95]
    else:
        losses = pinball(_LEVELS, changes, change)
        ours, theirs = total(part(losses, _OURS, _THEIRS)), total(part(losses, _THEIRS, _WIDTH))
        slack = _ROUNDING * abs(change)
        covered = changes[_Q05] - slack <= change <= changes[_Q95] + slack

    scored, mean_loss = cell(tally, "scored", age) + 1.0, cell(pending, "mean_loss", age)
    mean_loss += (0.5 * (ours + theirs) - mean_loss) / (scored if mean_loss > 0.0 else 1.0)
    per_loss = 1.0 / _USUAL_BRIER if on_off else 1.0 / mean_loss if mean_loss > 0.0 else 0.0
    set_cell(pending, "mean_loss", age, mean_loss)
    set_cell(tally, "scored", age, scored)
    set_cell(tally, "covered", age, cell(tally, "covered", age) + covered)
    set_cell(tally, "model", age, cell(tally, "model", age) + ours * per_loss)
    set_cell(tally, "persistence", age, cell(tally, "persistence", age) + theirs * per_loss)
    return covered
