"""Take out of a feed's records the gap of years that one wrong date leaves.

A device that starts before its clock is set sends 1970 or 2000. That gap would be the feed's
longest silence and nearly all of its life, and no real silence could ever match it.
"""

from __future__ import annotations

import math

from ...simd.compiling import kernel
from ...simd.lanes import count, minimum, total, where
from ..beliefs.cadence import log_gap_at
from ..beliefs.clock import DAY
from ..detectors.durations import KEPT
from ..fleet.row import Feed

_YEAR = 365 * DAY
_APART = 100.0  # times the fourth longest gap, so up to three wrong dates are found


@kernel
def discount(feed: Feed) -> None:
    health, cadence = feed.health, feed.cadence
    longest = health.silences.longest
    if longest[0] <= _YEAR or health.silences.count < KEPT:
        return
    wrong = longest > max(_YEAR, _APART * longest[3])
    if count(wrong) == 0:
        return
    # Those gaps are kept in single precision, so a short life is judged by the usual gap.
    life = cadence.last_time - health.first_time - total(where(wrong, longest, 0.0))
    life = max(life, cadence.gaps * math.exp(log_gap_at(cadence, 0.5)))
    health.first_time = cadence.last_time - life
    cadence.longest = float(longest[count(wrong)])
    cadence.pace = min(cadence.pace, life / cadence.gaps)
    health.silences.longest = minimum(longest, cadence.longest)
    if not feed.numeric:
        health.run_start = max(health.run_start, health.first_time)
        runs = health.runs.longest
        health.runs.longest = minimum(runs, runs[min(count(runs > life), KEPT - 1)])
