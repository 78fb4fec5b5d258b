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

    @property
    def span(self) -> slice:
        """The part of `rows`, `times` and `values` that these feeds have."""
        return slice(self.starts[0], self.starts[-1])

    def part(self, feeds: slice) -> ByFeed:
        """A run of the feeds, without a copy."""
        return ByFeed(self.feeds[feeds], self.starts[feeds.start : feeds.stop + 1], *self[2:])

    def only(self, wanted: NDArray[np.bool_]) -> ByFeed:
        if wanted.all():
            return self
        sizes = np.diff(self.starts)
        kept = self.starts[0] + np.flatnonzero(np.repeat(wanted, sizes))
        starts = np.r_[0, np.cumsum(sizes[wanted])]
        return ByFeed(
            self.feeds[wanted], starts, self.rows[kept], self.times[kept], self.values[kept]
        )


def sort_by_feed(batch: Batch, outcomes: NDArray[np.uint8]) -> ByFeed:
    """Rows that no feed could take get their reason in `outcomes`."""
    rows, names = len(batch), len(batch.names)
    by_feed = ByFeed(
        np.empty(names, np.intp),
        np.zeros(names + 1, np.intp),
        np.empty(rows, np.intp),
        np.empty(rows),
        np.empty(rows),
    )
    columns = (_plain(batch.feeds), _plain(batch.times), _plain(batch.values))
    used = _sort(*columns, outcomes, np.zeros(names, np.intp), *by_feed)
    return by_feed._replace(feeds=by_feed.feeds[:used], starts=by_feed.starts[: used + 1])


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
    for rank in range(used):
        starts[rank + 1] = starts[rank] + places[seen[rank]]
        places[seen[rank]] = starts[rank]
    for row, feed in enumerate(feeds):
        if outcomes[row] == Outcome.ACCEPTED.value:
            place = places[feed]
            places[feed] += 1
            rows[place], sorted_times[place], sorted_values[place] = row, times[row], values[row]
    return used
