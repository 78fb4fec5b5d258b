"""A test that stays valid however often it is checked: a bet against "all is well".

Each reading multiplies a stake by 1 + bet * excess, where the excess has a mean of at most zero
while all is well. The stake restarts whenever it falls below 1. By Lorden's bound, such a stake
takes at least ODDS readings on average to reach ODDS by chance.
"""

from __future__ import annotations

from ...simd.compiling import kernel
from ...simd.records import Record, Single

ODDS = 1e7


class Bet(Record):
    stake: Single
    lately: Single  # a running mean of what is bet on, for the alert's words


@kernel
def play(state: Bet, factor: float, observed: float) -> None:
    # The cap lets an alert clear soon after its cause has gone, however long that lasted.
    state.stake = min(max(state.stake, 1.0) * factor, 10.0 * ODDS)
    state.lately += 0.03 * (observed - state.lately) + 1e-20


@kernel
def won(state: Bet) -> bool:
    return state.stake >= ODDS


@kernel
def lost(state: Bet) -> bool:
    return state.stake <= 1.0
