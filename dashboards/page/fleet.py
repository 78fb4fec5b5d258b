"""The fleet as the page lists it: worst first, a screenful at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.alerts.alert import Alert
from ...pipeline.views.traces import Traces
from ...scoring.scores import finite, overall_scores, ratio
from ..alert_index import AlertIndex, alerts_in, count_alerts, ranks

ROWS_AT_ONCE = 50
ENOUGH_TO_RANK = 30  # forecasts; with fewer, the worst are just the unluckiest
_SPARK_READINGS = 32


class Query(NamedTuple):
    search: str = ""  # a part of the name, in any case
    alert: Alert | None = None
    first: int = 0
    size: int = ROWS_AT_ONCE


def describe_fleet(view: Traces, at: float, query: Query) -> dict[str, Any]:
    index, roles = AlertIndex(view, at), view.roles(at)
    found = _matching(index, view.names, query)
    shown = _worst(view, index, found, query.first + query.size)[query.first :]
    return {
        "time": at,
        "feeds": len(view.feed_slots),
        "roles": len(roles),
        "accepted": view.counts.accepted,
        "dropped": view.counts.dropped,
        "budget": view.budget,
        "evicted": view.evictions.evicted,
        "returns": view.evictions.returns,
        "alerting": int(np.count_nonzero(index.bits)),
        "alerts": count_alerts(index.bits),
        # Ratios of sums need no feed's own scores, which would take ten times as long.
        "scores": overall_scores(np.array([view.fleet_tally()])).json(),
        "found": len(found),
        "at_once": ROWS_AT_ONCE,
        "rows": _rows(view, at, index, shown, roles),
    }


def _matching(index: AlertIndex, names: Sequence[str], query: Query) -> NDArray[np.intp]:
    wanted = np.ones(len(index.bits), np.bool_)
    if query.alert is not None:
        wanted &= index.bits & query.alert.mask > 0
    if text := query.search.lower():
        wanted &= np.array([text in name.lower() for name in (*names, *index.unslotted)], np.bool_)
    return np.flatnonzero(wanted)


def _worst(view: Traces, index: AlertIndex, rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """By the most urgent alert, and then by pinball loss against persistence."""
    tallies = view.tallies()
    ours, theirs = tallies["model"]["pinball"], tallies["persistence"]["pinball"]
    loss = np.nan_to_num(ratio(ours, ours + theirs)) * (tallies["scored"] >= ENOUGH_TO_RANK)
    keys = (2.0 * ranks(index.bits) - np.pad(loss, (0, len(index.unslotted))))[rows]
    if len(rows) > count:
        near = keys <= np.partition(keys, count)[count]
        rows, keys = rows[near], keys[near]
    return rows[np.argsort(keys, kind="stable")[:count]]


def _rows(
    view: Traces, at: float, index: AlertIndex, rows: NDArray[np.intp], roles: Mapping[str, Any]
) -> list[dict[str, Any]]:
    listed = [
        {
            "name": index.name(row),
            "alerts": [each.label for each in alerts_in(int(index.bits[row]))],
        }
        for row in map(int, rows)
    ]
    feeds = []
    for row in listed:
        name = row["name"]
        if name in roles:
            row |= {"role": roles[name]["kind"]} | {k: roles[name][k] for k in ("z", "last_time")}
        elif name in view.slots and view.readings[view.slots[name]]:
            feeds.append(row)
    slots = np.array([view.slots[row["name"]] for row in feeds], np.intp)
    beliefs, scores, on_off = view.beliefs(at, slots), view.scores(slots), view.on_off(slots)
    runways = view.runways(at, slots)
    for place, row in enumerate(feeds):
        if not np.isnan(limit := float(runways.level[place])):
            soonest, latest = map(finite, runways.times[place, [0, -1]].tolist())
            row["drain"] = {"limit": limit, "time_to_limit": {"q05": soonest, "q95": latest}}
        times, values, _ = view.readings_of(row["name"])
        row |= {
            "on_off": bool(on_off[place]),
            "last_time": float(times[-1]),
            "last_value": float(values[-1]),
            "mean": float(beliefs.mean[place, 0]),
            "band": beliefs.quantiles[place, 0, [0, -1]].tolist(),
            "mae_ratio": float(scores.mae_ratio[place]),
            "pinball_ratio": float(scores.pinball_ratio[place]),
            "coverage": float(scores.coverage[place]),
            "spark": [column[-_SPARK_READINGS:].tolist() for column in (times, values)],
        }
    return listed
