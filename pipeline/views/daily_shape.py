"""Whether a feed's history shows a daily shape, for its explanation."""

from __future__ import annotations

import numpy as np

from ..beliefs.clock import DAY
from ..beliefs.outlook.history import BLOCK, CODE_RANGE, LENGTHS, LOWEST_CODE, STARTS, STEPS

_HOURLY = STEPS.tolist().index(3600.0)
_BLOCKS = slice(STARTS[_HOURLY], STARTS[_HOURLY] + LENGTHS[_HOURLY])
_FEWEST_PAIRS = 48  # of cells a day apart
_IN_STEP = 0.7  # the most that those may differ, beside cells that are 6 hours out of step


def daily_swing(state: np.void) -> tuple[float, float] | None:
    """The 5% and 95% values of the last four weeks, or None if they have no daily shape."""
    history, cadence = state["history"], state["cadence"]
    if cadence["last_time"] - history["origin"] < 2 * DAY or cadence["pace"] > DAY / 4:
        return None
    lows, highs = history["lows"][_BLOCKS, None], history["highs"][_BLOCKS, None]
    shares = (history["codes"].reshape(-1, BLOCK)[_BLOCKS] - LOWEST_CODE) / CODE_RANGE
    # The ring is read as it lies. Its seam spoils as many pairs in step as out of it.
    values = np.where(shares < 0, np.nan, lows + shares * (highs - lows)).ravel()
    in_step = abs(values[24:] - values[:-24])
    out_of_step = abs(np.concatenate([values[18:] - values[:-18], values[30:] - values[:-30]]))
    in_step, out_of_step = in_step[in_step >= 0], out_of_step[out_of_step >= 0]
    if min(len(in_step), len(out_of_step)) < _FEWEST_PAIRS:
        return None
    if in_step.mean() >= _IN_STEP * out_of_step.mean():
        return None
    known = np.sort(values[~np.isnan(values)])
    low, high = float(known[len(known) // 20]), float(known[-1 - len(known) // 20])
    return (low, high) if low < high else (float(known[0]), float(known[-1]))
