"""A member's belief in a silence, given how its neighbours have moved since it began.

For each look, the member's past changes are regressed on its neighbours' changes over the same
spans, as long as the silence and shorter. Then

    y(t) = y(s) + sum over k of  weight[k] * (x[k](t) - x[k](s))  +  r(t) - r(s)

where s is the time of its last reading. The residual r = y - sum of weight[k] * x[k] has a path of
its own, so its change is forecast just as a lone feed's is, with its cycles and its reversion. The
result and the feed's own belief are averaged, quantile by quantile, each weighted by the inverse
cube of its width.
"""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.distribution import K05, K45, K55, K95, KNOTS, Distribution
from ...simd.buffers import cells, set_cells, temporary
from ...simd.compiling import kernel, subroutine
from ...simd.lanes import Lanes, clip, constant, count, largest, maximum, part, sqrt, total, where
from ...simd.records import Record, cell, set_cell
from ..beliefs.clock import DAY
from ..beliefs.outlook import path as paths
from ..beliefs.outlook.belief import changes_of, with_repeats
from ..beliefs.outlook.collect import collect_from_path
from ..beliefs.outlook.evidence import Proposals
from ..beliefs.outlook.gate import weigh_evidence
from ..beliefs.outlook.history import BLOCK, LENGTHS, RINGS, STARTS, STEPS
from ..beliefs.outlook.path import LARGEST, PLACES, Path, decode, mean_size, read
from ..fleet.row import Feed, feed_at
from ..recurrence.belief import reports_changes
from ..recurrence.outlook import look_at
from .regression import MOST_CHOSEN, SAMPLES, Fit, Pool, centred, offer, select

# Chosen on the public sources, and on simulated groups.
_SHORTER_BY = 3.0  # each length of span, against the one before
_FEWEST_SPANS, _MOST_SPANS = 24.0, 72.0  # end to end, in the stretch of the past that is sampled
_DAILY_CELLS_FROM = 8 * DAY
_SAMPLES_PER_SPAN = 1.5  # that count as independent
_FEWEST_SAMPLES = 8.0
_OPTIMISM = 1.15  # a fit looks this much narrower than it proves to be
_FULL_TRUST = 0.6  # the share of the variance from which the regression is not discounted
_UNHEARD = 0.9  # a neighbour that was silent for this share of the silence's end is left out
_UNPRECEDENTED = 3.0  # times a neighbour's largest change in the samples
_FRESH_FOR = 3.0  # mean gaps

_WIDTH = paths.SAMPLES
_SCALES = SAMPLES // _WIDTH
_SCATTERED = constant((np.arange(_WIDTH) + np.arange(_WIDTH) * 0.618034 % 1) / _WIDTH)
_NORMAL = constant([NormalDist().inv_cdf(knot) * math.sqrt(math.pi / 2) for knot in KNOTS.tolist()])
_INNER = constant((np.arange(len(KNOTS)) >= K05) & (np.arange(len(KNOTS)) <= K95), np.bool_)


class SilentMember(NamedTuple):
    table: NDArray[np.uint8]
    slot: int
    age: float
    neighbours: NDArray[np.intp]  # their slots. A fit's keys are places in this array.
    go_on: bool  # suppose that they go on reporting, with values that are not known yet


class _Design(Record):
    """Spans of the past, as seconds before the member's last reading."""

    ends: Annotated[Lanes, SAMPLES]
    weights: Annotated[Lanes, SAMPLES]  # NaN where the member's own change is unknown
    sample: Annotated[Lanes, SAMPLES]
    lengths: Annotated[Lanes, _SCALES]
    worths: Annotated[Lanes, _SCALES]  # of one span, in independent samples


_new_path, _new_design, _new_proposals = temporary(Path), temporary(_Design), temporary(Proposals)


@subroutine
def inform(fit: Fit, pool: Pool, silence: SilentMember, own: Distribution) -> Distribution:
    """For a numeric feed. If `fit` ends with none chosen, this is the feed's own belief."""
    fit.chosen = 0
    feed = feed_at(silence.table, silence.slot)
    if not _has_a_speaker(silence, feed):
        return own
    path, design, look = _new_path(), _new_design(), look_at(feed, silence.age)
    decode(path, feed.history, look)
    samples = _lay_out(design, path, silence.age, look.pace)
    if not samples >= _FEWEST_SAMPLES:
        return own
    target = design.sample
    select(fit, pool, _offer_all(pool, silence, design, samples), target, samples, MOST_CHOSEN)
    if not fit.chosen:
        return own

    shift, unheard = _subtract_neighbours(path, fit, silence, design)
    alone, left = changes_of(own), max(1.0 - total(fit.shares), 0.0)
    proposals, centre = _new_proposals(), _median(alone)
    collect_from_path(proposals, path, look, math.sqrt(left) * (alone - centre) + left * centre)
    residual = weigh_evidence(proposals, False).changes
    offsets = residual - _median(residual)
    offsets = sqrt(offsets * offsets + (unheard * _NORMAL) * (unheard * _NORMAL))
    middle = centre if silence.go_on else _median(residual) + shift
    together = middle + where(_NORMAL < 0.0, -offsets, offsets)
    ratio = _OPTIMISM * _width(together) / _width(alone)
    weight = min((1.0 - left) / _FULL_TRUST, 1.0) / (1.0 + ratio**3)
    if not (weight > 0.0 and abs(shift) < math.inf):
        fit.chosen = 0
        return own
    fit.shares *= weight
    last, _, _, unit, step, decimal, low, high = own
    changes = clip(alone + weight * (together - alone), -LARGEST, LARGEST)
    return with_repeats(Distribution(last, 0.0, changes, unit, step, decimal, low, high))


@kernel
def _median(changes: Lanes) -> float:
    return 0.5 * (changes[K45] + changes[K55])


@kernel
def _width(changes: Lanes) -> float:
    return total(where(_INNER, abs(changes - _median(changes)), 0.0))


@kernel
def _unheard(silence: SilentMember, feed: Feed, other: Feed) -> float:
    """The seconds at the end of the silence that this neighbour says nothing about."""
    since, pace = other.cadence.last_time - feed.cadence.last_time, other.cadence.pace
    if silence.go_on:
        return 0.5 * pace if since > -_FRESH_FOR * max(pace, feed.cadence.pace) else math.inf
    if since > silence.age:  # back to a cell of its history that no later reading has touched
        return 2.0 * _step_at(since - silence.age, pace)
    return 0.0 if since > 0.0 and reports_changes(other) else silence.age - since


@kernel
def _step_at(ago: float, pace: float) -> float:
    """At least the time between the cells of a feed's history, so long before its end."""
    ring = paths.ring_within(_FRESH_FOR * pace)
    while ring + 1 < RINGS and STEPS[ring] * (LENGTHS[ring] - 2) * BLOCK < ago:
        ring += 1
    return STEPS[ring]


@kernel
def _speaks(silence: SilentMember, feed: Feed, slot: int) -> bool:
    other = feed_at(silence.table, slot)
    if slot == silence.slot or _unheard(silence, feed, other) >= _UNHEARD * silence.age:
        return False
    if other.numeric:
        return other.unit > 0.0 and not other.glitches.in_doubt
    return other.known_on_off


@kernel
def _has_a_speaker(silence: SilentMember, feed: Feed) -> bool:
    speakers = 0
    for slot in silence.neighbours:
        speakers += _speaks(silence, feed, slot)
    return speakers > 0


@kernel
def _changes(design: _Design, path: Path, scale: int, ahead: float) -> Lanes:
    """`ahead` is how long after the member's last reading this path ends."""
    ends = cells(design, "ends", scale * _WIDTH, _WIDTH) + ahead
    return read(path, ends)[1] - read(path, ends + cell(design, "lengths", scale))[1]


@kernel
def _lay_out(design: _Design, path: Path, age: float, pace: float) -> float:
    """Choose the spans, and sample the member's changes. Returns their effective number."""
    longest, samples = min(age, path.life / _FEWEST_SPANS), 0.0
    for scale in range(_SCALES):
        length = max(longest / _SHORTER_BY**scale, min(pace, longest))
        # Daily cells are too coarse for spans of a few days, as each feed's fall at its own hour.
        detail = length / 2.0 if length >= _DAILY_CELLS_FROM else min(length / 2.0, DAY / 2.0)
        stretch = max(min(_MOST_SPANS * length, paths.reach(path, detail) - length), 0.0)
        worth = min(_SAMPLES_PER_SPAN * stretch / (length * _WIDTH), 1.0)
        set_cell(design, "lengths", scale, length)
        set_cell(design, "worths", scale, worth)
        set_cells(design, "ends", scale * _WIDTH, _SCATTERED * stretch)
        changes = _changes(design, path, scale, 0.0)
        sample, known = centred(changes), changes == changes
        square = total(sample * sample)
        weight = math.sqrt(worth / square) if square > 0.0 else 0.0
        set_cells(design, "sample", scale * _WIDTH, weight * sample)
        set_cells(design, "weights", scale * _WIDTH, where(known, weight, math.nan))
        samples += worth * count(known)
    return samples


@kernel
def _offer_all(pool: Pool, silence: SilentMember, design: _Design, samples: float) -> int:
    feed, path, offered = feed_at(silence.table, silence.slot), _new_path(), 0
    for key, slot in enumerate(silence.neighbours):
        if not _speaks(silence, feed, slot):
            continue
        other, shared = feed_at(silence.table, slot), 0.0
        decode(path, other.history, look_at(other, 0.0))
        ahead = other.cadence.last_time - feed.cadence.last_time
        missing = _unheard(silence, feed, other)
        if math.isnan(_move(path, silence, ahead, missing)):
            continue
        for scale in range(_SCALES):
            weights = cells(design, "weights", scale * _WIDTH, _WIDTH)
            changes = weights * _changes(design, path, scale, ahead)
            set_cells(design, "sample", scale * _WIDTH, centred(changes))
            shared += cell(design, "worths", scale) * count(changes == changes)
        if shared >= 0.5 * samples:
            offered = offer(pool, offered, key, design.sample, missing / silence.age)
    return offered


@kernel
def _value(path: Path, ago: float) -> float:
    return read(path, PLACES * 0.0 + max(ago, 0.0))[1][0]


@kernel
def _move(path: Path, silence: SilentMember, ahead: float, missing: float) -> float:
    """A neighbour's change over the part of the silence that it speaks of, or NaN."""
    if silence.go_on:
        return 0.0
    end = _value(path, ahead - silence.age + missing) if ahead > silence.age else 0.0
    return end - _value(path, ahead)


@kernel
def _subtract_neighbours(
    residual: Path, fit: Fit, silence: SilentMember, design: _Design
) -> tuple[float, float]:
    """Turn the member's path into the residual's.

    Returns what the neighbours' moves imply for the member, and the usual size of the part of
    that which has not been heard.
    """
    feed, path = feed_at(silence.table, silence.slot), _new_path()
    longest, shift, unheard = cell(design, "lengths", 0), 0.0, PLACES * 0.0
    for chosen in range(fit.chosen):
        other = feed_at(silence.table, silence.neighbours[int(cell(fit, "keys", chosen))])
        decode(path, other.history, look_at(other, 0.0))
        weight, missing = cell(fit, "weights", chosen), _unheard(silence, feed, other)
        ahead = other.cadence.last_time - feed.cadence.last_time
        start, changes = _value(path, ahead), _changes(design, path, 0, ahead)
        known = where(changes == changes, changes, 0.0)
        limit = _UNPRECEDENTED * largest(abs(known)) * silence.age / longest
        shift += weight * min(max(_move(path, silence, ahead, missing), -limit), limit)
        unusual = max(missing - other.cadence.pace, 0.0)  # the residual's past has the usual lag
        unheard += weight * math.sqrt(unusual / longest) * known
        for ring in range(residual.finest, RINGS):
            newest, lag = cell(residual, "newest", ring), cell(residual, "lags", ring)
            for first in range(STARTS[ring] * BLOCK, (STARTS[ring] + LENGTHS[ring]) * BLOCK, BLOCK):
                ago = maximum(lag + (newest - first - PLACES) * STEPS[ring], 0.0)
                theirs = part(read(path, maximum(ago + ahead, 0.0))[1], 0, BLOCK) - start
                ours = cells(residual, "values", first, BLOCK)
                set_cells(residual, "values", first, ours - weight * theirs)
    return shift, mean_size(unheard, PLACES * 0.0 + 1.0)
