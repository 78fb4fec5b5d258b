"""Finding a message in the table of known systems."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

from ..cells.records import Record
from .paths import cell_at
from .shapes import Availability, NoReading, Shape
from .systems import SYSTEMS, WRAPPERS

_LONGEST_TOPIC = 512  # a longer one cannot name a feed, and would stay in the cache
_SHAPES = [
    (system, shape, re.compile(shape.topic) if shape.topic else None)
    for system, shapes in SYSTEMS.items()
    for shape in shapes
]
WRAPPER_FIELDS = {field for outer, _, _ in WRAPPERS for field in outer}


class Recognised(NamedTuple):
    system: str
    shape: Shape
    device: str  # by the topic

    @property
    def label(self) -> str:
        return f"{self.system}, no reading" if isinstance(self.shape, NoReading) else self.system


def recognise_system(record: Record, topic: str) -> Recognised | None:
    """Off MQTT the topic is empty."""
    keys = record.keys()
    for found in () if "feed" in keys else _by_topic(topic[:_LONGEST_TOPIC]):
        shape = found.shape
        fits = all(map(keys.__contains__, shape.needs)) and keys.isdisjoint(shape.unless)
        if fits and not (isinstance(shape, Availability) and is_online(record, shape) is None):
            return found
    return None


def ignored_topic(topic: str) -> Recognised | None:
    """What makes every message on the topic no reading, even one that cannot be decoded."""
    for found in _by_topic(topic[:_LONGEST_TOPIC]):
        if not (found.shape.needs or found.shape.unless):
            return found if isinstance(found.shape, NoReading) else None
    return None


def is_online(record: Record, shape: Availability) -> bool | None:
    word = str(next((record[path] for path in shape.state if path in record), ""))[:16].lower()
    return bool(shape.words.index(word)) if word in shape.words else None


def without_wrapper(document: Record) -> Any:
    for outer, path, inner in WRAPPERS:
        if document.keys() == outer and (within := cell_at(document, path)):
            first = within[0] if isinstance(within, list) else within
            if isinstance(first, dict) and inner <= first.keys():
                return within
    return document


@lru_cache(1 << 16)
def _by_topic(topic: str) -> tuple[Recognised, ...]:
    found = []
    for system, shape, pattern in _SHAPES:
        if not pattern:
            found.append(Recognised(system, shape, ""))
        elif parts := pattern.fullmatch(topic):
            found.append(Recognised(system, shape, parts[1] if pattern.groups else topic))
    return tuple(found)
