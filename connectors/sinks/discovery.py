"""Beliefs, roles and alerts as the entities of Home Assistant's MQTT discovery."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import msgspec

from .sink import FeedState, FleetState

# Every topic that is written here, and the copies that Home Assistant's statestream makes.
OWN_TOPIC = re.compile(r"sensor/stalewise_")

_UNKNOWN = "None"  # Home Assistant's payload for a state that is not known
_MEASUREMENT = {"state_class": "measurement"}
_PERCENT = _MEASUREMENT | {"unit_of_measurement": "%"}


class Entity(NamedTuple):
    component: Literal["sensor", "binary_sensor"]
    feed: str
    aspect: str  # a feed has several entities
    state: object
    attributes: dict[str, Any]
    options: dict[str, str]


class Discovery:
    """The retained messages of one device, which has all the entities of one service."""

    def __init__(self, prefix: str, name: str) -> None:
        self._prefix, self._node = prefix, f"stalewise_{name}"
        self._device = {"identifiers": [self._node], "name": f"stalewise {name}"}
        self.availability = f"{prefix}/sensor/{self._node}/availability"
        self.configs = f"{prefix}/+/{self._node}/+/config"

    def messages(self, snapshot: FleetState) -> dict[str, bytes]:
        """By topic, with each entity's configuration before its state."""
        counts = snapshot.alert_counts
        total = Entity("sensor", "", "alerts", sum(counts.values()), counts, _MEASUREMENT)
        messages = {}
        for entity in (total, *(each for feed in snapshot.feeds for each in _entities(feed))):
            key = _object_id(entity)
            base = f"{self._prefix}/{entity.component}/{self._node}/{key}"
            config = {
                "name": f"{entity.feed} {entity.aspect}".strip(),
                "unique_id": f"{self._node}_{key}",
                "state_topic": f"{base}/state",
                "json_attributes_topic": f"{base}/attributes",
                "availability_topic": self.availability,
                "device": self._device,
                "origin": {"name": "stalewise"},
            }
            messages[f"{base}/config"] = msgspec.json.encode(config | entity.options)
            messages[f"{base}/attributes"] = msgspec.json.encode(entity.attributes)
            state = _UNKNOWN if entity.state is None else str(entity.state)
            messages[f"{base}/state"] = state.encode()
        return messages


def topics_of(config: str) -> list[str]:
    """All the topics of the entity that has this topic for its configuration."""
    return [config.removesuffix("config") + end for end in ("config", "attributes", "state")]


def _entities(feed: FeedState) -> Iterator[Entity]:
    name, about = feed.name, {"feed": feed.name, "last_time": _iso(feed.last_time)}
    if feed.kind == "role":
        z = _rounded(feed.value, 2)
        state = None if z is None else "ON" if z > 0 else "OFF"
        yield Entity("binary_sensor", name, "role", state, about | {"z": z}, {})
    elif feed.kind == "on_off":
        about["last_value"] = feed.last_value
        percent = _rounded(feed.value and 100 * feed.value, 1)
        yield Entity("sensor", name, "probability", percent, about, _PERCENT)
    elif feed.kind == "number":
        # Digits far below the interval's width would change every time, and fill the recorder.
        width = (feed.high or 0.0) - (feed.low or 0.0)
        digits = 2 - math.floor(math.log10(width)) if width > 0 else 12
        value, low, high = (_rounded(each, digits) for each in (feed.value, feed.low, feed.high))
        about |= {"last_value": feed.last_value, "q05": low, "q95": high}
        yield Entity("sensor", name, "belief", value, about, _MEASUREMENT)
    alerts = {"feed": name, "alerts": feed.alerts}
    state = "ON" if feed.alerts else "OFF"
    yield Entity("binary_sensor", name, "problem", state, alerts, {"device_class": "problem"})


def _object_id(entity: Entity) -> str:
    """Discovery allows only ASCII letters, digits, - and _. The hash keeps a/b and a.b apart."""
    if not entity.feed:
        return entity.aspect
    slug = re.sub(r"[^a-z0-9]+", "_", entity.feed.lower()).strip("_")[:60]
    return f"{slug}_{hashlib.sha256(entity.feed.encode()).hexdigest()[:10]}_{entity.aspect}"


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else round(number, digits)


def _iso(time: float | None) -> str | None:
    if time is None:
        return None
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=round(time))).isoformat()
