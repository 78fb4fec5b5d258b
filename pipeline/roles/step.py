"""The recurrence of a declared role, which has a row among the feeds, and its two alerts."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry, kernel
from ...simd.lanes import smallest, where
from ..alerts.kinds import inverted, saturated
from ..beliefs.cadence import note_gap
from ..beliefs.on_off import fusion, role_score
from ..beliefs.on_off import role as dynamics
from ..detectors import durations
from ..detectors.state import Log, clear_alert, log_cleared
from ..fleet.downtime import UNDATED, Outages, gap_to_learn, postponed, unheard
from ..fleet.row import Feed, feed_at
from ..recurrence.arguments import NO_PROVENANCE

Floats = NDArray[np.float64]

REFERENCE = -1  # in place of an input's number
ROWS_A_VOTE = 4  # in the log, at most: two alerts that are raised or cleared
PINNED = 0.9
LONE_WAIT = 2 * 86400.0  # how long a unitary role may stay on the only thing it has ever heard


class Votes(NamedTuple):
    """Readings y = ±1 from roles' inputs or references. With y = 0, only time passes."""

    slots: NDArray[np.intp]
    inputs: NDArray[np.intp]
    ys: Floats
    polarities: Floats  # of the input, or 0 if its reading was a number
    times: Floats
    holds: Floats
    provenance: NDArray[np.uint16] = NO_PROVENANCE


@kernel
def rate(row: Feed) -> float:
    drive, life = row.model.role.drive, row.cadence.last_time - row.health.first_time
    if fusion.is_needed(drive):  # the slowest input is the last to fade
        rates = fusion.rates(row.fusion.inputs, drive)
        return smallest(where(drive.inputs != 0.0, rates, math.inf))
    return drive.declared_rate or dynamics.learned_rate(drive.flips, life, row.cadence.pace)


@kernel
def _awake(row: Feed, time: float) -> float:
    overdue = max(time - row.cadence.last_time - row.cadence.longest, 0.0)
    return 1.0 if row.model.role.drive.unitary else math.exp(-rate(row) * overdue)


@kernel
def belief(row: Feed, time: float) -> float:
    drive = row.model.role.drive
    if fusion.is_needed(drive):
        return fusion.belief(row.fusion, drive, time, _awake(row, time))
    return dynamics.belief(drive, rate(row), time) if row.model.role.heard else 0.0


@kernel
def _one_sided(row: Feed) -> bool:
    role = row.model.role
    return role.drive.unitary and row.health.run_readings >= 0.9 * role.heard


@kernel
def _pass_time(row: Feed, slot: int, until: float, outages: Outages, log: Log) -> None:
    role, health = row.model.role, row.health
    due = saturated.run_due(row, role.heard, until) if role.drive.z > 0.0 else math.inf
    if _one_sided(row) and health.runs.count == 0:
        due = max(health.run_start + LONE_WAIT, row.cadence.last_time)
    if due < until:
        due = postponed(row, outages, due, math.inf)
    if role.heard and due < until and abs(belief(row, due)) > PINNED:
        saturated.raise_at(row, slot, due, log)
    if not role.drive.unitary and belief(row, until) < 0.5:
        clear_alert(health, saturated.BIT)


@kernel
def _hear(
    row: Feed, slot: int, votes: Votes, event: int, time: float, missed: float, log: Log
) -> None:
    """`missed` is the part of the time since the last reading that says nothing."""
    role, health, cadence = row.model.role, row.health, row.cadence
    health.run_start += missed
    if role.heard == 0:
        health.first_time = cadence.last_time = time
    drive, which, y = role.drive, votes.inputs[event], votes.ys[event]
    before, last_z = belief(row, time), drive.z
    fusion.hear(row.fusion.inputs, drive, which, y, votes.polarities[event], time)
    dynamics.hear(drive, which, y, time + votes.holds[event])
    if fusion.is_needed(drive):
        drive.z = fusion.belief(row.fusion, drive, time, 1.0)
    side, least = math.copysign(1.0, drive.z), 0.0 if drive.unitary else 0.5
    if min(side * before, side * drive.z, side * last_z) <= least:
        if last_z > least:
            ended = time if before > 0.5 else cadence.last_time
            durations.note(health.runs, max(ended - health.run_start, 0.0), time - health.run_start)
        clear_alert(health, saturated.BIT)
        health.run_start, health.run_readings = time, 0
    note_gap(cadence, gap_to_learn(row, time - cadence.last_time, missed))
    cadence.last_time = time
    health.run_readings += 1
    role.heard += 1
    if _one_sided(row) and health.run_readings >= saturated.ONE_SIDED and abs(drive.z) > PINNED:
        saturated.raise_at(row, slot, time, log)


@entry
def advance_roles(table: NDArray[np.uint8], votes: Votes, outages: Outages, log: Log) -> None:
    slots, inputs, ys, _, times, _, provenance = votes
    for event, slot in enumerate(slots):
        row = feed_at(table, slot)
        time = float(times[event])
        if row.model.role.heard:
            time = max(time, row.cadence.last_time)  # two feeds' readings may cross on the way
        was_active, had_rows = int(row.health.active), log[0, 0]
        _pass_time(row, slot, time, outages, log)
        source = provenance[event] if len(provenance) else 0
        if ys[event] != 0.0 and inputs[event] != REFERENCE:
            missed = (
                time - row.cadence.last_time if source & UNDATED else unheard(row, outages, time)
            )
            missed = missed if row.model.role.heard else 0.0
            _hear(row, slot, votes, event, time, missed, log)
            row.provenance = source
        elif ys[event] != 0.0 and not source & UNDATED:
            role_score.score(row.model.role.truth, belief(row, time), ys[event])
            drive = row.model.role.drive
            if fusion.is_needed(drive):
                fusion.learn(row.fusion, drive, time, _awake(row, time), ys[event])
            inverted.note_reference(row, slot, time, log)
        log_cleared(row.health, slot, was_active, had_rows, time, log)


@entry
def look_at_roles(
    table: NDArray[np.uint8], slots: NDArray[np.intp], time: float, looks: Floats
) -> None:
    """Each role's z and rate at this time."""
    for place, slot in enumerate(slots):
        row = feed_at(table, slot)
        looks[place, 0], looks[place, 1] = belief(row, time), rate(row)
