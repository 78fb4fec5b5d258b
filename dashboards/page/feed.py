"""One feed or role as the page shows it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...pipeline.views.traces import FeedTrace, RoleTrace, Traces

PastAlerts = Callable[..., dict[str, Any]]  # as GET /alerts, given a limit and perhaps a `feed`

_RAISED_SHOWN = 20


def describe_feed(view: Traces, at: float, name: str, past: PastAlerts) -> dict[str, Any] | None:
    """None if nothing has this name. `feed` and `role` are the JSON of `GET /feeds/NAME`."""
    slot, roles = view.slots.get(name), view.settings.roles
    staged = [
        {"alert": each.alert.label, "message": each.message}
        for each in view.staged_alerts(at)
        if each.feed == name
    ]
    if slot is None and name not in roles and not staged:
        return None
    described: dict[str, Any] = {
        "name": name,
        "time": at,
        "alerts": staged,
        "raised": [
            each | {"time": each["began"]} for each in past(_RAISED_SHOWN, feed=name)["alerts"]
        ],
        "drives": [role for role, declared in roles.items() if name in declared.listened_to],
    }
    if name in roles:
        role = view.roles(at)[name]
        described |= {"role": role, "alerts": role["alerts"]}
        if role["readings"]:
            for feed in roles[name].feeds:
                view.history.follow(feed)
            described["trace"] = _lists(view.role_trace(name, at))
    elif slot is not None and view.readings[slot]:
        view.history.follow(name)
        [(_, feed)], declared = view.describe(at, [slot]), view.settings.for_feed(name)
        described |= {
            "feed": feed,
            "alerts": feed["alerts"],
            "on_off": bool(view.on_off([slot])[0]),
            "limits": [limit for limit in (declared.below, declared.above) if limit is not None],
            "trace": _lists(view.feed_trace(name, at)),
        }
    return described


def _lists(trace: FeedTrace | RoleTrace) -> dict[str, list[Any]]:
    return {name: column.T.tolist() for name, column in trace._asdict().items()}
