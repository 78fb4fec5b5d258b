"""Readings as columnar batches, and what can become of each one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import filterfalse, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

LONGEST_FEED_NAME = 256
LARGEST_VALUE = 1e100  # sums of squared errors must stay finite
EARLIEST_TIME = -11_676_096_000.0  # the year 1600
LATEST_TIME = 32_503_680_000.0  # the year 3000
NO_FEED = -1
TEXT_STATE = 0.5  # inside the engine, the value of a word that is neither on nor off


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class Outcome(IntEnum):
    """A reading is accepted, or dropped for one of these reasons."""

    ACCEPTED = 0
    MALFORMED = 1  # the row or message could not be taken apart
    BAD_FEED = 2  # no name, or one that is too long
    BAD_TIME = 3
    MISSING = 4  # empty, NaN, "unavailable" or a declared marker
    NOT_A_NUMBER = 5
    OUT_OF_RANGE = 6  # infinite, too large, or neither 0 nor 1 on a declared on/off feed
    DUPLICATE = 7
    LATE = 8
    FUTURE = 9
    FEED_LIMIT = 10
    RETAINED = 11  # an MQTT broker's copy of an old message
    OTHER_SOURCE = 12  # the feed belongs to a Kafka partition, and this came another way
    REARM = 13  # an OFF that is declared to be only a detector's timeout

    @property
    def label(self) -> str:
        """The name that reports and metrics use."""
        return self.name.lower()


class PackedNames(Sequence[str]):
    """Names in an Arrow array, which become Python strings only if one is asked for."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = texts

    @cached_property
    def unpacked(self) -> list[str]:
        return self.texts.to_pylist()

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        return self.unpacked[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.unpacked)


def picked(names: Sequence[str], rows: NDArray[np.integer]) -> list[str]:
    if isinstance(names, PackedNames):
        buffers = [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))]
        return names.texts.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers)).to_pylist()
    chosen: list[int] = rows.ravel().tolist()
    return [names[row] for row in chosen]


def spelled(names: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where each name begins and ends, and all of them in UTF-8."""
    if isinstance(names, PackedNames):
        texts = names.texts.cast(pa.large_string())
        _, ends, letters = texts.buffers()
        bounds = np.frombuffer(ends, np.int64, len(texts) + 1, 8 * texts.offset).copy()
    else:
        encoded = [name.encode(errors="surrogatepass") for name in names]
        bounds, letters = np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)
    return bounds, np.frombuffer(memoryview(letters).toreadonly(), np.uint8)


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows of readings, in the order in which they take effect.

    A row that a connector could not read stays in the batch with its reason in `outcomes`,
    so that the engine alone does the counting.
    """

    names: Sequence[str]  # all different
    feeds: NDArray[np.int32]  # an index into `names`, or NO_FEED
    times: NDArray[np.float64]  # Unix seconds
    values: NDArray[np.float64]
    worded: NDArray[np.bool_]  # the value came as an on/off word, a boolean or "unavailable"
    outcomes: NDArray[np.uint8]
    provenance: NDArray[np.uint16] | None = None  # see `fleet.downtime`
    summed: bool = False  # the values are balances, each just after a transfer

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        feeds: ArrayLike,
        times: ArrayLike,
        values: ArrayLike,
        worded: ArrayLike | None = None,
        outcomes: ArrayLike | None = None,
    ) -> Batch:
        """A batch from any arrays. By default no row is worded, and none is dropped yet."""
        indexes = np.asarray(feeds, np.int32)
        return cls(
            names,
            indexes,
            np.asarray(times, np.float64),
            np.asarray(values, np.float64),
            np.zeros(len(indexes), np.bool_) if worded is None else np.asarray(worded, np.bool_),
            np.zeros(len(indexes), np.uint8)
            if outcomes is None
            else np.asarray(outcomes, np.uint8),
        )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Batch:
        return replace(
            self,
            feeds=self.feeds[rows],
            times=self.times[rows],
            values=self.values[rows],
            worded=self.worded[rows],
            outcomes=self.outcomes[rows],
            provenance=None if self.provenance is None else self.provenance[rows],
        )


def joined(batches: Iterable[Batch]) -> Batch:
    """All the rows in order, under one list of names. A name that no feed may have is left out."""
    indexes: dict[str, int] = {}

    def columns(batch: Batch) -> tuple[np.ndarray, ...]:
        for name in filterfalse(indexes.__contains__, batch.names):
            if 0 < len(name) <= LONGEST_FEED_NAME:
                indexes[name] = len(indexes)
        numbers = map(indexes.get, batch.names, repeat(NO_FEED))
        feeds = np.array([*numbers, NO_FEED], np.int32)[batch.feeds]
        provenance = (
            np.zeros(len(batch), np.uint16) if batch.provenance is None else batch.provenance
        )
        return feeds, batch.times, batch.values, batch.worded, batch.outcomes, provenance

    parts = [columns(Batch.of([], [], [], [])), *map(columns, batches)]
    feeds, times, values, worded, outcomes, provenance = map(
        np.concatenate, zip(*parts, strict=True)
    )
    return Batch(list(indexes), feeds, times, values, worded, outcomes, provenance)
