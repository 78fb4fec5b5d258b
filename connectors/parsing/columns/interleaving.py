"""Signs that a column tells series apart, though they never share a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from .samples import SAMPLE_ROWS, ColumnSample

Moments = Callable[[], NDArray[np.float64]]  # each sampled row's time, or NaN

# How much smaller the steps within the series must be than those from row to row. A label that
# classes a value, as a compass point does, shrinks them too, but not so far, nor by regular turns.
_IF_REGULAR, _OTHERWISE = 3, 20
_FEWEST_TURNS = 4
_MOST_IRREGULAR = 0.5  # the coefficient of variation of the rows between a series' turns


def restarts_time(label: ColumnSample, known: Sequence[list[str]], moments: Moments) -> bool:
    """Whether a feed's time turns back exactly where the label changes, as in grouped rows."""
    before, after = _successive([row[1:] for row in zip(label.cells, *known, strict=True)])
    cells = np.array(label.cells, object)
    changes = cells[before] != cells[after]
    if not 0 < 2 * changes.sum() <= len(changes):
        return False
    steps = moments()[after] - moments()[before]
    dated = ~np.isnan(steps)
    turns = (steps < 0, steps > 0)  # the rows may be newest first
    return changes[dated].any() and any((changes == turn)[dated].all() for turn in turns)


def takes_turns(
    label: ColumnSample, known: Sequence[list[str]], values: Sequence[ColumnSample], named: bool
) -> bool:
    """Whether the label changes in most rows of a feed, and most values jump with it.

    If it is `named` as a feed, as `sensor` is, regular turns are enough.
    """
    feeds = list(zip(label.cells[:SAMPLE_ROWS], *known, strict=False))  # the rest are far apart
    before, after = _successive([feed[1:] for feed in feeds])
    own_before, own_after = _successive(feeds)
    changes = sum(feeds[one] != feeds[other] for one, other in zip(before, after, strict=True))
    if 2 * changes <= len(before) or 2 * len(own_before) < len(feeds):
        return False
    turns = own_after - own_before
    regular = turns.std() <= _MOST_IRREGULAR * turns.mean()
    if named and regular and len(turns) >= _FEWEST_TURNS:
        return True
    factor, votes = _IF_REGULAR if regular else _OTHERWISE, []
    for sample in values:
        numbers = np.array(sample.numbers[:SAMPLE_ROWS])
        mixed, apart = _step(numbers, before, after), _step(numbers, own_before, own_after)
        if mixed > 0 and apart > 0:  # a column that the label fixes is only another label
            votes.append(mixed > factor * apart)
    return 2 * sum(votes) >= len(votes) > 0


def _successive(keys: Sequence[Hashable]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The pairs of rows that follow each other among those with the same key."""
    last: dict[Hashable, int] = {}
    pairs = []
    for row, key in enumerate(keys):
        if key in last:
            pairs.append((last[key], row))
        last[key] = row
    before, after = np.array(pairs, np.intp).reshape(-1, 2).T
    return before, after


def _step(numbers: NDArray[np.float64], before: NDArray[np.intp], after: NDArray[np.intp]) -> float:
    """The mean size of a step, or 0 if there is none."""
    usable = np.abs(numbers) < 1e100
    both = usable[before] & usable[after]
    return float(np.abs(numbers[after[both]] - numbers[before[both]]).mean()) if both.any() else 0.0
