"""The patterns that a feed's own past bears out: a daily shape, and a cycle of moves."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...scoring.persistence import MOVES_KEPT
from ..beliefs.clock import DAY
from ..beliefs.numeric import cycles
from ..beliefs.outlook.history import BLOCK, CODE_RANGE, LENGTHS, LOWEST_CODE, STARTS, STEPS

Floats = NDArray[np.float64]
States = NDArray[np.void]

_HOURLY = STEPS.tolist().index(3600.0)
_BLOCKS = slice(STARTS[_HOURLY], STARTS[_HOURLY] + LENGTHS[_HOURLY])
_FEWEST_PAIRS = 48  # of cells a day apart
_IN_STEP = 0.7  # the most that those may differ, beside cells that are 6 hours out of step

_PERIODS = np.arange(1, cycles.LONGEST + 1)
_MULTIPLES = (_PERIODS[:, None] % _PERIODS == 0).astype(np.float32)
_MOST_OF_THE_BELIEF = 0.8
_ALIKE = 0.7  # mean deviations between moves a period apart; unrelated ones have twice that


def daily_swings(states: States) -> Floats:
    """Two columns: the 5% and 95% values of the last four weeks, or NaN with no daily shape."""
    history, cadence = states["history"], states["cadence"]
    swings, life = np.full((len(states), 2), np.nan), cadence["last_time"] - history["origin"]
    rows = np.flatnonzero((life >= 2 * DAY) & (cadence["pace"] <= DAY / 4))
    lows, highs = (history[end][rows, _BLOCKS, None] for end in ("lows", "highs"))
    codes = history["codes"][rows].reshape(len(rows), history["lows"].shape[1], BLOCK)
    shares = (codes[:, _BLOCKS] - LOWEST_CODE) / CODE_RANGE
    # The ring is read as it lies. Its seam spoils as many pairs in step as out of it.
    values = np.where(shares < 0, np.nan, lows + shares * (highs - lows))
    values = values.reshape(len(rows), LENGTHS[_HOURLY] * BLOCK)
    in_step, pairs = _mismatch(values, 24)
    out_of_step, other_pairs = _mismatch(values, 18, 30)
    daily = (np.minimum(pairs, other_pairs) >= _FEWEST_PAIRS) & (in_step < _IN_STEP * out_of_step)

    values = np.sort(values[daily])
    known = np.count_nonzero(values == values, axis=1)
    places = np.column_stack([known // 20, known - 1 - known // 20, known * 0, known - 1])
    inner, outer = np.hsplit(np.take_along_axis(values, places, axis=1), 2)
    swings[rows[daily]] = np.where(inner[:, :1] < inner[:, 1:], inner, outer)
    return swings


def _mismatch(values: Floats, *lags: int) -> tuple[Floats, NDArray[np.intp]]:
    """The mean distance between known cells that lie so far apart, and the number of pairs."""
    apart = np.hstack([abs(values[:, lag:] - values[:, :-lag]) for lag in lags])
    pairs = np.count_nonzero(apart >= 0, axis=1)
    return np.fmax(apart, 0.0).sum(axis=1) / np.maximum(pairs, 1), pairs


def cycle_lengths(states: States) -> NDArray[np.intp]:
    """The longest period that, with its multiples, holds most of the belief. 1 for none.

    The moves must bear it out, since on rounded noise a period of 2 leads for want of a better.
    """
    belief, past = states["model"]["levels"]["cycles"], states["persistence"]
    held = np.maximum(belief["same_move"] @ _MULTIPLES, belief["same_value"] @ _MULTIPLES)
    periods = ((held > _MOST_OF_THE_BELIEF) * _PERIODS).max(axis=1, initial=1)
    for period in set(periods.tolist()) - {1}:
        rows = np.flatnonzero(periods == period)
        kept = past["kept"][rows, None]
        moves = np.where(np.arange(MOVES_KEPT) < kept, past["recent"][rows], np.nan)
        deviations = abs(moves - np.nansum(moves, axis=1, keepdims=True) / kept)
        usual, (apart, pairs) = np.nansum(deviations / kept, axis=1), _mismatch(moves, period)
        periods[rows[(pairs == 0) | (apart >= _ALIKE * usual)]] = 1
    return periods
