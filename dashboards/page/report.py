"""The page's views, saved as one file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...pipeline.decisions.advice import FleetAdvice
from ...pipeline.steps import finished
from ...pipeline.views.traces import Traces
from ...storage.alert_log import AlertLog
from .alerts import describe_alerts
from .context import PageContext
from .document import saved_document
from .feed import describe_feed
from .fleet import describe_overview, describe_rows
from .listing import ROWS_AT_ONCE, SORTS, Listing, Query

MOST_LISTED = 2000
MOST_PLOTTED = 100
_ENDS_PLOTTED = 10  # at each end of each column


def replay_report(
    view: Traces,
    at: float,
    advice: FleetAdvice,
    log: AlertLog,
    inputs: Sequence[str],
    notes: Sequence[str],
) -> bytes:
    """The most urgent feeds are listed, with a page from each end of each column."""
    context = PageContext(log)
    listing = finished(Listing.in_steps(view, at, context))
    everything = finished(listing.matching(Query()))
    called_for = *advice.running_out[:ROWS_AT_ONCE], *advice.decisions
    advised = [view.slots[each.feed] for each in called_for]
    leading = [finished(listing.first_by(sort, everything, MOST_LISTED)).tolist() for sort in SORTS]
    pages = (rows[:ROWS_AT_ONCE] for rows in leading)
    wanted = _distinct(leading[0][:MOST_PLOTTED], *pages, advised, leading[0])
    listed = np.sort(np.array(wanted[:MOST_LISTED], np.intp))
    orders = {sort: finished(listing.first_by(sort, listed, len(listed))) for sort in SORTS}
    fleet = describe_overview(view, at, listing, context) | {
        "total": len(everything),
        "rows": describe_rows(view, at, listing, listed, context),
        "orders": {sort: np.searchsorted(listed, rows).tolist() for sort, rows in orders.items()},
    }
    ends = (rows[:_ENDS_PLOTTED] for rows in leading)
    plotted = map(listing.name, _distinct(leading[0][:MOST_PLOTTED], *ends))
    names = dict.fromkeys(chain(plotted, (card["name"] for card in fleet["cards"])))
    feeds = [describe_feed(view, at, name, context) for name in names]
    held = {"fleet": fleet, "feeds": feeds, "advice": advice, "alerts": _alerts(context)}
    return _saved(held, inputs, notes)


def sweep_report(
    pooled: Mapping[str, Any],
    feeds: Sequence[Mapping[str, Any]],
    total: int,
    inputs: Sequence[str],
    notes: Sequence[str],
) -> bytes:
    """Sweeps are as in `sweep --json`, and each feed's has its `name`."""
    return _saved({"sweep": {"pooled": pooled, "feeds": feeds, "total": total}}, inputs, notes)


def _saved(held: dict[str, Any], inputs: Sequence[str], notes: Sequence[str]) -> bytes:
    """Folders are left out, as a report is made to be passed on."""
    names = [Path(each).name.encode(errors="replace").decode() for each in inputs]
    return saved_document(held | {"inputs": names, "notes": notes}).html.encode()


def _alerts(context: PageContext) -> dict[str, Any]:
    alerts, room = describe_alerts(context, size=MOST_LISTED), MOST_LISTED
    for row in alerts["rows"]:
        if row["feeds"] > 1 and room > 0:
            row["members"] = describe_alerts(context, size=room, cause=row["cause"])["rows"]
            room -= len(row["members"])
    return alerts | {"ended": context.log.by_cause(1, active=False)[0]}


def _distinct(*lists: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(chain(*lists)))
