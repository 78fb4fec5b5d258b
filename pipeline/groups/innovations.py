"""A member's next reading, given how its neighbours have been surprised since its last.

An innovation is a reading's distance from the feed's own forecast, in standard deviations. So
whatever a feed can foresee alone, such as its daily shape, is not counted twice. With z the
member's next innovation, and f[k] the sum of neighbour k's n[k] innovations since,

    z = sum over k of  weight[k] * f[k] / sqrt(n[k])  +  noise

This needs no alignment of times. The weights are fitted by coordinate descent with a non-negative
garrote, on sums that forget. Other members take turns on trial against the residual, and replace
the weakest link if they do better. The informed forecast is used only while its loss is the lower.
"""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from ...scoring.distribution import K05, K95, KNOTS, LEVELS, MEDIAN, Distribution, mean, pinball
from ...simd.buffers import cells, set_cells, temporary
from ...simd.compiling import kernel, subroutine
from ...simd.lanes import (
    Lanes,
    clip,
    constant,
    count,
    first,
    largest,
    maximum,
    part,
    single,
    smallest,
    sqrt,
    total,
    where,
)
from ...simd.records import Record, cell, set_cell
from ..beliefs.outlook.belief import changes_of, with_repeats
from .member import LINKS, WATCHED, Links, Member, Peers, peer

# Chosen on the public sources, and on simulated groups.
_OUTLYING = 3.0  # standard deviations, at which innovations and features are clipped
_MEMORY, _ADVANTAGE_MEMORY = 512.0, 128.0  # readings
_SOLVE_EVERY, _REVIEW_EVERY = 4, 32
_GARROTE_T2, _PROMOTION_T2, _RETRIAL_T2 = 4.0, 7.0, 1.5
_LONGEST_TRIAL = 256.0  # readings
_USUAL_GAPS = 4.0  # mean gaps. The weights were not learned on longer ones, and fade beyond.
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.97  # of the variance
_WIDENING_RATE = 0.1

_IS_LINK = constant(np.arange(WATCHED) < LINKS, np.bool_)
_IS_TRIAL = constant(np.arange(WATCHED) >= LINKS, np.bool_)
_FORGETTING = constant(np.where(_IS_LINK, 1.0 - 1.0 / _MEMORY, 1.0))
_LINK_PLACES = constant(np.arange(LINKS))
_MASSES = constant(np.gradient(np.asarray(KNOTS)))


class News(NamedTuple):
    """What the watched members have said since this one's last reading."""

    features: Lanes
    heard: Lanes  # from 0 to 1
    sums: Lanes
    counts: Lanes


class _Totals(Record):
    sums: Annotated[Lanes, WATCHED, np.float64]
    counts: Annotated[Lanes, WATCHED, np.float64]


_new_totals = temporary(_Totals)


@kernel
def reliability(member: Member, gap: float) -> float:
    reach = _USUAL_GAPS * member.pace
    return reach / gap if gap > reach else 1.0


@kernel
def news_at(member: Member, peers: Peers, time: float) -> News:
    """A neighbour that is already past this time counts as unheard."""
    links, totals = member.links, _new_totals()
    totals.sums, totals.counts = links.sums_seen, links.counts_seen
    for lane in range(WATCHED):
        watched = int(cell(links, "watched", lane))
        if watched > 0:
            other = peer(peers, watched - 1)
            if other.last_time <= time:
                set_cell(totals, "sums", lane, other.innovation_sum)
                set_cell(totals, "counts", lane, other.innovations)
    fresh = single(totals.counts - links.counts_seen)
    heard = where(fresh > 0.0, reliability(member, time - member.last_time), 0.0)
    features = single(totals.sums - links.sums_seen) / sqrt(maximum(fresh, 1.0))
    return News(heard * clip(features, -_OUTLYING, _OUTLYING), heard, totals.sums, totals.counts)


@kernel
def deviation(dist: Distribution) -> float:
    """The standard deviation in the feed's unit, with the outer 5% of moves drawn in."""
    moves = clip(dist.moves, dist.moves[K05], dist.moves[K95])
    moving = 1.0 - dist.stay
    centre = moving * total(_MASSES * moves) / total(_MASSES)
    square = moving * total(_MASSES * moves * moves) / total(_MASSES)
    return math.sqrt(max(square - centre * centre, 0.0))


@kernel
def shares(links: Links, heard: Lanes) -> Lanes:
    """Of the variance, which each link explains when it has been heard."""
    explained = links.weights * part(links.products * heard * heard, 0, LINKS)
    return explained / maximum(part(links.targets, 0, LINKS), 1e-9)


@kernel
def is_informative(links: Links, heard: Lanes) -> bool:
    return total(shares(links, heard)) > _LEAST_SHARE


@kernel
def _has_one_move(dist: Distribution) -> bool:
    """As an on/off feed has."""
    return dist.moves[0] == dist.moves[len(KNOTS) - 1]


@subroutine
def informed(links: Links, own: Distribution, features: Lanes, heard: Lanes) -> Distribution:
    last, stay, moves, unit, step, decimal, low, high = own
    shift = deviation(own) * total(links.weights * part(features, 0, LINKS))
    if _has_one_move(own):
        stay = min(max(stay - shift / (moves[0] or 1.0), 0.1 * stay), 0.9 + 0.1 * stay)
        return Distribution(last, stay, moves, unit, step, decimal, low, high)
    share = min(total(shares(links, heard)), _MOST_SHARE)
    width = math.sqrt(1.0 - share) * math.exp(share * links.widening)
    centre = (mean(own) - last) / unit
    changes = centre + shift + width * (changes_of(own) - centre)
    return with_repeats(Distribution(last, 0.0, changes, unit, step, decimal, low, high))


@kernel
def compare(
    links: Links, own: Distribution, other: Distribution, ours: Lanes, theirs: Lanes, value: float
) -> None:
    """Score the feed's own forecast and quantiles against the informed ones."""
    if _has_one_move(own):
        loss, their_loss = (value - mean(own)) ** 2, (value - mean(other)) ** 2
        lead = (loss - their_loss) / (own.unit * own.moves[0] or 1.0) ** 2
    else:
        lead = total(pinball(LEVELS, ours, value) - pinball(LEVELS, theirs, value))
        lead /= len(LEVELS) * own.unit * deviation(own) or math.inf
        # A step down the slope of the pinball loss, in the log of the width.
        offsets = theirs - theirs[MEDIAN]
        slope = total((where(value < theirs, 1.0, 0.0) - LEVELS) * offsets)
        widening = links.widening - _WIDENING_RATE * slope / (total(abs(offsets)) or math.inf)
        links.widening = min(max(widening, -2.0), 2.0)
    links.advantage += (min(max(lead, -2.0), 2.0) - links.advantage) / _ADVANTAGE_MEMORY


@kernel
def learn(member: Member, peers: Peers, news: News, own: Distribution, value: float) -> None:
    links, scale = member.links, own.unit * deviation(own)
    links.sums_seen, links.counts_seen = news.sums, news.counts
    if scale > 0.0:
        innovation = min(max((value - mean(own)) / scale, -_OUTLYING), _OUTLYING)
        if not member.parted:  # so that no other member leans on it
            member.innovation_sum += innovation
            member.innovations += 1.0
        used = part(news.features, 0, LINKS)
        targets = where(_IS_LINK, innovation, innovation - total(links.weights * used))
        links.products = _FORGETTING * links.products + news.features * targets
        links.squares = _FORGETTING * links.squares + news.features * news.features
        links.targets = _FORGETTING * links.targets + news.heard * targets * targets
        links.times_heard = _FORGETTING * links.times_heard + news.heard
        for link in range(LINKS):
            row = _FORGETTING[0] * cells(links, "gram", link * LINKS, LINKS) + used[link] * used
            set_cells(links, "gram", link * LINKS, row)
    if member.readings % _SOLVE_EVERY == 0:
        _solve(links)
    if member.readings % _REVIEW_EVERY == 1:
        _review(member, peers)


@kernel
def _solve(links: Links) -> None:
    weights = links.weights
    variances = links.targets / maximum(links.times_heard, 1.0)
    left = max(1.0 - total(shares(links, _FORGETTING * 0.0 + 1.0)), 1.0 - _MOST_SHARE)
    for link in range(LINKS):
        weights = where(link == _LINK_PLACES, 0.0, weights)
        square = cell(links, "squares", link)
        others = total(weights * cells(links, "gram", link * LINKS, LINKS))
        product = cell(links, "products", link) - others
        chance = _GARROTE_T2 * left * variances[link] * square
        if product * product > chance > 0.0:
            weight = (product - chance / product) / (square + 1.0)
            weights = where(link == _LINK_PLACES, weight, weights)
    links.weights = weights


@subroutine
def _review(member: Member, peers: Peers) -> None:
    """Promote the members on trial that have proved useful, and give others a turn."""
    links = member.links
    explained = links.products * links.products / maximum(links.squares, 1e-9)
    t2 = where(_IS_TRIAL, explained * links.times_heard / maximum(links.targets, 1e-9), 0.0)
    if largest(t2) > _PROMOTION_T2:
        best = first(t2 == largest(t2))
        worths = links.weights * links.weights * part(links.squares, 0, LINKS)
        worths /= maximum(part(links.times_heard, 0, LINKS), 1.0)
        if explained[best] > smallest(worths) * cell(links, "times_heard", best):
            _promote(member, peers, best, first(worths == smallest(worths)))
    for lane in range(LINKS, WATCHED):
        if t2[lane] < _RETRIAL_T2 or cell(links, "times_heard", lane) > _LONGEST_TRIAL:
            set_cell(links, "watched", lane, 0)
    for lane in range(LINKS, WATCHED):
        if not cell(links, "watched", lane):
            ordinal = links.next_trial % peers.size
            links.next_trial = ordinal + 1
            is_new = ordinal != member.ordinal and not count(links.watched == ordinal + 1)
            _watch(links, peers, lane, ordinal + 1 if is_new else 0)


@kernel
def _promote(member: Member, peers: Peers, trial: int, link: int) -> None:
    links = member.links
    _watch(links, peers, link, int(cell(links, "watched", trial)))
    _watch(links, peers, trial, 0)
    set_cell(links, "weights", link, 0.0)
    for other in range(LINKS):
        set_cell(links, "gram", link * LINKS + other, 0.0)
        set_cell(links, "gram", other * LINKS + link, 0.0)


@kernel
def _watch(links: Links, peers: Peers, lane: int, watched: int) -> None:
    other = peer(peers, max(watched - 1, 0))
    set_cell(links, "watched", lane, watched)
    set_cell(links, "sums_seen", lane, other.innovation_sum)
    set_cell(links, "counts_seen", lane, other.innovations)
    set_cell(links, "products", lane, 0.0)
    set_cell(links, "squares", lane, 0.0)
    set_cell(links, "targets", lane, 0.0)
    set_cell(links, "times_heard", lane, 0.0)
