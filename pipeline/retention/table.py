"""Evictions as rows."""

from __future__ import annotations

import pyarrow as pa

from .evicted import Evicted

EVICTIONS = pa.schema(
    [
        ("time", pa.float64()),
        ("feed", pa.string()),
        ("reason", pa.string()),
        ("policy", pa.string()),
        ("worth", pa.float64()),
        ("readings", pa.int64()),
        ("last_time", pa.float64()),
        ("last_value", pa.float64()),
    ]
)


def evictions_table(evicted: Evicted) -> pa.Table:
    time, reason, policy = (
        pa.repeat(same, len(evicted.names))
        for same in (evicted.time, evicted.reason, evicted.policy)
    )
    worth = pa.array(evicted.worth, from_pandas=True)
    last = (evicted.readings, evicted.last_times, evicted.last_values)
    return pa.table([time, list(evicted.names), reason, policy, worth, *last], schema=EVICTIONS)
