"""How fast a feed spends, and how far the sum over any horizon may stray from that.

R_k is the mean rate over about the last τ_k seconds, for spans that grow fivefold. The last is the
usual rate r. Time is weighed by the calendar. The dispersion c_k, in seconds, comes from the mean
of (R_k - R_k+1)², as an Allan variance does. For spending S over a horizon h:

    E S   = h (r + sum(w_k (R_k - R_k+1)))
    Var S = (E S)² (c(h) / h + the doubt about the rate)

Independent payments give the same c at every span. Bursts and changes of rate make it grow, and
standing orders make it shrink. A weight w_k is the share of a difference that the next shorter span
does not explain as noise, and it fades for horizons far beyond τ_k.

A feed that spends in bursts, with long rests between them, has shown less of its rate than its many
outflows suggest. The doubt grows with the mean square of the rests over their squared mean, which
is 1 for regular payments and 2 for independent ones.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ....simd.compiling import kernel, subroutine
from ....simd.lanes import (
    Lanes,
    clip,
    constant,
    maximum,
    minimum,
    push_back,
    push_front,
    total,
    where,
)
from ....simd.records import Record, Short, Single, Small, clear
from ..clock import DAY
from . import calendar

_SPANS = constant(60.0 * 5.0 ** np.arange(8))  # from a minute to 54 days
USUAL = 7  # the lane of the usual rate. Its dispersion is that of single readings.
_FEWEST_IN_MEMORY = 30.0  # outflows; a feed that spends seldom has a longer last span
_DISPERSION_MEMORY = 2.0  # last spans
_RESOLVED = 1.5  # mean gaps; a shorter span sees single readings
_PRIOR_SPANS = 2.0  # what a span's dispersion takes from the next shorter one, in spans seen
_SURPRISE = 9.0  # a squared difference beyond so many variances is believed at once
_PERSISTENCE = 15.0  # a difference at τ is half believed at a horizon of so many τ
_UNBELIEVED = 0.3  # the share of the square of what has faded that counts as doubt
_DRIFT = 0.03  # the relative variance of the rate, at horizons far beyond the feed's history
_FEW = 5.0  # outflows; with n of them, variances are taken 1 + few / n times as large
_STEADY, _BURSTY = 2.5, 4.0  # the mean square of the rests over their squared mean
_BURSTY_DOUBT = 10.0  # times the doubt that independent payments would leave, is added to it
_BLOCKS, _LONGEST_BLOCK = 200.0, 300.0  # readings are pooled into blocks: of a life, and in seconds
_LEAD_IN = 10.0  # mean gaps of the idle time before the first outflow count
_LONG_REST = 3.0  # mean rests
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0

_LANES = constant(np.arange(8))
_LOG_SPANS = constant(np.log(_SPANS))


class Burn(Record, constants=[_SPANS]):
    rates: Annotated[Lanes, 8]  # a second
    dispersion: Annotated[Lanes, 8]
    calendar: calendar.Calendar
    observed: float  # seconds
    block_spent: Single  # not yet learned from
    block_seconds: Single
    rest: Single  # seconds from the last outflow to the last reading
    rest_squares: Single  # summed over the rests between outflows
    outflows: Short
    direction: Small  # flow.FALLS or flow.RISES; 0 before the first reading


class Estimate(NamedTuple):
    """What the state implies for every horizon."""

    rate: float  # the usual one
    shifts: Lanes  # the believed part of each R_k - R_k+1, over the usual rate
    dispersion: Lanes
    youth: float  # multiplies variances, as few outflows show the dispersion poorly
    doubt: float  # the relative variance of the usual rate
    observed: float
    factors: Lanes  # of the calendar


class Sum(NamedTuple):
    """What is spent in a span. The variances are relative."""

    mean: float
    chance: float  # the variance if the estimates were right
    variance: float


@kernel
def start(state: Burn, direction: int) -> None:
    clear(state)
    state.direction = direction
    calendar.start(state.calendar)


@kernel
def _spans(state: Burn) -> Lanes:
    longest = max(_SPANS[USUAL], _FEWEST_IN_MEMORY * state.observed / (state.outflows + 1.0))
    return where(_LANES == USUAL, longest, _SPANS)


@kernel
def _noise(spans: Lanes, observed: float) -> Lanes:
    """The variance of (R_k - R_k+1) / r for independent payments with a dispersion of 1."""
    own = minimum(spans, 0.5 * observed + 1e-3)
    ratio = own / push_back(own, own[USUAL])
    return (1.0 - ratio) * (1.0 - ratio) / ((1.0 + ratio) * 2.0 * own)


@kernel
def _differences(state: Burn) -> Lanes:
    usual = state.rates[USUAL]
    return (state.rates - push_back(state.rates, usual)) * (1.0 / max(usual, 1e-30))


@kernel
def _evidence(spans: Lanes, observed: float, pace: float) -> Lanes:
    """The seconds for which each span's dispersion has been measured."""
    return where(spans >= _RESOLVED * pace, maximum(observed - 4.0 * spans, 0.0), 0.0)


@kernel
def _dispersion(state: Burn, pace: float) -> Lanes:
    """Each span's, shrunk toward that of the one before."""
    seen = _evidence(_SPANS, state.observed, pace) / (_PRIOR_SPANS * 5.0 * _SPANS)
    shrunk, trust = state.dispersion, seen / (seen + 1.0)
    before = shrunk[USUAL]
    for lane in range(USUAL):
        before += (state.dispersion[lane] - before) * trust[lane]
        shrunk = where(lane <= _LANES, before, shrunk)
    return shrunk


@kernel
def dispersion_at(dispersion: Lanes, horizon: float) -> float:
    """A sum over a horizon is as noisy as a moving mean over half of it."""
    place = min(max(math.log(0.5 * horizon + 1e-9), _LOG_SPANS[0]), _LOG_SPANS[USUAL])
    return total(dispersion * maximum(1.0 - abs(_LOG_SPANS - place) * (1.0 / math.log(5.0)), 0.0))


@kernel
def _factors(state: Burn, dispersion: Lanes) -> Lanes:
    by_day = dispersion_at(dispersion, DAY)
    by_part = dispersion_at(dispersion, calendar.PART_OF_DAY)
    return calendar.believed(state.calendar, state.observed, by_day, by_part)


@kernel
def _block(state: Burn) -> float:
    return min(state.observed * (1.0 / _BLOCKS), _LONGEST_BLOCK)


@kernel
def usual_rate(state: Burn) -> float:
    return state.rates[USUAL]


@kernel
def add(state: Burn, spent: float, time: float, gap: float, pace: float, count: int) -> None:
    """Take in what was spent in the gap that ends at this time. `count` is any running count."""
    state.block_spent += spent
    state.block_seconds += gap
    rest = state.rest + gap * (state.outflows > 0)
    state.rest_squares += (spent > 0.0) * rest * rest
    state.rest = (spent <= 0.0) * rest
    state.outflows = min(state.outflows + (spent > 0.0), 65535)
    if state.outflows == 0:
        state.block_seconds = min(state.block_seconds, _LEAD_IN * pace)
    elif state.observed + state.block_seconds == 0.0:
        return  # transfers that share one time show no rate yet
    elif state.block_seconds >= _block(state) or pace > _LONGEST_BLOCK:
        _learn(state, state.block_spent, time, state.block_seconds, pace, count)
        state.block_spent = state.block_seconds = 0.0


@kernel
def _learn(state: Burn, spent: float, time: float, gap: float, pace: float, count: int) -> None:
    pace = max(pace, _block(state), 1e-3)
    shares, spans = calendar.shares(time - gap, gap), _spans(state)
    weighed = gap * calendar.factor(_factors(state, _dispersion(state, pace)), shares)
    memory = minimum(spans + pace * 1e-3, state.observed)
    state.rates = maximum((state.rates * memory + spent) / (memory + weighed + 1e-9), 1e-30)
    state.observed += gap

    rate, squares = state.rates[USUAL], _differences(state)
    worth = spent / rate
    squares = gap * squares * squares / (_noise(spans, state.observed) + 1e-20)
    squares = where(_LANES == USUAL, (worth - weighed) ** 2, squares)
    measured = where(_LANES == USUAL, state.observed, _evidence(spans, state.observed, pace))
    gain = 1.0 / (clip(measured, gap, max(_DISPERSION_MEMORY * spans[USUAL], gap)) + pace * 1e-3)
    learned = state.dispersion + gain * (squares - gap * state.dispersion)
    state.dispersion = where(measured > 0.0, clip(learned, 1e-9, 1e15), state.dispersion)
    dither = count * _GOLDEN - np.floor(count * _GOLDEN)
    calendar.learn(state.calendar, shares, gap, worth, state.observed, dither)


@kernel
def long_rest(state: Burn) -> float:
    """A time between outflows that is long for this feed, also if its outflows come in bursts."""
    return _LONG_REST * state.observed / state.outflows + state.rest_squares / state.observed


@kernel
def _burstiness(state: Burn, quiet: float) -> float:
    """From 0 to 1."""
    squares = state.rest_squares + (state.rest + quiet) ** 2
    ratio = squares * state.outflows / (state.observed + quiet) ** 2
    return min(max((ratio - _STEADY) * (1.0 / (_BURSTY - _STEADY)), 0.0), 1.0)


@subroutine
def estimate(state: Burn, pace: float, quiet: float) -> Estimate:
    """The feed is known to have spent nothing in `quiet` seconds since its last reading."""
    pace = max(pace, _block(state))
    spans, differences, dispersion = _spans(state), _differences(state), _dispersion(state, pace)
    finer = push_front(dispersion, dispersion[0])
    surprise = _SURPRISE * finer * _noise(spans, state.observed)
    # A burst is skewed, so a difference is compared with the noise at the higher of its two rates.
    busy = maximum(maximum(state.rates, push_back(state.rates, 0.0)) / state.rates[USUAL], 1.0)
    surprising = minimum(busy * surprise / (differences * differences + 1e-20), 1.0)
    unexplained = 1.0 - minimum(finer / dispersion, surprising * surprising)
    shifts = where(spans >= _RESOLVED * pace, maximum(unexplained, 0.0) * differences, 0.0)
    factors, youth = _factors(state, dispersion), 1.0 + _FEW / max(state.outflows, 1)
    widest = max(dispersion[USUAL], state.dispersion[USUAL])
    unseen = _BURSTY_DOUBT * _burstiness(state, quiet) * widest
    doubt = youth * (dispersion[USUAL] + unseen) / min(state.observed, 2.0 * spans[USUAL])
    return Estimate(state.rates[USUAL], shifts, dispersion, youth, doubt, state.observed, factors)


@kernel
def after_silence(estimate: Estimate, unusual: float) -> Estimate:
    """For a ledger whose silence is so many times a long rest: it may go on for as long again."""
    rate, shifts, dispersion, youth, doubt, observed, factors = estimate
    active = 1.0 / math.sqrt(1.0 + unusual * unusual)
    return Estimate(
        rate * active, shifts, dispersion, youth, doubt + 1.0 - active, observed, factors
    )


@kernel
def rate_over(estimate: Estimate, horizon: float) -> tuple[float, float]:
    """The mean rate over the coming horizon, calendar aside, and its relative variance."""
    lasting = _SPANS / (_SPANS + horizon * (1.0 / _PERSISTENCE))
    ratio = max(1.0 + total(estimate.shifts * lasting), 0.01)
    faded = total(estimate.shifts * (1.0 - lasting)) / ratio
    drift = _DRIFT * horizon / (horizon + estimate.observed)
    return estimate.rate * ratio, estimate.doubt + drift + _UNBELIEVED * min(faded * faded, 1.0)


@kernel
def sum_over(estimate: Estimate, since: float, horizon: float) -> Sum:
    rate, doubt = rate_over(estimate, horizon)
    weighed = horizon * calendar.factor(estimate.factors, calendar.shares(since, horizon))
    chance = dispersion_at(estimate.dispersion, horizon) / weighed
    return Sum(rate * weighed, chance, estimate.youth * chance + doubt)
