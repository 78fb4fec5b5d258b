"""The history of alerts as the page lists it, with each outage as one row."""

from __future__ import annotations

from typing import Any, Unpack

from ...storage.alert_log import Filters
from .context import PageContext
from .listing import ROWS_AT_ONCE, last_page


def describe_alerts(
    context: PageContext, first: int = 0, size: int = ROWS_AT_ONCE, **filters: Unpack[Filters]
) -> dict[str, Any]:
    """Given a `cause`, the rows are the alerts of that outage. It does not need the engine."""
    found, groups = context.log.by_cause(size, first, **filters)
    if first and not groups:
        found, _ = context.log.by_cause(1, **filters)
        first = last_page(found)
        found, groups = context.log.by_cause(size, first, **filters)
    rows = [
        context.episode_json(episode) | {"feeds": feeds, "active_feeds": active_feeds}
        for episode, feeds, active_feeds in groups
    ]
    return {"found": found, "first": first, "at_once": ROWS_AT_ONCE, "rows": rows}
