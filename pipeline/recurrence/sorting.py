"""Screen a batch and sort it by feed, so that each feed's state is fetched once a batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry
from ..readings import EARLIEST_TIME, LARGEST_VALUE, LATEST_TIME, Batch, Outcome

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]


class ByFeed(NamedTuple):
    """The usable rows of a batch. Feeds come in order of first appearance, and rows in theirs."""

    feeds: Indexes  # into the batch's names
    starts: Indexes  # one more than there are feeds
    rows: Indexes
    times: Floats
    values: Floats


def sort_by_feed(batch: Batch, outcomes: NDArray[np.uint8]) -> ByFeed:
    """Rows that no feed could take get their reason in `outcomes`."""
    rows, names = len(batch), len(batch.names)
    groups = ByFeed(
        np.empty(names, np.intp),
        np.zeros(names + 1, np.intp),
        np.empty(rows, np.intp),
        np.empty(rows),
        np.empty(rows),
    )
    columns = (_plain(batch.feeds), _plain(batch.times), _plain(batch.values))
    used = _sort(*columns, outcomes, np.zeros(names, np.intp), *groups)
    return groups._replace(feeds=groups.feeds[:used], starts=groups.starts[: used + 1])


def only(groups: ByFeed, wanted: NDArray[np.bool_]) -> ByFeed:
    if wanted.all():
        return groups
    sizes = np.diff(groups.starts)
    kept = groups.starts[0] + np.flatnonzero(np.repeat(wanted, sizes))
    starts = np.r_[0, np.cumsum(sizes[wanted])]
    return ByFeed(
        groups.feeds[wanted], starts, groups.rows[kept], groups.times[kept], groups.values[kept]
    )


def _plain(column: NDArray[np.generic]) -> NDArray:
    """Contiguous and read-only, as numba would compile again for every other kind of array."""
    view = np.ascontiguousarray(column).view()
    view.flags.writeable = False
    return view


@entry
def _sort(
    feeds: NDArray[np.int32],
    times: Floats,
    values: Floats,
    outcomes: NDArray[np.uint8],
    places: Indexes,
    seen: Indexes,
    starts: Indexes,
    rows: Indexes,
    sorted_times: Floats,
    sorted_values: Floats,
) -> int:
    used = 0
    for row, feed in enumerate(feeds):
        if outcomes[row] != Outcome.ACCEPTED.value:
            continue
        if not 0 <= feed < len(places):
            outcomes[row] = Outcome.BAD_FEED.value
        elif not EARLIEST_TIME <= times[row] <= LATEST_TIME:
            outcomes[row] = Outcome.BAD_TIME.value
        elif np.isnan(values[row]):
            outcomes[row] = Outcome.MISSING.value
        elif abs(values[row]) > LARGEST_VALUE:
            outcomes[row] = Outcome.OUT_OF_RANGE.value
        else:
            if places[feed] == 0:
                seen[used] = feed
                used += 1
            places[feed] += 1
    for group in range(used):
        starts[group + 1] = starts[group] + places[seen[group]]
        places[seen[group]] = starts[group]
    for row, feed in enumerate(feeds):
        if outcomes[row] == Outcome.ACCEPTED.value:
            place = places[feed]
            places[feed] += 1
            rows[place], sorted_times[place], sorted_values[place] = row, times[row], values[row]
    return used
