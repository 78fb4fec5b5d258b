"""One bucket through one engine, on an executor. Its memory grows with the feeds alone."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from ...connectors.files.sorting import BATCH_ROWS, ExternalSort
from ...pipeline.alerts.table import SILENCES
from ...pipeline.engine.core import Engine
from ...pipeline.engine.playback import Played, play
from ...pipeline.order.strays import Period
from ...pipeline.readings import InputError
from ...pipeline.views.view import View
from ...storage.checkpoints.segments import rows_parts
from ...storage.checkpoints.snapshot import RowSnapshot
from .. import frames
from .buckets import Buckets, batch_of
from .packets import Kind, Packet, in_lots, packed, packets_in, unpacked

_ROWS_IN_PACKET = 1 << 16


class SilenceAlert(msgspec.Struct, array_like=True):
    """An alert whose cause may lie in other buckets too."""

    time: float
    feed: str
    alert: str
    evidence: list[float]
    ended: float | None


class Summary(msgspec.Struct):
    rows: int  # in the fleet
    totals: list[int]  # by Outcome
    drops: dict[str, dict[str, int]]
    silences: list[SilenceAlert]


@dataclass(frozen=True)
class Player:
    buckets: Buckets
    period: Period
    newest_first: bool
    with_state: bool

    def on_executor(self, rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The blocks come by bucket, and then in the frame's order."""
        for bucket, blocks in groupby(packets_in(rows), lambda block: block.bucket):
            # The engine pushes its results and Spark pulls them, so they wait in a file.
            with tempfile.TemporaryFile() as file:
                first = Packet(Kind.PROBLEM, b"").row()
                with pa.ipc.new_stream(file, first.schema) as writer:
                    try:
                        self._play(bucket, blocks, lambda packet: writer.write(packet.row()))
                    except InputError as error:
                        writer.write(Packet(Kind.PROBLEM, str(error).encode()).row())
                file.seek(0)
                yield from pa.ipc.open_stream(file)

    def _play(self, bucket: int, blocks: Iterable[Packet], send: Callable[[Packet], None]) -> None:
        def send_table(kind: Kind, table: pa.Table) -> None:
            for first in range(0, table.num_rows, _ROWS_IN_PACKET):
                part = table.slice(first, _ROWS_IN_PACKET)
                feed = part.schema.get_field_index("feed")
                send(Packet(kind, packed(part.set_column(feed, "feed", part[feed].cast("string")))))

        engine = Engine(self.buckets.settings, threads=1)  # Spark gives a task one core
        engine.retention.listeners.append(self._refuse_eviction)
        with closing(ExternalSort()) as sorter:
            tables = (unpacked(block.payload) for block in blocks if block.payload)
            for lot in in_lots(tables, BATCH_ROWS):
                sorter.add(batch_of(lot))
            sorter.end_file(self.newest_first)
            played = play(
                engine,
                sorter,
                forecasts=lambda table: send_table(Kind.FORECASTS, table),
                part_of=self.period,
            )
        # Every engine misses the declared feeds of the other buckets.
        own = [each for each in played.alerts if self.buckets.of(each.feed) == bucket]
        others = [each for each in own if not each.alert.mask & SILENCES]
        send_table(Kind.ALERTS, frames.told_alerts(others))
        send_table(Kind.SCORES, score_table(engine))
        send(Packet(Kind.SUMMARY, msgspec.msgpack.encode(self._summary(engine, played))))
        for stored in self._stored(engine):
            send(Packet(Kind.STATE, stored))

    def _summary(self, engine: Engine, played: Played) -> Summary:
        silences = [
            SilenceAlert(
                it.time,
                it.feed,
                it.alert.label,
                list(it.evidence._asdict().values()),
                played.ends.get(it),
            )
            for it in played.alerts
            if it.alert.mask & SILENCES
        ]
        drops = engine.counts.drops if self.with_state else {}
        by_feed = {feed: dict(reasons) for feed, reasons in drops.items()}
        return Summary(len(engine.fleet), engine.counts.totals.tolist(), by_feed, silences)

    def _stored(self, engine: Engine) -> Iterator[bytes]:
        """Rows as a checkpoint has them: all for the state, or else those that causes look at."""
        slots = engine.slots(None) if self.with_state else engine.causes.suspects(self.period.end)
        snapshot = RowSnapshot(engine, {}, Path(tempfile.gettempdir()))
        frozen = snapshot.freeze(slots, np.zeros(len(slots), np.int64), slots >= 0)
        while rows := snapshot.take(frozen, 1):
            yield b"".join(rows_parts(rows))

    def _refuse_eviction(self, _: object) -> None:
        raise InputError(
            f"One of {self.buckets.count:,} buckets has more than max_feeds "
            f"({self.buckets.settings.max_feeds:,}) feeds. Pass more buckets, or raise max_feeds."
        )


def score_table(engine: Engine) -> pa.Table:
    view = View(engine)
    frame = frames.score_frame(view.scores(view.feed_slots), frames.feed_index(view))
    return pa.Table.from_pandas(frame.reset_index(), preserve_index=False)
