"""An e-detector: a test for a change that stays valid however often it is checked.

    stake = max(stake, 1) * factor

While all is well the factor has a mean of at most 1. By Lorden's bound, the stake then takes at
least ODDS readings on average to reach ODDS.
"""

from __future__ import annotations

from ...simd.compiling import kernel
from ...simd.records import Record, Single

ODDS = 1e7


class EDetector(Record):
    stake: Single
    lately: Single  # a running mean of what is tested, for the alert's evidence


@kernel
def update(state: EDetector, factor: float, observed: float) -> None:
    # The cap lets an alert clear soon after its cause has gone, however long that lasted.
    state.stake = min(max(state.stake, 1.0) * factor, 10.0 * ODDS)
    state.lately += 0.03 * (observed - state.lately) + 1e-20
