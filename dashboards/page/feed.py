"""One feed or role as the page shows it."""

from __future__ import annotations

from typing import Any

from ...pipeline.views.traces import FeedTrace, RoleTrace, RunwayTrace, Traces
from .context import PageContext

_RAISED_SHOWN = 20


def describe_feed(
    view: Traces, at: float, name: str, context: PageContext, readings: int | None = None
) -> dict[str, Any] | None:
    """None if nothing has this name. `feed` and `role` are the JSON of `GET /feeds/NAME`."""
    slot, roles = view.slots.get(name), view.settings.roles
    known = view.slots, view.counts.drops, context.retained, view.declared_names
    if not any(name in names for names in known):
        return None
    total, raised = context.log.find(_RAISED_SHOWN, feed=name)
    described: dict[str, Any] = {
        "name": name,
        "time": at,
        "raised": list(map(context.episode_json, raised)),
        "ever_raised": total,
        "failing_source": context.failing_source(name),
        "drives": [role for role, declared in roles.items() if name in declared.listened_to],
    }
    if name in roles:
        role = view.roles(at)[name]
        described |= {"role": role, "alerts": role["alerts"]}
        if role["readings"]:
            for feed in roles[name].feeds:
                view.history.follow(feed)
            described["trace"] = _lists(view.role_trace(name, at))
        else:
            described["unheard"] = describe_unheard(view, name, context)
    elif slot is not None and view.readings[slot]:
        view.history.follow(name)
        [(_, feed)], declared = view.describe(at, [slot]), view.settings.for_feed(name)
        described |= {
            "feed": feed,
            "alerts": feed["alerts"],
            "on_off": bool(view.on_off([slot])[0]),
            "limits": [limit for limit in (declared.below, declared.above) if limit is not None],
            "trace": _lists(view.feed_trace(name, at, readings)),
        }
        if (limit := feed.get("drain", {}).get("limit")) is not None:
            described["runway"] = _lists(view.runway_trace(slot, limit, at))
    else:
        staged = (each for each in view.staged_alerts(at) if each.feed == name)
        described["alerts"] = [{"alert": it.alert.label, "message": it.message} for it in staged]
        described["unheard"] = describe_unheard(view, name, context)
    return described


def describe_unheard(view: Traces, name: str, context: PageContext) -> dict[str, Any]:
    """What is known of a name that has had no usable reading."""
    return {"dropped": view.counts.drops.get(name, {}), "retained": context.retained.get(name)}


def _lists(trace: FeedTrace | RoleTrace | RunwayTrace) -> dict[str, list[Any]]:
    return {name: column.T.tolist() for name, column in trace._asdict().items()}
