"""Prometheus metrics on the pipeline itself: its sources, its clock and its state."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector


@dataclass(slots=True)
class SourceHealth:
    up: bool = False
    lag: int = 0
    messages: int = 0
    dead_letters: int = 0
    failures: int = 0
    gaps: int = 0
    failing_targets: int = 0


@dataclass(frozen=True, slots=True)
class ServiceHealth:
    """NaN stands for a figure that does not apply."""

    sources: Mapping[str, SourceHealth]
    receivers: Mapping[str, SourceHealth]  # of notifications
    settings_refused: bool
    clock_lag: float
    waiting_readings: int
    partitions: int
    split_feeds: int
    wallets: int
    unpublished_rows: float
    state_writable: float
    checkpoint_time: float
    journal_bytes: float


# A metric's name, its field and its words.
_OF_SOURCES = (
    ("source_up", "up", "Whether the source is connected and being read."),
    ("source_lag_records", "lag", "Records in this worker's Kafka partitions still to be read."),
    ("source_messages_total", "messages", "Messages taken by this process."),
    ("source_dead_letters_total", "dead_letters", "Messages that could not be decoded."),
    ("source_failures_total", "failures", "Times that the source went down."),
    ("source_failing_targets", "failing_targets", "Targets whose latest poll failed."),
    ("source_gaps_total", "gaps", "Times that messages may have been lost before they arrived."),
)
_OF_RECEIVERS = (
    ("receiver_up", "up", "Whether the latest attempt to notify the receiver succeeded."),
    ("notifications_waiting", "lag", "Messages that wait to be delivered."),
    ("notifications_total", "messages", "Messages delivered by this process."),
)
_OF_SERVICE = (
    ("settings_refused", "settings_refused", "Whether the latest reload left the old settings."),
    ("clock_lag_seconds", "clock_lag", "How far the time heard up to is behind the wall clock."),
    ("waiting_readings", "waiting_readings", "Readings that wait to be put in order."),
    ("partitions", "partitions", "Kafka partitions held by this worker."),
    ("split_feeds", "split_feeds", "Feeds that arrive on several partitions."),
    ("wallets", "wallets", "Balances that are kept, whether or not their feeds are."),
    ("unpublished_rows", "unpublished_rows", "Rows that wait to be published."),
    ("state_writable", "state_writable", "Whether the latest writes of state succeeded."),
    ("checkpoint_timestamp_seconds", "checkpoint_time", "When checkpoints were last up to date."),
    ("journal_bytes", "journal_bytes", "The size of the journal since the last checkpoint."),
)


class HealthCollector(Collector):
    def __init__(self, health: Callable[[], ServiceHealth]) -> None:
        self._health, self._started = health, time.time()

    def collect(self) -> Iterator[Metric]:
        health = self._health()
        yield from _labelled(_OF_SOURCES, "source", health.sources)
        if health.receivers:
            yield from _labelled(_OF_RECEIVERS, "receiver", health.receivers)
        words = "When this process began to count."
        yield GaugeMetricFamily("stalewise_start_timestamp_seconds", words, self._started)
        for name, field, words in _OF_SERVICE:
            if not math.isnan(value := getattr(health, field)):
                yield GaugeMetricFamily(f"stalewise_{name}", words, value)


def _labelled(
    metrics: Iterable[tuple[str, str, str]], label: str, healths: Mapping[str, SourceHealth]
) -> Iterator[Metric]:
    for name, field, words in metrics:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"stalewise_{name}", words, labels=[label])
        for owner, figures in healths.items():
            family.add_metric([owner], getattr(figures, field))
        yield family
