"""Gaps that are shorter or longer than any the feed has lately had.

Analogues, persistence and the regressions know only the gaps that they have seen. So the forecast
is made for the nearest of those, and the trackers, which are exact for any gap, carry it the rest
of the way. This widens a belief through a long silence, and narrows a forecast for a short gap.

Even so, a reading that comes at once may differ from the last by noise, or by a whole step. The
belief supposes no such reading, and `part_way` takes it smoothly from the last one instead.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ....scoring.distribution import K45, K55, KNOTS
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, clip, total

_LULL = 4.0  # familiar gaps; chosen with all the benchmark feeds in view
_WIDEST = 1e12  # keeps a stretched move within single precision


class Stretch(NamedTuple):
    """A move over the asked gap is `shift + factor *` a move over the familiar one."""

    stay: float
    shift: float
    factor: float


@kernel
def familiar(gap: float, shortest: float, longest: float, long_gap: float) -> float:
    if long_gap == 0.0:
        return gap
    return min(max(gap, shortest), max(longest, long_gap))


@kernel
def after_lull(now: float, usual: float, reach: float) -> float:
    """A lull does not last: the longer the silence, the more of it is as restless as usual."""
    return now + max(usual - now, 0.0) * max(reach - 1.0, 0.0) / (reach + _LULL)


@kernel
def stretch(
    reach: float, stay: float, centre: float, beyond_trackers: float, pull: float, widening: float
) -> Stretch:
    """`reach` is the asked gap over the familiar one. `pull` and `widening` are the trackers'."""
    staying = stay / (stay + (1.0 - stay) * reach)
    # A feed that mostly rests gains its variance by moving more often, not by moving further.
    further = widening * math.sqrt((1.0 - stay) / max(1.0 - staying, 1e-12))
    factor = min(max(further, min(widening, 1.0)), max(widening, 1.0), _WIDEST)
    return Stretch(staying, pull + min(reach, 1.0) * beyond_trackers - factor * centre, factor)


@kernel
def carry(stretch: Stretch, moves: Lanes, bell: Lanes) -> Lanes:
    """Many moves add up to a bell, whatever the shape of one."""
    own_shape = min(1.0 / (stretch.factor * stretch.factor), 1.0)
    return stretch.shift + stretch.factor * (own_shape * moves + (1.0 - own_shape) * bell)


@kernel
def median(moves: Lanes) -> float:
    return 0.5 * (moves[K45] + moves[K55])


@kernel
def part_way(stay: float, moves: Lanes, step: float, share: float) -> tuple[float, Lanes]:
    """The chance of no move, and the moves, after a share of the gap that these are for.

    The mean move grows about as the share, and the scatter as its root. A feed that mostly rests,
    or moves by single steps of a lattice, is less likely to have moved, but by as much.
    """
    whole_steps = min(step * len(KNOTS) / (total(abs(moves)) + 1e-30), 1.0)
    far = max(stay + (1.0 - stay) * share, whole_steps, 1e-12)
    drift = clip(moves, min(median(moves), 0.0), max(median(moves), 0.0))
    return 1.0 - (1.0 - stay) * share / far, far * drift + math.sqrt(far) * (moves - drift)


@kernel
def as_familiar(stretch: Stretch, move: float) -> float:
    """The move as over the familiar gap. One made in a mere instant says little of its size."""
    return (move - stretch.shift) / max(stretch.factor, 0.02)
