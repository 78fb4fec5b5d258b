"""The steps of a replay on Spark, in their order, and its results."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import msgspec
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from ...connectors.parsing import Rules
from ...connectors.parsing.frames import named_columns
from ...connectors.parsing.time_styles import TimeStyle
from ...pipeline.engine.core import Engine
from ...pipeline.engine.playback import FORECASTS
from ...pipeline.readings import InputError
from ...pipeline.settings import Settings
from ..frames import told_alerts
from ..inputs import Location, settings_of
from .buckets import MOST_BUCKETS, Buckets
from .gathering import gather, new_state
from .packets import SCHEMA, Kind, Packet, frame_of, is_kind, packed, packets_in, unpacked
from .playing import Player, Summary, score_table
from .splitting import Splitter
from .survey import collected, parsed

_BUCKETS_A_CORE = 2


@dataclass(frozen=True)
class SparkReplay:
    """The frames have the columns of `stalewise.api.Replay`'s, and their rows have no order."""

    forecasts: DataFrame
    scores: DataFrame
    alerts: DataFrame
    counts: dict[str, int]
    notes: list[str]  # on how the columns were read
    _stored: tuple[DataFrame, ...] = field(repr=False)

    def unpersist(self) -> None:
        """Free the executors' disks. Reading a frame after this runs the engine again."""
        for each in self._stored:
            each.unpersist()


def replay(
    frame: DataFrame,
    *,
    time: str | None = None,
    feed: str | None = None,
    value: str | None = None,
    rules: Rules | None = None,
    settings: Settings | Location | None = None,
    state: Location | None = None,
    buckets: int | None = None,
) -> SparkReplay:
    """Play a Spark frame through the engine now, and keep the results on the executors' disks.

    `settings` may be the path of a service's TOML file. `state` is a new folder on the driver,
    from which `stalewise run --state` starts warm. Each of the `buckets` is one task.
    """
    if not hasattr(type(frame), "mapInArrow") or frame.isStreaming:
        raise InputError("This takes a Spark frame that is no stream. Give others to api.replay.")
    session = frame.sparkSession
    buckets = _usual_buckets(session) if buckets is None else buckets
    if not (isinstance(buckets, int) and 1 <= buckets <= MOST_BUCKETS):
        raise InputError(f"buckets is a number from 1 to {MOST_BUCKETS:,}, and {buckets!r} is not.")
    # Challengers change no result, and would set the pace.
    engine = Engine(msgspec.structs.replace(settings_of(settings), challengers={}))
    homes = Buckets(engine.fleet.settings, buckets)
    splitter = Splitter.of(frame, named_columns(time, feed, value), rules or Rules(), homes)
    with ExitStack() as on_failure:
        with ExitStack() as stack:
            if state is not None:
                stack.enter_context(new_state(os.fspath(state), engine))
            blocks, period = parsed(frame, splitter, stack)
            player = Player(homes, period, splitter.newest_first, state is not None)
            results = (
                blocks.repartitionById(buckets, "bucket")
                .sortWithinPartitions("bucket", "position")
                .mapInArrow(player.on_executor, SCHEMA)
                .persist(StorageLevel.DISK_ONLY)
            )
            # Kept apart, so that reading these does not pass over every forecast.
            others = results.where(~is_kind(Kind.FORECASTS)).persist(StorageLevel.DISK_ONLY)
            on_failure.callback(results.unpersist)
            on_failure.callback(others.unpersist)
            summaries = [
                msgspec.msgpack.decode(each.payload, type=Summary)
                for each in collected(others, Kind.SUMMARY)
            ]
            silences = told_alerts(gather(engine, others, summaries))
        on_failure.pop_all()
    told = [Packet(Kind.ALERTS, packed(pa.table(part))) for part in silences.to_batches(1 << 14)]
    alerts, style = others.union(frame_of(session, told)), splitter.style
    return SparkReplay(
        _frame(results, Kind.FORECASTS, FORECASTS.empty_table(), style),
        _frame(others, Kind.SCORES, score_table(Engine()), None),
        _frame(alerts, Kind.ALERTS, told_alerts([]), style.finer),
        {"accepted": engine.counts.accepted, **engine.counts.dropped},
        splitter.notes,
        (others, results),
    )


def _usual_buckets(session: SparkSession) -> int:
    try:
        if session.conf.get("spark.dynamicAllocation.enabled", "false") != "true":
            return _BUCKETS_A_CORE * session.sparkContext.defaultParallelism
    except PySparkException:
        pass  # Spark Connect does not tell how many cores there are
    return 200  # as for Spark's own shuffles


def _frame(packets: DataFrame, kind: Kind, empty: pa.Table, style: TimeStyle | None) -> DataFrame:
    """The rows in the packets of one kind, whose tables are like the empty one."""

    def restyled(table: pa.Table) -> pa.Table:
        return style.restyled(table) if style else table

    schema = from_arrow_schema(restyled(empty).schema, prefer_timestamp_ntz=True)
    wanted = packets.sparkSession.createDataFrame([], schema).limit(0).toArrow().schema

    def unpack(rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for packet in packets_in(rows):
            yield from restyled(unpacked(packet.payload)).cast(wanted).to_batches()

    return packets.where(is_kind(kind)).mapInArrow(unpack, schema)
