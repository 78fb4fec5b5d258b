"""The compiled loops of groups: members' readings in the order in which they came, and looks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...scoring.distribution import LEVELS, Distribution, mean, probability_below, quantiles
from ...scoring.tally import count_pit, score
from ...simd.compiling import entry, kernel
from ...simd.lanes import Lanes, count, first, maximum, part
from ...simd.records import cell, reader, set_cell
from ..alerts.kinds import drifted, parted
from ..fleet.row import feed_at
from ..recurrence.arguments import BeliefQuery, Floats, RowColumns
from ..recurrence.belief import reports_changes
from ..recurrence.predictions import Prediction, distribution, prediction_at
from ..recurrence.step import as_lanes, write_forecast, write_tails
from . import innovations, parting, silence
from .member import LINKS, WATCHED, Member, Peers, member_at, peer
from .regression import MOST_CHOSEN, Fit, Pool

Indexes = NDArray[np.intp]
Table = NDArray[np.uint8]

SHORTLIST = WATCHED + 2 * MOST_CHOSEN  # a look tries every neighbour in a group up to this size
_SILENT_AFTER = 1.5  # mean gaps
_PACE_MEMORY = 64
_PARTED, _DRIFTED = parted.ALERT.mask, drifted.ALERT.mask


class AllGroups(NamedTuple):
    members: Table  # by place
    slots: Indexes  # by place
    places: NDArray[np.int32]  # by group, and then by ordinal
    sizes: Indexes  # by group


class MemberReadings(NamedTuple):
    rows: Indexes  # in their batch
    places: Indexes
    current: NDArray[np.bool_]  # otherwise it came out of order, and is only scored
    times: Floats
    values: Floats


fit_at = reader(Fit)


@kernel
def _peers(groups: AllGroups, member: Member) -> Peers:
    return Peers(groups.members, groups.places[member.group], int(groups.sizes[member.group]))


@entry
def advance_members(
    groups: AllGroups, readings: MemberReadings, columns: RowColumns, pool: Pool, start: int
) -> tuple[int, int]:
    """Inform and score each forecast, and then learn from the reading.

    It stops at a reading that changes a member's alerts. Returns how far it got, and their bits.
    """
    rows, places, current, times, values = readings
    for reading in range(start, len(rows)):
        row, time, value = rows[reading], times[reading], values[reading]
        member = member_at(groups.members, places[reading])
        kept = prediction_at(columns.predictions, row)
        if kept.unit > 0.0:
            dist, predicted = _forecast_then_learn(
                member, _peers(groups, member), distribution(kept), time, value, current[reading]
            )
            tally, expected = member.tally, mean(dist)
            score(
                tally, value, kept.gap, expected, predicted, kept.last, kept.usual, kept.informative
            )
            below = probability_below(dist, value, False)
            count_pit(tally, below, probability_below(dist, value, True))
            if len(columns.forecasts):
                write_forecast(columns.forecasts[row], expected, predicted)
        if current[reading]:
            before = _alerts(member)
            _take_in(groups, member, pool, time, value)
            if kept.unit > 0.0:
                member.drifted = kept.drifting and (member.drifted or _drifts_alone(member, kept))
            if _alerts(member) != before:
                return reading, _alerts(member) ^ before
    return len(rows), 0


@kernel
def _alerts(member: Member) -> int:
    return member.parted * _PARTED + member.drifted * _DRIFTED


@kernel
def _drifts_alone(member: Member, kept: Prediction) -> bool:
    """One that has parted has been reported already."""
    side = 1.0 if kept.level > 0.5 * (kept.usual_low + kept.usual_high) else -1.0
    return not (member.parted or parting.moves_with_others(member, side))


@kernel
def _forecast_then_learn(
    member: Member, peers: Peers, own: Distribution, time: float, value: float, current: bool
) -> tuple[Distribution, Lanes]:
    """The forecast, which is made before `value` is used, and its quantiles."""
    links, news = member.links, innovations.news_at(member, peers, time)
    tried = current and innovations.is_informative(links, news.heard)
    informed = innovations.informed(links, own, news.features, news.heard) if tried else own
    ours, theirs = quantiles(own, informed, LEVELS)
    is_better = tried and links.advantage > 0.0
    if tried:
        innovations.compare(links, own, informed, ours, theirs, value)
    if current and member.readings:
        innovations.learn(member, peers, news, own, value)
    return (informed, theirs) if is_better else (own, ours)


@kernel
def _take_in(groups: AllGroups, member: Member, pool: Pool, time: float, value: float) -> None:
    if not member.readings:
        groups.sizes[member.group] = max(groups.sizes[member.group], member.ordinal + 1)
        parting.begin(member, time, value)
        member.last_time = time
    parting.note(member, _peers(groups, member), pool, time, value)
    gap = time - member.last_time
    if gap > 0.0:
        gap = min(gap, 8.0 * member.pace or gap)  # one outage barely moves the pace
        gaps = min(member.readings, _PACE_MEMORY) if member.pace else 1
        member.pace += (gap - member.pace) / gaps
    member.last_time, member.last_value = time, value
    member.readings += 1


class MemberLooks(NamedTuple):
    places: Indexes
    predictions: Table  # by member, and then by tick; so are the fits
    looks: Floats
    fits: Table  # whom each look leaned on, with ordinals for keys
    go_on: bool  # as in `silence.SilentMember`


@entry
def look_at_members(
    table: Table,
    groups: AllGroups,
    asked: MemberLooks,
    query: BeliefQuery,
    pool: Pool,
    shortlist: Indexes,
) -> None:
    """Overwrite the looks on which neighbours have something to say."""
    ticks, levels = len(query.ticks), as_lanes(query.levels)
    for each, place in enumerate(asked.places):
        member, slot = member_at(groups.members, place), int(groups.slots[place])
        feed, peers = feed_at(table, slot), _peers(groups, member)
        if reports_changes(feed) and not query.reading_arrives:
            continue  # its silence says that it has not moved
        neighbours = shortlist[: _shortlist(groups, member, shortlist)]
        for tick in range(ticks):
            kept = prediction_at(asked.predictions, each * ticks + tick)
            if kept.unit == 0.0 or not (kept.gap > 0.0 or query.reading_arrives):
                continue
            fit, dist = fit_at(asked.fits, each * ticks + tick), distribution(kept)
            is_silent = kept.gap > _SILENT_AFTER * feed.cadence.pace and not query.reading_arrives
            if is_silent and feed.numeric and feed.unit > 0.0:
                quiet = silence.SilentMember(table, slot, kept.gap, neighbours, asked.go_on)
                dist = silence.inform(fit, pool, quiet, dist)
                _name_by_ordinals(fit, groups, member, neighbours)
            if not fit.chosen:
                dist = _from_innovations(fit, member, peers, dist, kept.gap, asked.go_on)
            if fit.chosen:
                look = asked.looks[each, tick]
                write_forecast(look, mean(dist), quantiles(dist, dist, levels)[0])
                write_tails(look, dist, query.threshold)


@kernel
def _from_innovations(
    fit: Fit, member: Member, peers: Peers, own: Distribution, gap: float, go_on: bool
) -> Distribution:
    links = member.links
    features, heard, _, _ = innovations.news_at(member, peers, member.last_time + gap)
    if go_on:
        heard = heard * 0.0 + innovations.reliability(member, gap)
    if not (links.advantage > 0.0 and innovations.is_informative(links, heard)):
        return own
    fit.keys = maximum(part(links.watched, 0, LINKS) - 1.0, 0.0)
    fit.shares, fit.chosen = innovations.shares(links, heard), LINKS
    return innovations.informed(links, own, features, heard)


@kernel
def _shortlist(groups: AllGroups, member: Member, slots: Indexes) -> int:
    """The slots of the neighbours to try in a silence. In a large group, those that it knows."""
    peers, state, listed = _peers(groups, member), member.parting, 0
    for ordinal in range(peers.size):
        other = peer(peers, ordinal)
        known = peers.size <= SHORTLIST or count(member.links.watched == ordinal + 1) > 0
        known |= _has_chosen(state.first.fit, ordinal) or _has_chosen(state.second.fit, ordinal)
        if known and other.readings and not other.parted:
            slots[listed] = groups.slots[peers.places[ordinal]]
            listed += 1
    return listed


@kernel
def _has_chosen(fit: Fit, key: int) -> bool:
    return first(fit.keys == key) < fit.chosen


@kernel
def _name_by_ordinals(fit: Fit, groups: AllGroups, member: Member, neighbours: Indexes) -> None:
    peers = _peers(groups, member)
    for chosen in range(fit.chosen):
        slot = neighbours[int(cell(fit, "keys", chosen))]
        for ordinal in range(peers.size):
            if groups.slots[peers.places[ordinal]] == slot:
                set_cell(fit, "keys", chosen, ordinal)
