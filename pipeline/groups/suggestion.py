"""Which feeds would gain from a group, judged from the histories that their rows keep.

Each feed's changes over a span are first freed of what it could foresee alone: its daily and weekly
shape, and its return to its mean. The rest is regressed on that of up to three other feeds. They
are chosen and fitted on half of the history, and the gain is measured on the other half. That is
done both ways, and the smaller gain counts.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...simd.buffers import temporary
from ...simd.compiling import entry
from ..beliefs.clock import DAY, WEEK
from ..beliefs.outlook.history import STEPS
from ..beliefs.outlook.path import PLACES, SAMPLES, Path, decode, read
from ..fleet.row import YES, feed_at
from ..fleet.table import Fleet, Indexes
from ..readings import picked
from ..recurrence.arguments import Floats
from ..recurrence.outlook import look_at
from ..settings import matches
from .member import MOST_MEMBERS

MOST_TRIED = 4 * MOST_MEMBERS  # the feeds with the most readings

_GRIDS = STEPS[1:4]  # five minutes, an hour and a day
_CELLS, _FEWEST_CELLS = 10 * SAMPLES, 96
_SLOWEST = 2.0  # cells between readings; a sparser feed has too few changes to judge by
_SPAN = 6  # cells: the silence that is tried
_FOLD = 24  # cells in a row that go to the same half
_NEIGHBOURS = 3
_LEAST_GAIN = 0.15

_new_path = temporary(Path)


class Suggestion(NamedTuple):
    patterns: list[str]
    feeds: list[str]
    gain: float  # the mean share by which their errors would fall,
    age: float  # in a silence of this long


def suggest_groups(fleet: Fleet) -> list[Suggestion]:
    """Among the sampled numbers that are in no group, the greatest gain in all first."""
    states, declared = fleet.states, fleet.states["declared"]
    sampled = (states["unit"] > 0) & ~states["summed"] & (declared["on_change"] != YES)
    slots = np.flatnonzero(sampled & ~declared["grouped"])
    slots = slots[np.argsort(-states["readings"][slots], kind="stable")[:MOST_TRIED]]
    slots = slots[np.argsort(picked(fleet.names, slots))]  # like names are tried together
    cadence = states["cadence"][slots]
    lives = cadence["last_time"] - states["health"]["first_time"][slots]
    steps = np.select(
        [cadence["pace"] > _SLOWEST * _GRIDS[1], lives >= _FEWEST_CELLS * _GRIDS[1]],
        [_GRIDS[2], _GRIDS[1]],
        _GRIDS[0],
    )
    found: list[Suggestion] = []
    for step in _GRIDS.tolist():
        known = (lives >= _FEWEST_CELLS * step) & (cadence["pace"] <= _SLOWEST * step)
        alike = slots[(steps == step) & known]
        for start in range(0, len(alike) - 1, MOST_MEMBERS):
            found += _among(fleet, alike[start : start + MOST_MEMBERS], step)
    return sorted(found, key=lambda each: -each.gain * len(each.feeds))


def _among(fleet: Fleet, slots: Indexes, step: float) -> Iterator[Suggestion]:
    end = float(np.median(fleet.states["cadence"]["last_time"][slots]))
    values = np.empty((len(slots), _CELLS))
    _sample(fleet.table, slots, end, step, values)
    surprises = np.array([_surprises(each, step) for each in values])
    gains, informers = _gains(surprises)
    labels = np.arange(len(slots))  # feeds that inform each other come to share one
    for feed in np.flatnonzero(gains >= _LEAST_GAIN):
        labels[np.isin(labels, labels[informers[feed]])] = labels[feed]
    for label in np.flatnonzero(np.bincount(labels) > 1):
        chosen = labels == label
        feeds, gain = picked(fleet.names, slots[chosen]), float(gains[chosen].clip(0).mean())
        yield Suggestion(_patterns(feeds, fleet.names), feeds, gain, _SPAN * step)


@entry
def _sample(
    table: NDArray[np.uint8], slots: Indexes, end: float, step: float, values: Floats
) -> None:
    """Each feed's value at steps back from the end, or NaN."""
    path = _new_path()
    for each, slot in enumerate(slots):
        feed = feed_at(table, slot)
        decode(path, feed.history, look_at(feed, 0.0))
        for first in range(0, _CELLS, SAMPLES):
            some = read(path, (PLACES + first) * step + (feed.cadence.last_time - end))[1]
            for place in range(SAMPLES):
                values[each, first + place] = some[place]


def _surprises(values: Floats, step: float) -> Floats:
    """What the feed could not have foreseen of each change, with outliers clipped. Or NaN."""
    changes, starts = values[:-_SPAN] - values[_SPAN:], values[_SPAN:].copy()
    known = np.flatnonzero(np.isfinite(changes))
    if len(known) < _FEWEST_CELLS // 2:
        return changes * np.nan
    periods = [each for each in (DAY, WEEK) if step < each <= np.ptp(known) * step / 3]
    phases = known % round(max(periods, default=step) / step)
    for series in (changes, starts):
        means = np.bincount(phases, series[known]) / np.bincount(phases).clip(1)
        series[known] -= means[phases]
    change, start = changes[known], starts[known]
    change -= start * (change @ start) / (start @ start or 1.0)
    limit = 4 * abs(change).mean()
    changes[known] = change.clip(-limit, limit) / (limit or np.nan)
    return changes


def _gains(surprises: Floats) -> tuple[Floats, Indexes]:
    """By feed, the fall in its absolute error, and its best neighbour in each half."""
    known, filled = np.isfinite(surprises), np.nan_to_num(surprises)
    halves = np.arange(surprises.shape[1]) // _FOLD % 2
    gains, informers = np.ones(len(filled)), np.empty((len(filled), 2), np.intp)
    for half in (0, 1):
        training, left = filled[:, halves == half], filled[:, halves != half]
        residuals, misses = training.copy(), left.copy()
        squares, feeds = (training**2).sum(axis=1) + 1e-9, np.arange(len(filled))
        for turn in range(_NEIGHBOURS):
            products = residuals @ training.T * (feeds != feeds[:, None])
            best = (products**2 / squares).argmax(axis=1)
            weights = (products[feeds, best] / squares[best])[:, None]
            residuals -= weights * training[best] * known[:, halves == half]
            misses -= weights * left[best] * known[:, halves != half]
            informers[:, half] = best if turn == 0 else informers[:, half]
        alone = abs(left).sum(axis=1)
        gains = np.minimum(gains, (alone - abs(misses).sum(axis=1)) / (alone + 1e-9))
    return gains, informers


def _patterns(feeds: list[str], known: Sequence[str]) -> list[str]:
    """One pattern if it brings in few other feeds, which cost little. Or else the names."""
    start = os.path.commonprefix(feeds)  # noqa: RUF071
    end = os.path.commonprefix([name[len(start) :][::-1] for name in feeds])[::-1]  # noqa: RUF071
    matched = sum(matches(f"{start}*{end}", name) for name in known)
    return [f"{start}*{end}"] if matched <= min(1.5 * len(feeds), MOST_MEMBERS) else feeds
