"""Finding a message in the table of known systems."""

from __future__ import annotations

import re
from collections.abc import Iterable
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
_ASKED_ABOUT = frozenset(field for _, it, _ in _SHAPES for field in it.needs + it.unless)
WRAPPER_FIELDS = {field for outer, _, _ in WRAPPERS for field in outer}


class Recognised(NamedTuple):
    system: str
    shape: Shape
    device: str  # by the topic

    @property
    def label(self) -> str:
        return f"{self.system}, no reading" if isinstance(self.shape, NoReading) else self.system


def deciding_fields(keys: Iterable[str]) -> frozenset[str]:
    """Those of a record's fields that some shape asks about."""
    return _ASKED_ABOUT.intersection(keys)


def recognise_system(record: Record, fields: frozenset[str], topic: str) -> Recognised | None:
    """`fields` are the record's deciding ones. Off MQTT the topic is empty."""
    for found in _fitting(fields, topic[:_LONGEST_TOPIC]):
        if not isinstance(found.shape, Availability) or is_online(record, found.shape) is not None:
            return found
    return None


def ignored_topic(topic: str) -> Recognised | None:
    """What makes every message on the topic no reading, even one that cannot be decoded."""
    found = _fitting(frozenset(), topic[:_LONGEST_TOPIC])
    ignored = found and isinstance(found[0].shape, NoReading) and not found[0].shape.unless
    return found[0] if ignored else None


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


@lru_cache(1 << 17)
def _fitting(fields: frozenset[str], topic: str) -> tuple[Recognised, ...]:
    found = []
    for system, shape, pattern in _SHAPES:
        if not fields.issuperset(shape.needs) or not fields.isdisjoint(shape.unless):
            continue
        if not pattern:
            found.append(Recognised(system, shape, ""))
        elif parts := pattern.fullmatch(topic):
            found.append(Recognised(system, shape, parts[1] if pattern.groups else topic))
    return tuple(found)
