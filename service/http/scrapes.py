"""`GET /metrics`."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import Metric, ProcessCollector
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector

from ...dashboards.health import HealthCollector
from ...dashboards.metrics import BeliefCollector
from ..core import Service


class Scrapes:
    def __init__(self, service: Service) -> None:
        self._service = service
        cap = service.settings.max_metric_feeds, service.settings.metric_feeds
        self._collectors = (
            BeliefCollector(service.view, service.now, *cap),
            HealthCollector(service.health),
            ProcessCollector(registry=None),
        )

    async def page(self) -> bytes:
        """The engine is held while figures are taken, but not while they are spelled out."""
        return await asyncio.to_thread(generate_latest, await self._service.call(self._collect))

    def _collect(self) -> _Collected:
        return _Collected([metric for each in self._collectors for metric in each.collect()])


@dataclass
class _Collected(Collector):
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics
