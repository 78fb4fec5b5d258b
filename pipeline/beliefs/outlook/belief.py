"""The outlook at an age: the next reading's forecast at first, and then the weighed hypotheses."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....scoring.distribution import KNOTS, Distribution, moves_below, quantiles
from ....simd.buffers import cells, temporary
from ....simd.compiling import kernel
from ....simd.lanes import Lanes, clip, pack, part, where
from ....simd.lookup import interpolate
from ..clock import WEEK
from . import bounds
from .collect import collect
from .evidence import WIDTH, Hypothesis, Proposals
from .gate import weigh_evidence
from .history import STEPS, PathHistory
from .path import Look

# The history takes over from the forecast as the age doubles from one usual gap, and as its own
# length doubles from this many mean gaps.
_LEAST_LIFE = 4.0
_LEAST_LIFE_IF_LATE = 16.0  # times as long
PAST_A_BOUND = 1.0 + 1e-6  # so that a move in single precision reaches it
_UNMOVED = 1e-6  # units

_new_evidence = temporary(Proposals)


class Outlook(NamedTuple):
    value: Distribution
    share: float  # of it that comes from the history
    # At the same age: quantiles of the change, or the chance of a flip. NaN if not worked out.
    persistence: Lanes


@kernel
def without_history(forecast: Distribution) -> Outlook:
    return Outlook(forecast, 0.0, KNOTS * math.nan)


@kernel
def of_switch(
    history: PathHistory, look: Look, usual_gap: float, forecast: Distribution, scored: bool
) -> Outlook:
    """`forecast` is that of the feed's two-state model for the same age.

    An outlook that may be `scored` comes with persistence's, even where the history has no share.
    """
    share, grown = _share_of_history(history, look, usual_gap)
    if share == 0.0 and not (grown and scored):
        return without_history(forecast)
    evidence = _new_evidence()
    last, stay, moves, unit, step, decimal, low, high = forecast
    collect(evidence, history, look, KNOTS * 0.0 + (1.0 - stay))
    flip = min(max(weigh_evidence(evidence, True).changes[0], 0.0), 1.0)
    stay += share * (1.0 - flip - stay)
    weighed = Distribution(last, stay, moves, unit, step, decimal, low, high)
    return Outlook(weighed, share, _persistence(evidence))


@kernel
def of_number(
    history: PathHistory, look: Look, usual_gap: float, forecast: Distribution, scored: bool
) -> Outlook:
    """`forecast` is the trackers' for the same age, and has the declared bounds."""
    share, grown = _share_of_history(history, look, usual_gap)
    if share == 0.0 and not (grown and scored):
        return without_history(forecast)
    evidence, tracked = _new_evidence(), changes_of(forecast)
    collect(evidence, history, look, tracked)
    if share == 0.0:
        return Outlook(forecast, share, _persistence(evidence))
    changes = weigh_evidence(evidence, False).changes
    changes = changes if share == 1.0 else (1.0 - share) * tracked + share * changes

    floor, ceiling = bounds.shown(history, look)
    last, _, _, unit, step, decimal, low, high = forecast
    low, high, per_unit = max(low, floor), min(high, ceiling), PAST_A_BOUND / unit
    changes = clip(changes, (low - last) * per_unit, (high - last) * per_unit)
    weighed = with_repeats(Distribution(last, 0.0, changes, unit, step, decimal, low, high))
    return Outlook(weighed, share, _persistence(evidence))


@kernel
def changes_of(dist: Distribution) -> Lanes:
    """Quantiles at KNOTS of the change from the last value, in units, with repeats among them."""
    lower = quantiles(dist, dist, part(KNOTS, 0, 8))[0]
    upper = quantiles(dist, dist, part(KNOTS, 8, 16))[0]
    return pack(((lower - dist.last) / dist.unit, (upper - dist.last) / dist.unit))


@kernel
def _persistence(evidence: Proposals) -> Lanes:
    return cells(evidence, "quantiles", Hypothesis.PERSISTENCE.value * WIDTH, WIDTH)


@kernel
def _share_of_history(history: PathHistory, look: Look, usual_gap: float) -> tuple[float, bool]:
    """And whether the history is long enough to have one."""
    aged = _ramp(look.age / max(usual_gap, 0.5 * STEPS[0]))
    least = _LEAST_LIFE * max(look.pace, STEPS[0])
    if history.began_late:  # the trackers know more of this feed than a short history does
        least = max(_LEAST_LIFE_IF_LATE * least, min(look.age, WEEK))
    grown = _ramp((look.last_time - history.origin) / least)
    return aged * grown, grown > 0.0 and look.age > 0.0


@kernel
def _ramp(ratio: float) -> float:
    """From 0 at 1 to 1 at 2."""
    return min(max(ratio - 1.0, 0.0), 1.0)


@kernel
def with_repeats(dist: Distribution) -> Distribution:
    """Split off the chance of no change, which on a lattice is that of less than half a step."""
    last, _, changes, unit, step, decimal, low, high = dist
    least = max(0.5 * step / unit, _UNMOVED)
    falls = moves_below(dist, -least)
    stay = moves_below(dist, least) - falls
    levels = KNOTS * (1.0 - stay)
    moves = interpolate(where(levels < falls, levels, levels + stay), KNOTS, changes)
    return Distribution(last, stay, moves, unit, step, decimal, low, high)
