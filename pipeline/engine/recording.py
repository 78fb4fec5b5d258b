"""An engine that also keeps what plots need. The plain one is faster."""

from __future__ import annotations

import math

from ..readings import Batch
from ..recurrence.arguments import NONE
from ..settings import Settings
from .core import Engine, Floats, Ingested
from .recent import RecentReadings


class RecordingEngine(Engine):
    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
        self.history = RecentReadings(self.fleet)
        self.retention.listeners.append(lambda evicted: self.history.forget(evicted.names))

    def ingest(
        self,
        batch: Batch,
        *,
        forecasts: bool = False,
        ticks: Floats = NONE,
        heard_until: float = -math.inf,
    ) -> Ingested:
        ingested = super().ingest(batch, forecasts=True, ticks=ticks, heard_until=heard_until)
        self.history.record(batch, ingested)
        return ingested
