"""Spending that is out of character: one outflow, or a run of them.

One outflow is compared with the largest before it. A run is a CUSUM of spending beyond three times
the usual rate, and is compared with its own highest earlier peak. So a wallet that spends in bursts
sets its own limits. The factors were chosen on simulated wallets and on the benchmark feeds.
"""

from __future__ import annotations

from ...simd.compiling import kernel
from ...simd.records import Record, Single
from ..beliefs.clock import DAY

FEWEST = 8  # outflows; with fewer, only emptying a wallet is unusual
_YOUTH = 8.0  # with n outflows seen, limits are 1 + youth / n times as high
# An outflow must be so many times the largest, by the share of the balance that it takes.
_IF_SMALL, _IF_LARGE, _IF_EMPTIED = 10.0, 2.0, 1.25
_LARGE, EMPTIED = 0.2, 0.8
_LEARNED = 1 / 3  # of an unusual outflow, so that one that keeps recurring becomes usual
_MEMORY, _MOST_FORGOTTEN = (
    180 * DAY,
    0.005,
)  # records fade over this time, by so much for an outflow

_LEAP = 3.0  # times the usual rate
_OVER_PEAK, _OVER_LARGEST = 2.5, 3.0  # a run's limit is at least so many of each
_SHORTEST_LEAP = 0.002  # of the time observed; the limit is also this much usual spending
_CAP = 1.5  # limits, so that the alert clears soon after the run ends


class Outflows(Record):
    largest: Single
    unusual: Single  # the last outflow that was out of character
    balance: Single  # that it was taken from
    usual: Single  # the largest before it
    ago: Single  # seconds from it to the last reading
    excess: Single  # the CUSUM
    peak: Single  # of the present run
    highest_peak: Single
    run_spent: Single
    run_seconds: Single


@kernel
def is_unusual(state: Outflows, outflow: float, balance: float, seen: int) -> bool:
    """`outflow` leaves out what the gap usually costs. `seen` counts the earlier ones."""
    emptied = outflow >= EMPTIED * balance > 0.0
    if seen < FEWEST:
        return emptied and outflow > _IF_LARGE * state.largest
    factor = _IF_EMPTIED if emptied else _IF_LARGE if outflow >= _LARGE * balance > 0 else _IF_SMALL
    return outflow > factor * (1.0 + _YOUTH / seen) * state.largest


@kernel
def note_outflow(state: Outflows, outflow: float, unusual: bool, since: float) -> float:
    """Returns how much of it counts as spending. The one before came `since` seconds earlier."""
    kept = 1.0 - min(since * (1.0 / _MEMORY), _MOST_FORGOTTEN)
    counted = min(outflow, _IF_LARGE * state.largest) if unusual else outflow
    state.largest = max(kept * state.largest, counted, _LEARNED * outflow)
    state.highest_peak *= kept
    return counted


@kernel
def run_limit(state: Outflows, rate: float, observed: float, seen: int) -> float:
    least = max(_OVER_LARGEST * state.largest, _SHORTEST_LEAP * rate * observed)
    return (1.0 + _YOUTH / seen) * max(_OVER_PEAK * state.highest_peak, least)


@kernel
def note_spending(state: Outflows, spent: float, gap: float, rate: float, limit: float) -> None:
    state.excess = min(max(state.excess + spent - _LEAP * rate * gap, 0.0), _CAP * limit)
    state.peak = max(state.peak, state.excess)
    state.run_spent += spent
    state.run_seconds += gap
    if state.excess == 0.0:
        learned = state.peak * (_LEARNED if state.peak > limit else 1.0)
        state.highest_peak = max(state.highest_peak, learned)
        state.peak = state.run_spent = state.run_seconds = 0.0
