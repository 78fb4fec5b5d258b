"""Parse a whole frame once, and find when its history begins and ends."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from ...pipeline.order.strays import Period, may_have_strays, period_of, thinned
from ...pipeline.readings import InputError
from .packets import SCHEMA, Kind, Packet, frame_of, in_lots, is_kind, packets_in, unpacked
from .splitting import Splitter, Survey

_TIMES_AT_ONCE = 1 << 21
_MOST_TIMELINES = 128  # of about 2 MB each, which the driver collects


def parsed(frame: DataFrame, splitter: Splitter, stack: ExitStack) -> tuple[DataFrame, Period]:
    """The blocks, with at least one for each bucket. They are kept until the stack closes."""
    stored = splitter.columns_of(frame).mapInArrow(splitter.on_executor, SCHEMA)
    stack.callback(stored.persist(StorageLevel.DISK_ONLY).unpersist)
    found = collected(stored, Kind.SURVEY, Kind.REPEATED_HOUR)
    if aside := [unpacked(each.payload) for each in found if each.kind == Kind.REPEATED_HOUR]:
        found += splitter.packets([pa.concat_tables(aside)], 0, defers=False)
    surveys = [
        msgspec.msgpack.decode(each.payload, type=Survey)
        for each in found
        if each.kind == Kind.SURVEY
    ]
    units = {feed: unit for survey in reversed(surveys) for feed, unit in survey.units.items()}
    if not splitter.units and any(survey.units.items() - units.items() for survey in surveys):
        return parsed(frame, replace(splitter, units=units), stack)  # a feed keeps its first unit

    # A bucket with no readings is played too, as its declared feeds are starved.
    empty = [Packet(Kind.READINGS, b"", bucket) for bucket in range(splitter.buckets.count)]
    own = [each for each in found if each.kind == Kind.READINGS]
    blocks = stored.where(is_kind(Kind.READINGS)).union(frame_of(frame.sparkSession, empty + own))
    first = min((each.first for each in surveys if each.first is not None), default=math.inf)
    last = max((each.last for each in surveys if each.last is not None), default=-math.inf)
    if not may_have_strays(first, last):
        return blocks, Period(first, last)
    thin = blocks.coalesce(_MOST_TIMELINES).mapInArrow(_thinned, SCHEMA)
    times = [np.frombuffer(each.payload) for each in collected(thin, Kind.SURVEY)]
    return blocks, period_of(np.sort(np.concatenate(times)))


def collected(packets: DataFrame, *kinds: Kind) -> list[Packet]:
    """Those of these kinds, in order. The first problem that an executor met is raised."""
    rows = packets.where(is_kind(Kind.PROBLEM, *kinds)).toArrow().sort_by("position")
    found = list(packets_in(rows.to_batches()))
    for each in found:
        if each.kind == Kind.PROBLEM:
            raise InputError(each.payload.to_pybytes().decode())
    return found


def _thinned(rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    times = np.empty(0)
    blocks = (unpacked(each.payload).select(["times"]) for each in packets_in(rows) if each.payload)
    for lot in in_lots(blocks, _TIMES_AT_ONCE):
        times = thinned(np.r_[times, lot["times"].to_numpy()])
    yield Packet(Kind.SURVEY, times.tobytes()).row()
