"""Notices a member whose level no longer agrees with its neighbours'.

Each member keeps its means over the last 256 cells of three hours, on a clock that all share. Its
level is regressed on theirs, leaving out the last two days so that a drift is not learned. As each
cell ends, its residual goes into a running mean, which is held against that mean's own past size.

A wrong neighbour also gives a large residual. So a second regression, on other neighbours, must
agree, and the member must itself have moved that way. Where there is no second regression, it must
be outside its usual range.
"""

from __future__ import annotations

import math

import numpy as np

from ...simd.compiling import kernel, subroutine
from ...simd.exponentials import exp
from ...simd.lanes import Lanes, constant, count, total, where
from ...simd.records import cell, clear, set_cell
from ..beliefs.outlook.path import LARGEST
from .member import CellMeans, LevelFit, Member, Peers, peer
from .regression import SAMPLES, Pool, centred, known_mean, offer, select

CELL = 3 * 3600.0

# Chosen on drifts put into the public sources, and on simulated groups. Lengths are in cells, and a
# spread is the standard deviation of the member's own cells.
_NEIGHBOURS = 7  # in each regression
_MUCH_WORSE = 6.0  # times the first regression's scatter
_LEAST_OVERLAP = 0.7  # of the member's cells
_LEFT_OUT, _REFIT_EVERY, _REFIT_AT_LEAST_EVERY = 16, 16, 128
_SUSPECT = 2.0  # usual sizes of the residual, from which a refit waits
_FEWEST_CELLS, _FEWEST_TESTS = 16, 16
_CELLS_PER_SAMPLE = 2.0  # that counts as independent
_INTERCEPT_MEMORY, _SMOOTHING, _SIZE_MEMORY = 200.0, 10.0, 1000
_FIRST_SIZE, _FIRST_SIZE_TESTS = 0.7, 16  # in scatters, and what that guess is worth
_USUAL_SIZES, _SCATTERS, _SPREADS = 3.0, 2.8, 0.45  # the residual must pass all three
_LOOSEST_FIT = 0.7  # spreads of scatter, beyond which the neighbours have no say
# Of the neighbours' common move beyond so many spreads, this share may be the regression's error.
_SEEN_MOVES, _EXTRAPOLATION = 1.5, 0.8
_YOUTH = 12.0  # tests, at which the limit is still twice its final size
_ALL_MOVED = 3.0  # spreads, beyond which a move the same way as the neighbours' is never parting
_SECONDED, _OWN_MOVE = 0.7, 0.2  # of the residual: the second one, and the member's own move
_ALONE = 3.0  # spreads from its own mean, for a member with no second regression
_REJOINED, _CLEARED_BY_SECOND = 0.5, 0.3  # of each residual's limit
_SHARED = 2.0  # times the residual: so large a common move explains the member's
_FRESH_FOR = 3.0  # mean gaps

_PLACES = constant(np.arange(SAMPLES))


@kernel
def _cell_of(time: float) -> int:
    return math.floor(time / CELL)


@kernel
def _ages(newest: int) -> Lanes:
    """For each place in the ring, how many cells before `newest` it is."""
    ages = newest % SAMPLES - _PLACES
    return where(ages < 0.0, ages + SAMPLES, ages)


@kernel
def _level(cells: CellMeans, value: float) -> float:
    return min(max((value - cells.origin) / (cells.unit or 1.0), -LARGEST), LARGEST)


@kernel
def begin(member: Member, time: float, value: float) -> None:
    cells = member.cells
    cells.means, cells.origin = _PLACES * math.nan, value
    cells.newest = member.parting.fitted_cell = _cell_of(time)


@kernel
def note(member: Member, peers: Peers, pool: Pool, time: float, value: float) -> None:
    """Call this before the reading replaces the member's last."""
    cells = member.cells
    if time - member.last_time > SAMPLES * CELL:  # one wrong date must not empty the ring
        return
    cells.unit = cells.unit or abs(value - cells.origin)
    if _cell_of(time) != cells.newest:
        _turn(member, peers, pool, time)
    place, level = cells.newest % SAMPLES, _level(cells, value)
    before = cell(cells, "means", place) if cells.filled else level
    cells.filled += 1
    set_cell(cells, "means", place, before + (level - before) / cells.filled)


@subroutine
def _turn(member: Member, peers: Peers, pool: Pool, time: float) -> None:
    cells, number = member.cells, _cell_of(time)
    if number > cells.newest and cells.filled and cells.unit > 0.0:
        _end_cell(member, peers, pool)
    held = 0.0 <= time - member.last_time <= _FRESH_FOR * member.pace
    between = _level(cells, member.last_value) if held else math.nan
    passed = _ages(max(number, cells.newest)) < abs(number - cells.newest)
    cells.means = where(passed, between, cells.means)
    cells.newest, cells.filled = number, 0
    member.parting.fitted_cell = min(member.parting.fitted_cell, number)


@kernel
def _mean_in(other: Member, number: int) -> float:
    """NaN if the neighbour was silent in that cell, or is not to be leaned on."""
    cells = other.cells
    if other.parted or not other.readings or number <= cells.newest - SAMPLES:
        return math.nan
    if number <= cells.newest:
        return cell(cells, "means", number % SAMPLES)
    held = number * CELL - other.last_time <= _FRESH_FOR * other.pace
    return _level(cells, other.last_value) if held else math.nan


@kernel
def _implied(level: LevelFit, peers: Peers, number: int) -> float:
    fit, implied = level.fit, level.intercept
    for chosen in range(fit.chosen):
        other = peer(peers, int(cell(fit, "keys", chosen)))
        implied += cell(fit, "weights", chosen) * _mean_in(other, number)
    return implied


@kernel
def _leans_on_parted(level: LevelFit, peers: Peers) -> bool:
    parted = False
    for chosen in range(level.fit.chosen):
        parted |= peer(peers, int(cell(level.fit, "keys", chosen))).parted
    return parted


@kernel
def _end_cell(member: Member, peers: Peers, pool: Pool) -> None:
    state, number = member.parting, member.cells.newest
    if member.parted and number - state.parted_cell >= SAMPLES:
        member.parted = False  # all its cells are from since, so this is now its usual level
        clear(state)
    if not member.parted:
        misled = _leans_on_parted(state.first, peers) or _leans_on_parted(state.second, peers)
        if misled or _is_refit_due(member, peers):
            _refit(member, peers, pool)
    if state.first.fit.chosen:
        _test(member, peers)


@kernel
def _is_refit_due(member: Member, peers: Peers) -> bool:
    """A fit takes a pass over the group, so a large group waits for more readings in between."""
    state, number = member.parting, member.cells.newest
    cells, readings = number - state.fitted_cell, member.readings - state.fitted_readings
    if math.isnan(_implied(state.first, peers, number) + _implied(state.second, peers, number)):
        return 4 * readings >= peers.size  # a neighbour has fallen silent
    calm = state.residual**2 <= _SUSPECT**2 * state.usual_square
    due = cells >= _REFIT_EVERY and readings >= peers.size and calm
    return due or cells >= _REFIT_AT_LEAST_EVERY


@kernel
def _aligned(other: Member, newest: int, ages: Lanes) -> Lanes:
    behind = newest - other.cells.newest
    return where((ages >= behind) & (ages < SAMPLES + behind), other.cells.means, math.nan)


@subroutine
def _refit(member: Member, peers: Peers, pool: Pool) -> None:
    state, number = member.parting, member.cells.newest
    state.fitted_cell, state.fitted_readings = number, member.readings
    ages, means = _ages(number), member.cells.means
    own = where(ages >= min(_LEFT_OUT, count(means == means) // 4), means, math.nan)
    state.mean = known_mean(own)
    state.spread = math.sqrt(known_mean((own - state.mean) * (own - state.mean)))
    _fit_both(member, peers, pool, own, _NEIGHBOURS)
    first, second = state.first, state.second
    if first.fit.chosen > 1 and not 0.0 < second.scatter < _MUCH_WORSE * first.scatter:
        _fit_both(member, peers, pool, own, first.fit.chosen // 2)  # share out the good ones


@subroutine
def _fit_both(member: Member, peers: Peers, pool: Pool, own: Lanes, most: int) -> None:
    state, number = member.parting, member.cells.newest
    ages, known, offered = _ages(number), count(own == own), 0
    for ordinal in range(peers.size if known >= _FEWEST_CELLS else 0):
        other = peer(peers, ordinal)
        if ordinal != member.ordinal and not math.isnan(_mean_in(other, number)):
            theirs = _aligned(other, number, ages) + 0.0 * own
            if count(theirs == theirs) > _LEAST_OVERLAP * known:
                offered = offer(pool, offered, ordinal, centred(theirs), 0.0)
    samples = known / max(_CELLS_PER_SAMPLE, member.pace / CELL)
    for level in (state.first, state.second):
        select(level.fit, pool, offered, centred(own), samples, most)
        _finish(level, peers, own, number)


@subroutine
def _finish(level: LevelFit, peers: Peers, own: Lanes, number: int) -> None:
    fit, ages, residuals = level.fit, _ages(number), own
    for chosen in range(fit.chosen):
        theirs = _aligned(peer(peers, int(cell(fit, "keys", chosen))), number, ages)
        residuals -= cell(fit, "weights", chosen) * theirs
    known = residuals == residuals
    if not fit.chosen or count(known) < _FEWEST_CELLS:
        clear(level)
        return
    weights = where(known, exp(ages * (-1.0 / _INTERCEPT_MEMORY)), 0.0)
    level.intercept = total(where(known, weights * residuals, 0.0)) / total(weights)
    residuals -= known_mean(residuals)
    level.scatter = math.sqrt(known_mean(residuals * residuals))


@kernel
def _test(member: Member, peers: Peers) -> None:
    state, cells = member.parting, member.cells
    first, second, number = state.first, state.second, cells.newest
    level, implied = cell(cells, "means", number % SAMPLES), _implied(first, peers, number)
    implied_too = _implied(second, peers, number) if second.fit.chosen else state.mean
    if math.isnan(level - implied) or (math.isnan(implied_too) and not member.parted):
        return
    if not state.tests:
        state.usual_square = (_FIRST_SIZE * first.scatter) ** 2
    state.tests += 1
    state.value = cells.origin + cells.unit * level
    state.expected = cells.origin + cells.unit * implied
    common, usual = implied - state.mean, math.sqrt(state.usual_square)
    state.common_move += (common - state.common_move) / _SMOOTHING
    limit = max(_USUAL_SIZES * usual, _SCATTERS * first.scatter, _SPREADS * state.spread)
    second_limit = second.scatter if second.fit.chosen else _ALONE * state.spread
    # One wild cell cannot raise the alert, and a member that was far out soon clears it.
    state.residual += (_within(level - implied, 3.0 * limit) - state.residual) / _SMOOTHING
    if not math.isnan(implied_too):
        other = _within(level - implied_too, 3.0 * max(limit, second_limit))
        state.second_residual += (other - state.second_residual) / _SMOOTHING
    unseen = max(abs(state.common_move) - _SEEN_MOVES * state.spread, 0.0)
    limit = math.hypot(limit, _EXTRAPOLATION * unseen) * (1.0 + _YOUTH / state.tests)

    size, side = abs(state.residual), math.copysign(1.0, state.residual)
    seconded, own_move = state.second_residual * side, state.common_move * side + size
    if member.parted:
        if size < _REJOINED * limit or seconded < _CLEARED_BY_SECOND * second_limit:
            _rejoin(member)
        return
    all_moved = abs(common) > _ALL_MOVED * state.spread and common * (level - state.mean) > 0.0
    known = state.tests > _FEWEST_TESTS and first.scatter < _LOOSEST_FIT * state.spread
    if known and size > limit and own_move > _OWN_MOVE * size and not all_moved:
        member.parted = seconded > max(_SECONDED * size, second_limit)
        state.parted_cell = number
    square = min(size**2, 4.0 * max(state.usual_square, (0.1 * limit) ** 2))
    memory = min(state.tests + _FIRST_SIZE_TESTS, _SIZE_MEMORY)
    state.usual_square += (square - state.usual_square) / memory


@kernel
def moves_with_others(member: Member, side: float) -> bool:
    """Whether the neighbours explain most of a rise (1) or a fall (-1) of its level."""
    state = member.parting
    shared = state.common_move * side > _SHARED * max(state.residual * side, 0.0)
    return shared and state.first.fit.chosen > 0


@kernel
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def _rejoin(member: Member) -> None:
    """Its cells from while it was wrong must teach no regression."""
    cells, state = member.cells, member.parting
    ages = _ages(cells.newest)
    wrong = (ages > 0.0) & (ages <= cells.newest - state.parted_cell + _LEFT_OUT)
    cells.means = where(wrong, math.nan, cells.means)
    member.parted, state.second_residual = False, 0.0
