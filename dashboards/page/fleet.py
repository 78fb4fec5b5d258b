"""The fleet as the page shows it: what needs attention, and a screenful of feeds."""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.steps import Steps
from ...pipeline.views.traces import Traces
from ...scoring.distribution import MEDIAN, Q05, Q95
from ...scoring.scores import finite, overall_scores
from ..alert_index import alerts_in, count_alerts, ranks
from .context import PageContext
from .feed import describe_feed, describe_unheard
from .listing import ROWS_AT_ONCE, Listing, Query, Rows, last_page

MOST_CARDS = 6
_MOST_OUTAGES = 3
_SPARK_READINGS = 32
_CARD_READINGS = 400


def describe_fleet(
    view: Traces, at: float, query: Query, context: PageContext
) -> Steps[dict[str, Any]]:
    """A page past the last gives the last, as alerts may have cleared since it was asked for."""
    listing = yield from Listing.in_steps(view, at, context)
    found = yield from listing.matching(query)
    first = query.first if query.first < len(found) else last_page(len(found))
    shown = (yield from listing.first_by(query.sort, found, first + query.size))[first:]
    rows = describe_rows(view, at, listing, shown, context)
    page = {"found": len(found), "first": first, "rows": rows}
    yield
    return describe_overview(view, at, listing, context) | page


def describe_overview(
    view: Traces, at: float, listing: Listing, context: PageContext
) -> dict[str, Any]:
    """All that does not depend on a search."""
    outages, apart = listing.outages, listing.apart
    largest = heapq.nlargest(_MOST_OUTAGES, outages, key=lambda key: outages[key][1])
    urgent = map(listing.name, _most_urgent(apart))
    cards = (describe_feed(view, at, name, context, _CARD_READINGS) for name in urgent)
    return {
        "time": at,
        "feeds": int(np.count_nonzero(view.readings)),
        "roles": len(listing.roles),
        "unheard": int(np.count_nonzero(~listing.heard)),
        "accepted": view.counts.accepted,
        "dropped": view.counts.dropped,
        "budget": view.budget,
        "evicted": view.evictions.evicted,
        "returns": view.evictions.returns,
        "alerting": int(np.count_nonzero(apart)),
        "muted": int(np.count_nonzero(listing.bits != listing.unmuted)),
        "alerts": count_alerts(listing.bits),
        "outages": len(outages),
        "largest_outages": [_outage(key, *outages[key], context) for key in largest],
        "cards": list(filter(None, cards)),
        # Ratios of sums need no feed's own scores, which would take ten times as long.
        "scores": overall_scores(np.array([view.fleet_tally()])).json(),
        "at_once": ROWS_AT_ONCE,
    }


def _most_urgent(bits: NDArray[np.uint32]) -> list[int]:
    """Kinds take turns, so that a hundred alerts of one do not hide another."""
    rows = np.flatnonzero(bits)
    kinds = ranks(bits[rows])
    turns = [
        (turn, kind, row)
        for kind in np.unique(kinds).tolist()
        for turn, row in enumerate(rows[kinds == kind][:MOST_CARDS].tolist())
    ]
    return [row for _, _, row in sorted(sorted(turns)[:MOST_CARDS], key=lambda each: each[1:])]


def _outage(key: str, message: str, silent: int, context: PageContext) -> dict[str, Any]:
    _, episodes = context.log.find(1, cause=key, active=True)
    number = episodes[0].id if episodes else None
    return {"cause": key, "message": message, "silent": silent, "id": number}


def describe_rows(
    view: Traces, at: float, listing: Listing, rows: Rows, context: PageContext
) -> list[dict[str, Any]]:
    listed, feeds = [], []
    for place in rows.tolist():
        name, bits = listing.name(place), int(listing.bits[place])
        row: dict[str, Any] = {
            "name": name,
            "alerts": [each.label for each in alerts_in(bits)],
            "muted": [each.label for each in alerts_in(bits & ~int(listing.unmuted[place]))],
            "failing_source": context.failing_source(name),
        }
        listed.append(row)
        if role := listing.roles.get(name):
            row |= {"role": role["kind"], "z": role["z"], "last_time": role["last_time"]}
        slot = view.slots.get(name)  # it may have been evicted or reset since it was listed
        if not listing.heard[place] or slot is None or not (role or view.readings[slot]):
            row["unheard"] = describe_unheard(view, name, context)
        elif not role:
            feeds.append(row)
    slots = np.array([view.slots[row["name"]] for row in feeds], np.intp)
    beliefs, scores, on_off = view.beliefs(at, slots), view.scores(slots), view.on_off(slots)
    runways = view.runways(at, slots)
    for place, row in enumerate(feeds):
        if not np.isnan(limit := float(runways.level[place])):
            left = _quantiles(runways.times[place])
            row["drain"] = {"limit": limit, "time_to_limit": left}
        times, values, _ = view.readings_of(row["name"])
        row |= {
            "on_off": bool(on_off[place]),
            "last_time": float(times[-1]),
            "last_value": float(values[-1]),
            "belief": {"mean": float(beliefs.mean[place, 0])}
            | _quantiles(beliefs.quantiles[place, 0]),
            "mae_ratio": float(scores.mae_ratio[place]),
            "pinball_ratio": float(scores.pinball_ratio[place]),
            "coverage": float(scores.coverage[place]),
            "spark": [column[-_SPARK_READINGS:].tolist() for column in (times, values)],
        }
    return listed


def _quantiles(row: NDArray[np.float64]) -> dict[str, float | None]:
    places = {"q05": Q05, "q50": MEDIAN, "q95": Q95}
    return {key: finite(float(row[place])) for key, place in places.items()}
