"""Prometheus metrics on what each poller's budget buys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..pipeline.decisions.schedule import Spending

# A metric's name, its field and its words.
_GAUGES = (
    ("poll_budget_per_hour", "budget", "The polls an hour that the source may make."),
    ("poll_expected_error", "expected_error", "The mean loss of a feed expected at that budget."),
    ("poll_shadow_price", "shadow_price", "What one more poll an hour would take off that loss."),
    ("poll_smallest_budget_per_hour", "smallest_budget", "The least that meets target_error."),
)


class PollingCollector(Collector):
    """A figure that is not yet known has no series."""

    def __init__(self, pollers: Mapping[str, Spending]) -> None:
        self._pollers = pollers

    def collect(self) -> Iterator[Metric]:
        for name, field, words in _GAUGES:
            family = GaugeMetricFamily(f"stalewise_{name}", words, labels=["source"])
            for source, spending in self._pollers.items():
                if (value := getattr(spending, field)) is not None:
                    family.add_metric([source], value)
            yield family
        polls = CounterMetricFamily(
            "stalewise_polls_total", "Polls paid for from a budget.", labels=["source", "purpose"]
        )
        gains = GaugeMetricFamily(
            "stalewise_poll_holdout_gain",
            "The loss that advice avoids against the holdout, and its 95% interval.",
            labels=["source", "bound"],
        )
        for source, spending in self._pollers.items():
            for purpose, count in spending.polls.items():
                polls.add_metric([source, purpose], count)
            if result := spending.holdout and spending.holdout.result:
                bounds = {"estimate": result.gain, "low": result.low, "high": result.high}
                for bound, value in bounds.items():
                    gains.add_metric([source, bound], value)
        yield from (polls, gains)
