"""Insert readings into their feeds' reorder buffers, one at a time, so batch size has no effect."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry, kernel
from ..fleet.row import feed_at
from ..readings import Outcome
from ..recurrence.arguments import RowColumns
from ..recurrence.sorting import ByFeed
from ..recurrence.step import refusal_of

DEPTH = 512  # readings in a buffer; when it is full, the older half settles into the base row
AHEAD = 10.0  # seconds past the clock, from which a reading's time is in doubt
SKEW = 2.0  # seconds by which a sender's clock may be ahead and still count as right
YEAR = 365 * 86400.0

# `row` is the reading's place in the batch being taken, and -1 at any other time.
READING = np.dtype(
    [("time", "<f8"), ("value", "<f8"), ("row", "<i4"), ("worded", "?"), ("provenance", "<u2")]
)
COUNT, DEFERRED = range(2)  # the columns of `sizes`; deferred readings are a buffer's last
SETTLED, REPLAYED = range(2)  # the rows of `ends`

Readings = NDArray[np.void]
Indexes = NDArray[np.intp]


@kernel
def _verdict(kept: Readings, count: int, at: int, time: float, value: float) -> int:
    """For a reading that belongs at `at`, before others."""
    known, earlier = False, at - 1
    while earlier >= 0 and kept[earlier]["time"] == time:
        if kept[earlier]["value"] == value:
            return Outcome.DUPLICATE.value
        known, earlier = True, earlier - 1
    if not known:
        return Outcome.ACCEPTED.value
    # A second value for a past instant contradicts the first, unless the feed sends bursts.
    for each in range(1, count):
        if kept[each]["time"] == kept[each - 1]["time"]:
            return Outcome.ACCEPTED.value
    return Outcome.LATE.value


@kernel
def _overrules(time: float, following: float, now: float) -> bool:
    """Whether a reading at `time` shows that one which came earlier is dated too far ahead."""
    return following > now + AHEAD and (time <= now + SKEW or following > time + YEAR)


@kernel
def _copy(source: Readings, first: int, stop: int, target: Readings, start: int) -> int:
    for each in range(first, stop):
        target[start + each - first] = source[each]
    return start + stop - first


@entry
def insert(
    bases: NDArray[np.uint8],
    buffers: Readings,
    sizes: Indexes,
    places: Indexes,
    readings: ByFeed,
    columns: RowColumns,
    now: float,
    behind: NDArray[np.bool_],
    direct: NDArray[np.bool_],
    settled: Readings,
    replayed: Readings,
    ends: Indexes,
) -> None:
    """Feed `i` has the buffer `places[i]`, or none if that is negative.

    Readings that leave a buffer go to `settled`. If a feed has to be rewound, what is in effect
    in its buffer goes to `replayed`. `ends` gets each feed's end in those two. `direct` is cleared
    for the readings that the feed's row is not to take as they come.
    """
    _, starts, rows, times, values = readings
    worded, outcomes, provenance = columns.worded, columns.outcomes, columns.provenance
    settled_end = replayed_end = 0
    for feed, place in enumerate(places):
        if place >= 0:
            kept, base = buffers[place], feed_at(bases, place)
            count, deferred = int(sizes[place, COUNT]), int(sizes[place, DEFERRED])
            rewind, lowest = False, count
            floor = base.cadence.last_time if base.readings else -math.inf
            floor_value = base.last_value
            for position in range(starts[feed], starts[feed + 1]):
                row, time, value = rows[position], times[position], values[position]
                at, applied = count, count - deferred
                while at > 0 and kept[at - 1]["time"] > time:
                    at -= 1
                last_time = kept[at - 1]["time"] if at else floor
                last_value = kept[at - 1]["value"] if at else floor_value
                verdict = refusal_of(base, math.inf, value)
                if verdict:
                    pass
                elif time == last_time and value == last_value:
                    verdict = Outcome.DUPLICATE.value
                elif time < floor or (time == floor and at < applied):
                    verdict = Outcome.LATE.value
                elif at < applied:
                    verdict = _verdict(kept, count, at, time, value)
                if verdict:
                    outcomes[row], direct[position] = verdict, False
                    continue

                rewind = rewind or at != applied
                few = applied - at <= at + base.readings + 1 and count - at <= DEPTH // 4
                if at >= applied or (few and _overrules(time, kept[at]["time"], now)):
                    deferred = count - at
                else:
                    behind[row] = True
                for each in range(count, at, -1):
                    kept[each] = kept[each - 1]
                new = kept[at]
                new["time"], new["value"], new["row"], new["worded"] = time, value, row, worded[row]
                new["provenance"] = provenance[row] if len(provenance) else 0
                count, lowest = count + 1, min(lowest, at)
                if count == DEPTH:
                    half = DEPTH // 2
                    # Readings at one time stay together, so that their repeats are known.
                    while half > DEPTH // 4 and kept[half - 1]["time"] == kept[half]["time"]:
                        half -= 1
                    floor, floor_value = kept[half - 1]["time"], kept[half - 1]["value"]
                    settled_end = _copy(kept, 0, half, settled, settled_end)
                    count, lowest = _copy(kept, half, count, kept, 0), 0
            if rewind:
                replayed_end = _copy(kept, 0, count - deferred, replayed, replayed_end)
                for position in range(starts[feed], starts[feed + 1]):
                    direct[position] = False
            for each in range(lowest, count):
                kept[each]["row"] = -1
            sizes[place, COUNT], sizes[place, DEFERRED] = count, deferred
        ends[SETTLED, feed + 1], ends[REPLAYED, feed + 1] = settled_end, replayed_end
