"""Metrics for the outages of devices and gateways, so that each is one alert in Prometheus."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator

import numpy as np
from prometheus_client.core import GaugeMetricFamily, Metric

from ..pipeline.alerts.kinds import offline
from ..pipeline.alerts.table import SILENCES
from ..pipeline.views.view import View
from .alert_index import AlertIndex, alerts_in

MOST_CAUSES = 200  # the largest; the feeds of any others alert one by one
RETURNING = 900.0  # seconds in which the feeds of a device that is online again should report


class CauseMetrics:
    def __init__(self, view: View, index: AlertIndex, now: float) -> None:
        self._view, shared = view, []
        for key, (cause, slots) in view.shared_causes().items():
            if len(unmuted := slots[index.bits[slots] & SILENCES > 0]):
                shared.append((key, (cause, unmuted)))
        self._causes = dict(heapq.nlargest(MOST_CAUSES, shared, key=lambda it: it[1][0].feeds))
        self._keys = np.full(len(index.bits), "", object)  # of the alerts that a cause stands for
        self._announced: set[str] = set()  # by an `offline` alert, which then stands for the rest
        for key, (cause, slots) in self._causes.items():
            self._keys[slots] = key
            if (speaker := view.slots.get(cause.announced_by)) is not None and (
                index.bits[speaker] & offline.ALERT.mask
                or view.last_times[speaker] > now - RETURNING
            ):
                self._announced.add(key)
                self._keys[speaker] = ""
        self.told_as_one = np.where(self._keys != "", index.bits & SILENCES, np.uint32(0))

    def collect(self, exported: Collection[str]) -> Iterator[Metric]:
        words = "Feeds that are still silent, of a device or gateway that fell silent as one."
        feeds = GaugeMetricFamily("stalewise_outage_feeds", words, labels=["cause"])
        words = "That outage in words."
        info = GaugeMetricFamily("stalewise_outage_info", words, labels=["cause", "summary"])
        for key, (cause, slots) in self._causes.items():
            if key not in self._announced:
                feeds.add_metric([key], len(slots))
                info.add_metric([key, cause.message], 1)
        words, labels = "1 while an alert is told as part of another.", ["feed", "alert", "cause"]
        members = GaugeMetricFamily("stalewise_alert_cause_info", words, labels=labels)
        for name in filter(self._view.slots.__contains__, exported):
            slot = self._view.slots[name]
            for alert in alerts_in(int(self.told_as_one[slot])):
                members.add_metric([name, alert.label, self._keys[slot]], 1)
        yield from (feeds, info, members)
