"""What a checkpoint says about its rows: each field's place, type and meaning."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...pipeline.fleet.row import Feed
from ...simd.records import Record


class Field(NamedTuple):
    path: str  # such as "model.levels.trackers.weights"
    element: str  # a numpy type
    shape: tuple[int, ...]
    offset: int

    @property
    def end(self) -> int:
        return self.offset + np.dtype((self.element, self.shape)).itemsize


class Schema(NamedTuple):
    layout: list[Field]
    meanings: dict[str, str]  # by path, from the versions and constants of the records around it
    permanent: set[str]  # the paths that may never start afresh


def describe(row: type[Record]) -> Schema:
    found = list(_walk(row, "", 0, ""))
    return Schema(
        [field for field, _, _ in found],
        {field.path: meaning for field, meaning, _ in found if meaning},
        {field.path for field, _, permanent in found if permanent},
    )


def _walk(
    record: type[Record], prefix: str, offset: int, meaning: str
) -> Iterator[tuple[Field, str, bool]]:
    meaning += _meaning(record)
    for name, (dtype, start, *_) in (record.dtype.fields or {}).items():
        if component := record.components.get(name):
            yield from _walk(component, f"{prefix}{name}.", offset + start, meaning)
        else:
            field = Field(prefix + name, dtype.base.str, dtype.shape, offset + start)
            yield field, meaning, record.permanent


def _meaning(record: type[Record]) -> str:
    """Empty for a first version with no constants."""
    version = f"/v{record.version}" if record.version > 1 else ""
    # Six digits, since a computed constant's last ones differ between processors.
    numbers = [f"{x:.6g}" for each in record.constants for x in np.ravel(each).astype(float)]
    digest = hashlib.sha256(" ".join(numbers).encode()).hexdigest()[:8]
    return f"{version}/{digest}" if numbers else version


SCHEMA = describe(Feed)
