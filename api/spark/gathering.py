"""What concerns all buckets, on the driver: the causes of silences, and the state."""

from __future__ import annotations

import io
import math
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame

from ...connectors.files.remote import is_url
from ...pipeline.alerts.findings import Finding
from ...pipeline.alerts.table import ALERTS
from ...pipeline.engine.core import Engine
from ...pipeline.fleet.counts import OutcomeCounts
from ...pipeline.readings import InputError
from ...service.warming import warming
from ...storage.checkpoints.segments import read_rows
from ...storage.migrations.redeclaring import load_rows
from .packets import Kind, is_kind
from .playing import Summary


@contextmanager
def new_state(folder: str, engine: Engine) -> Generator[None]:
    """What the engine holds at the end becomes the folder's state, if all has gone well."""
    if is_url(folder):
        raise InputError("state is a folder on the driver, and no URL. Copy it afterwards.")
    with warming(Path(folder), engine, relearn=False):
        if len(engine.fleet):
            raise InputError(f"{folder} already holds feeds. Name a new folder for the state.")
        yield
        engine.retention.enforce()


def gather(engine: Engine, results: DataFrame, summaries: Sequence[Summary]) -> list[Finding]:
    """Give the engine the buckets' counts and rows. Returns their silences, with causes."""
    for summary in summaries:
        counts = OutcomeCounts()
        counts.totals += summary.totals
        counts.drops = {feed: Counter(drops) for feed, drops in summary.drops.items()}
        engine.counts.add(counts)
    for row in results.where(is_kind(Kind.STATE)).toLocalIterator(prefetchPartitions=True):
        load_rows(engine, read_rows(io.BytesIO(row.payload)), "Spark", relearn=False)
    alerts, ends = {alert.label: alert for alert in ALERTS}, {}
    for each in (each for summary in summaries for each in summary.silences):
        alert = alerts[each.alert]
        finding = Finding(each.time, each.feed, alert, alert.evidence(*each.evidence))
        ends[finding] = math.inf if each.ended is None else each.ended
    return engine.causes.explain(sorted(ends), ends, sum(each.rows for each in summaries))
