"""The decay rates that the sweep tries on a feed, chosen to span its gaps."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

PAPER_RATES = np.array([0, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1])  # per second

_GRID = np.array([0, *(float(f"{digit}e{power}") for power in range(-10, 4) for digit in (1, 3))])
_HALF_LIVES = np.r_[np.inf, math.log(2) / _GRID[1:]]
_IN_PAPER = np.isin(_GRID, PAPER_RATES)
_SLOWEST_IN_PAPER, _FASTEST_IN_PAPER = math.log(2) / PAPER_RATES[[1, -1]]

_MARGIN = 2.0  # the paper's half-lives span a mean gap that is this far inside them
_REACH = 64.0  # otherwise half-lives are added up to this many times the mean gap, and down as far
_FULLY_DECAYED = 4.0  # half-lives; if even the shortest gap is longer, faster rates all score alike


class Rates(NamedTuple):
    """The flags are indexed by feed, and then by rate."""

    per_second: Floats  # rising from 0: all that any of the feeds needs
    listed: Flags  # the paper's, and those that the feed's gaps add
    candidates: Flags  # those of them that its gaps can tell apart

    def pooled(self) -> Rates:
        listed = np.ones((1, len(self.per_second)), np.bool_)
        return Rates(
            self.per_second, listed, self.candidates.max(axis=0, keepdims=True, initial=False)
        )


def rates_for(starts: NDArray[np.intp], times: Floats) -> Rates:
    """Feed i has the times from `starts[i]` up to `starts[i + 1]`. Zero gaps say nothing here."""
    first, last = starts[:-1], starts[1:] - 1
    gaps = np.diff(times, prepend=0.0)
    gaps[first] = 0.0
    with np.errstate(all="ignore"):  # a feed with no gap has NaN, and gets the paper's rates
        counts = np.add.reduceat(gaps > 0, first, dtype=np.intp)
        mean = ((times[last] - times[first]) / counts)[:, None]
    shortest = np.fmin.reduceat(np.where(gaps > 0, gaps, np.nan), first)[:, None]
    flat = shortest / _FULLY_DECAYED > _HALF_LIVES
    beyond = (mean * _MARGIN > _SLOWEST_IN_PAPER) | (mean / _MARGIN < _FASTEST_IN_PAPER)
    near = (mean * _REACH >= _HALF_LIVES) & (mean / _REACH <= _HALF_LIVES)
    listed = _IN_PAPER | (beyond & near & ~flat)
    needed = _IN_PAPER | listed.any(axis=0)
    return Rates(_GRID[needed], listed[:, needed], (listed & ~flat)[:, needed])
