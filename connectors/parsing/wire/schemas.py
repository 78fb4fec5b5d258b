"""What the readers of Avro and Protobuf share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .. import names


class RegistrySchema(NamedTuple):
    """As a registry holds it."""

    kind: str  # AVRO, PROTOBUF or JSON
    text: str
    name: str = ""  # by which other schemas refer to it
    references: tuple[RegistrySchema, ...] = ()  # each after those that it needs itself


def time_by_type(fields: Iterable[str], timestamps: Iterable[str]) -> str | None:
    """The first field of timestamps, unless a name already tells which field has the time."""
    if any(names.key(field) in names.MESSAGE_TIMES for field in fields):
        return None
    return next((field for field in timestamps if not names.means_other_time(field)), None)
