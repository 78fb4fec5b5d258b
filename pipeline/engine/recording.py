"""An engine that also keeps what plots need. The plain one is faster."""

from __future__ import annotations

from typing import Any

from ..readings import Batch
from ..settings import Settings
from .core import Engine, Ingested
from .recent import RecentReadings


class RecordingEngine(Engine):
    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
        self.history = RecentReadings(self.fleet)
        self.retention.listeners.append(lambda evicted: self.history.forget(evicted.names))

    def ingest(self, batch: Batch, **options: Any) -> Ingested:
        options["forecasts"] = True
        ingested = super().ingest(batch, **options)
        self.history.record(batch, ingested)
        return ingested
