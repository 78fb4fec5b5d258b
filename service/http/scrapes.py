"""`GET /metrics`."""

from __future__ import annotations

import asyncio
from types import SimpleNamespace
from typing import Any

from prometheus_client import Metric, ProcessCollector
from prometheus_client.exposition import generate_latest

from ...dashboards.alert_index import IsMuted
from ...dashboards.health import HealthCollector
from ...dashboards.metrics import BeliefCollector
from ...dashboards.polling import PollingCollector
from ...pipeline.steps import Steps
from ..core import Service


class Scrapes:
    def __init__(self, service: Service) -> None:
        self._service = service
        cap = service.settings.max_metric_feeds, service.settings.metric_feeds
        self._beliefs = BeliefCollector(service.view, service.now, *cap)
        self._collectors = HealthCollector(service.health), ProcessCollector(registry=None)

    async def page(self) -> bytes:
        """The engine is held while figures are taken, but not while they are spelled out."""
        is_muted = await asyncio.to_thread(self._muting)
        metrics = await self._service.call_in_steps(self._collect(is_muted))
        collected: Any = SimpleNamespace(collect=lambda: metrics)
        return await asyncio.to_thread(generate_latest, collected)

    def _muting(self) -> IsMuted | None:
        service = self._service
        return service.alert_log.muting(service.silences.at(service.clock.wall()))

    def _collect(self, is_muted: IsMuted | None) -> Steps[list[Metric]]:
        beliefs = yield from self._beliefs.collect_in_steps(is_muted)
        spending = self._service.advising.spending()
        polling = [PollingCollector(spending)] if spending else []
        return beliefs + [it for each in (*self._collectors, *polling) for it in each.collect()]
