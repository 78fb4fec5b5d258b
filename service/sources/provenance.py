"""What the engine is told of each live reading: its source, and how far its time can be trusted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...connectors.parsing.messages import Decoded
from ...pipeline.engine.outages import source_number
from ...pipeline.fleet.downtime import FLAG_BITS, LOSSLESS, ON_ARRIVAL, UNDATED
from ...pipeline.readings import Batch


def with_provenance(
    decoded: Decoded, source: str, lossless: bool, queued: bool, now: float
) -> Batch:
    """For a source that is not Kafka, so that a reading with no time has the service's."""
    batch, number, unstamped = decoded.batch, source_number(source), ~decoded.stamped
    times, ahead = batch.times, unstamped & (batch.times > now)
    if ahead.any():  # the clock was set back while they were on their way
        times, queued = times - ahead * (times[ahead].max() - now), True
    provenance = np.where(
        unstamped,
        number << FLAG_BITS | ON_ARRIVAL | UNDATED * queued,
        (LOSSLESS if lossless else number) << FLAG_BITS,
    )
    return replace(batch, times=times, provenance=provenance.astype(np.uint16))


def from_a_partition(batch: Batch) -> Batch:
    """Kafka keeps each record through an outage, with the time at which it was sent."""
    return replace(batch, provenance=np.full(len(batch), LOSSLESS << FLAG_BITS, np.uint16))
