"""What is kept about a member of a group, beside its feed's row."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.tally import Tally
from ...simd.compiling import kernel
from ...simd.lanes import Lanes
from ...simd.records import Count, Flag, Record, Short, Single, reader
from .regression import MOST_CHOSEN, SAMPLES, Fit

MOST_MEMBERS = 512
LINKS, WATCHED = MOST_CHOSEN, 32
VERSION = 1  # raise it when a field comes to mean something else; members then learn afresh

Watched = Annotated[Lanes, WATCHED]


class Links(Record):
    """See `innovations`. The first LINKS of the watched members are used, the rest on trial."""

    watched: Annotated[Lanes, WATCHED, np.uint16]  # 1 more than an ordinal, or 0
    sums_seen: Annotated[Lanes, WATCHED, np.float64]  # theirs, at this member's last reading
    counts_seen: Annotated[Lanes, WATCHED, np.float64]
    products: Watched  # of each feature with the target
    squares: Watched  # of each feature
    targets: Watched  # squared, where the feature was there
    times_heard: Watched
    gram: Annotated[Lanes, LINKS * LINKS]
    weights: Annotated[Lanes, LINKS]
    advantage: Single  # the recent loss of the feed's own forecast, less the informed one's
    widening: Single  # the log of a correction to the informed forecast's width
    next_trial: Short  # an ordinal


class CellMeans(Record):
    """See `parting`. Values are counted from `origin`, in `unit`."""

    means: Annotated[Lanes, SAMPLES]  # a ring, with NaN for a cell that had no reading
    newest: int  # the number of the cell that is being filled
    filled: Count  # with so many readings
    origin: float
    unit: float


class LevelFit(Record):
    fit: Fit
    intercept: Single
    scatter: Single  # the standard deviation of its residuals


class Parting(Record):
    first: LevelFit
    second: LevelFit  # on other neighbours than the first
    mean: Single
    spread: Single  # with the mean, of the member's own cells
    residual: Single  # these three are smoothed
    second_residual: Single
    common_move: Single
    usual_square: Single  # of the smoothed residual
    value: float  # of the last cell that was tested, in the feed's own unit
    expected: float
    tests: Count
    fitted_cell: int
    fitted_readings: int
    parted_cell: int


class Member(Record):
    innovation_sum: float
    innovations: float  # how many
    last_time: float
    last_value: float
    pace: float
    readings: int
    group: Count
    ordinal: Short  # its number in the group
    parted: Flag
    drifted: Flag  # by its own past, and its neighbours do not account for that
    links: Links
    cells: CellMeans
    parting: Parting
    tally: Tally  # of the informed forecasts. It replaces the row's after each batch.


member_at = reader(Member)


class Peers(NamedTuple):
    """One group, as kernels see it."""

    members: NDArray[np.uint8]  # of all groups
    places: NDArray[np.int32]  # by ordinal. Place 0 holds a member that has never been heard.
    size: int  # one more than the highest ordinal that has been heard


@kernel
def peer(peers: Peers, ordinal: int) -> Member:
    return member_at(peers.members, peers.places[ordinal])
