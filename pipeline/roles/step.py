"""The recurrence of a declared role, which has a row among the feeds, and its two alerts."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry, kernel
from ..alerts.kinds import inverted, saturated
from ..beliefs.cadence import note_gap
from ..beliefs.on_off import role as dynamics
from ..beliefs.on_off import role_score
from ..detectors import durations
from ..detectors.state import Log, clear_alert
from ..fleet.downtime import UNDATED, Outages, gap_to_learn, postponed, unheard
from ..fleet.row import Feed, feed_at
from ..recurrence.arguments import NO_PROVENANCE

Floats = NDArray[np.float64]

REFERENCE = -1  # in place of an input's number
PINNED = 0.9
LONE_WAIT = 2 * 86400.0  # how long a unitary role may stay on the only thing it has ever heard


class Votes(NamedTuple):
    """Readings y = ±1 from roles' inputs or references. With y = 0, only time passes."""

    slots: NDArray[np.intp]
    inputs: NDArray[np.intp]
    ys: Floats
    times: Floats
    holds: Floats
    provenance: NDArray[np.uint16] = NO_PROVENANCE


@kernel
def rate(row: Feed) -> float:
    drive, life = row.model.role.drive, row.cadence.last_time - row.health.first_time
    return drive.declared_rate or dynamics.learned_rate(drive.flips, life, row.cadence.pace)


@kernel
def belief(row: Feed, time: float) -> float:
    role = row.model.role
    return (
        dynamics.belief(role.drive, rate(row), row.cadence.last_time, time) if role.heard else 0.0
    )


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
    row: Feed, slot: int, which: int, y: float, time: float, hold: float, missed: float, log: Log
) -> None:
    """`missed` is the part of the time since the last reading that says nothing."""
    role, health, cadence = row.model.role, row.health, row.cadence
    health.run_start += missed
    if role.heard == 0:
        health.first_time = cadence.last_time = time
    pinned = y * belief(row, time) > (0.0 if role.drive.unitary else 0.5)
    if not (pinned and y * role.drive.z > 0.0):
        if role.drive.z > 0.0:
            ended = time if belief(row, time) > 0.5 else cadence.last_time
            durations.note(health.runs, max(ended - health.run_start, 0.0), time - health.run_start)
        clear_alert(health, saturated.BIT)
        health.run_start, health.run_readings = time, 0
    dynamics.hear(role.drive, which, y, time + hold)
    note_gap(cadence, gap_to_learn(row, time - cadence.last_time, missed))
    cadence.last_time = time
    health.run_readings += 1
    role.heard += 1
    if _one_sided(row) and health.run_readings >= saturated.ONE_SIDED:
        saturated.raise_at(row, slot, time, log)


@entry
def advance_roles(table: NDArray[np.uint8], votes: Votes, outages: Outages, log: Log) -> None:
    slots, inputs, ys, times, holds, provenance = votes
    for event, slot in enumerate(slots):
        row = feed_at(table, slot)
        time = float(times[event])
        if row.model.role.heard:
            time = max(time, row.cadence.last_time)  # two feeds' readings may cross on the way
        _pass_time(row, slot, time, outages, log)
        source = provenance[event] if len(provenance) else 0
        if ys[event] != 0.0 and inputs[event] != REFERENCE:
            missed = (
                time - row.cadence.last_time if source & UNDATED else unheard(row, outages, time)
            )
            missed = missed if row.model.role.heard else 0.0
            _hear(row, slot, inputs[event], ys[event], time, holds[event], missed, log)
            row.provenance = source
        elif ys[event] != 0.0 and not source & UNDATED:
            role_score.score(row.model.role.truth, belief(row, time), ys[event])
            inverted.note_reference(row, slot, time, log)


@entry
def look_at_roles(
    table: NDArray[np.uint8], slots: NDArray[np.intp], time: float, looks: Floats
) -> None:
    """Each role's z and rate at this time."""
    for place, slot in enumerate(slots):
        row = feed_at(table, slot)
        looks[place, 0], looks[place, 1] = belief(row, time), rate(row)
