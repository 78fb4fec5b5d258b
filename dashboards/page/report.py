"""The page's views, saved as one file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...pipeline.decisions.advice import FleetAdvice
from ...pipeline.views.traces import Traces
from .document import saved_document
from .feed import PastAlerts, describe_feed
from .fleet import Query, describe_fleet

MOST_LISTED = 2000
MOST_OPENED = 100
MOST_ADVISED = 25


def replay_report(
    view: Traces, at: float, advice: FleetAdvice, past: PastAlerts, notes: Sequence[str]
) -> bytes:
    """The worst feeds are listed, and the very worst can be opened."""
    fleet = describe_fleet(view, at, Query(size=MOST_LISTED))
    feeds = [describe_feed(view, at, row["name"], past) for row in fleet["rows"][:MOST_OPENED]]
    alerts = past(MOST_LISTED)
    held = {"fleet": fleet, "feeds": feeds, "advice": advice, "alerts": alerts, "notes": notes}
    return saved_document(held).html.encode()


def sweep_report(
    pooled: Mapping[str, Any], feeds: Sequence[Mapping[str, Any]], total: int, notes: Sequence[str]
) -> bytes:
    """Sweeps are as in `sweep --json`, and each feed's has its `name`."""
    sweep = {"pooled": pooled, "feeds": feeds, "total": total}
    return saved_document({"sweep": sweep, "notes": notes}).html.encode()
