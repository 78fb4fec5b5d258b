"""`GET /feeds/NAME`."""

from __future__ import annotations

import msgspec
from aiohttp import web

from ...dashboards.page.absence import similar_names, why_absent
from .access import refusal
from .core import Service


def look_up(service: Service, name: str) -> web.Response:
    """Use within `Service.call`."""
    view, seeds = service.view, service.intake.seeds
    if name in service.config.roles:
        described = view.roles(service.now())[name]
    elif name in view.slots:
        [(_, described)] = view.describe(service.now(), [view.slots[name]])
    elif name in seeds:
        described = {"readings": 0, "last_time": None, "last_value": seeds[name], "retained": True}
    else:
        similar = " or ".join(f'"{each}"' for each in similar_names(view, name))
        guess = f" Did you mean {similar}?" if similar else ""
        return refusal(404, f'No feed is named "{name}".{guess} {why_absent(view)}')
    return web.json_response(body=msgspec.json.encode(described))
