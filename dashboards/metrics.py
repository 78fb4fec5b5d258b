"""Prometheus metrics, built from a view of the engine at the moment of each scrape."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    Sample,
)
from prometheus_client.registry import Collector

from ..pipeline.readings import Outcome
from ..pipeline.recurrence.calls import Beliefs
from ..pipeline.steps import Steps, finished
from ..pipeline.views.explanation import CLASSES
from ..pipeline.views.runways import Runways
from ..pipeline.views.view import View
from ..scoring.by_age import AGE_NAMES
from ..scoring.distribution import QUANTILES
from ..scoring.scores import GAP_LABELS
from ..scoring.tally import PIT_BINS, Tally
from .alert_index import AlertIndex, Bits, IsMuted, alerts_in, count_alerts, judge_in_steps
from .cap import Cap
from .causes import CauseMetrics

FORECASTERS = ("model", "persistence")
EXPORTED_LEVELS = (0.05, 0.5, 0.95)

# A loss's field in the tally, its name in a metric, and its words.
_LOSSES = (
    ("absolute", "absolute_error", "Absolute errors of the median"),
    ("squared", "squared_error", "Squared errors of the mean"),
    ("pinball", "pinball_loss", "Pinball losses of the quantiles"),
)
_WORDS_BEFORE_NUMBERS = re.compile(r"[a-z]+(?: [a-z]+)*")
_FORECASTS = "Forecasts that were scored against a reading."
_COVERED = "Forecasts whose 90% interval held the reading."


class BeliefCollector(Collector):
    """Fleet totals over every feed, and series for at most `max_feeds` feeds and roles.

    It reads the engine, so collect only while nothing is being ingested.
    """

    def __init__(
        self, view: View, now: Callable[[], float], max_feeds: int, patterns: Sequence[str]
    ) -> None:
        self._max_feeds = max_feeds
        self._view, self._now, self._cap = view, now, Cap(view, max_feeds, patterns)
        self._last_tally = np.zeros(1, Tally.dtype)
        self._last_tallies: dict[str, np.void] = {}  # of the feeds that have series

    def collect(self, is_muted: IsMuted | None = None) -> list[Metric]:
        return finished(self.collect_in_steps(is_muted))

    def collect_in_steps(self, is_muted: IsMuted | None = None) -> Steps[list[Metric]]:
        scores = list(self._fleet_scores())
        yield
        verdicts = (yield from judge_in_steps(self._view, is_muted)) if is_muted else None
        index = AlertIndex(self._view, now := self._now())
        muted = index.mute(is_muted, verdicts) if is_muted else index.bits[:0]
        return [*self._muted(index, muted), *self._all_but_fleet_scores(index, now), *scores]

    def _all_but_fleet_scores(self, index: AlertIndex, now: float) -> Iterator[Metric]:
        view, roles = self._view, self._view.roles(now)
        chosen = self._cap.choose(index, roles)
        feeds = [name for name in chosen if name in view.slots and name not in roles]
        slots = np.array([view.slots[name] for name in feeds], np.intp)
        beliefs = view.beliefs(now, slots)
        yield from self._accounts(len(feeds))
        yield from self._budget()
        causes = CauseMetrics(view, index, now)
        yield from _alerts(index, chosen, self._unsaid(index, causes, chosen))
        yield from causes.collect(chosen)
        yield from self._beliefs(slots, feeds, beliefs)
        yield from self._explanations(slots, feeds)
        yield from _runways(view.runways(now, slots), feeds)
        yield from self._feed_scores(slots, feeds)
        yield from self._challengers(feeds)
        yield from _roles({name: roles[name] for name in chosen if name in roles}, feeds, beliefs)

    def _unsaid(self, index: AlertIndex, causes: CauseMetrics, chosen: Mapping[str, int]) -> Bits:
        """The alerts that neither a series of their own nor their cause's stands for."""
        rows = {name: index.slotted + place for place, name in enumerate(index.unslotted)}
        bits = index.bits & ~causes.told_as_one
        for name in filter(chosen.get, chosen):
            bits[rows[name] if name in rows else self._view.slots[name]] = 0
        return bits

    def _muted(self, index: AlertIndex, bits: Bits) -> Iterator[Metric]:
        """Muted alerts are in these alone, so that no rule on the other metrics fires for them."""
        words = "1 while an active alert is silenced or acknowledged."
        muted = GaugeMetricFamily("stalewise_alert_muted", words, labels=["feed", "alert"])
        for row in np.flatnonzero(bits)[: self._max_feeds].tolist():
            for alert in alerts_in(int(bits[row])):
                muted.add_metric([index.name(row), alert.label], 1)
        yield muted
        totals, words = count_alerts(bits), "Feeds and roles on which this alert is muted."
        yield _family("alerts_muted", words, [*totals.values()], alert=totals)

    def _accounts(self, exported: int) -> Iterator[Metric]:
        view, outcomes = self._view, [outcome.label for outcome in Outcome]
        words, feeds = "Readings, as accepted or by the reason for a drop.", len(view.feed_slots)
        yield _family("readings_total", words, view.counts.totals, outcome=outcomes)
        yield _family("feeds", "Feeds being tracked.", feeds)
        words = "Feeds that count in the fleet's totals but have no series of their own."
        yield _family("feeds_omitted", words, feeds - exported)

    def _budget(self) -> Iterator[Metric]:
        counts = self._view.evictions
        yield _family("max_feeds", "The budget of feeds and roles.", self._view.budget)
        words, evictions = "Feeds that were evicted.", counts.evictions
        yield _family("evictions_total", words, [*evictions.values()], reason=evictions)
        yield _family("eviction_returns_total", "Evicted feeds that came back.", counts.returns)
        words = "The estimated loss from those returns, in persistence's losses on one reading."
        yield _family("eviction_loss_total", words, counts.loss)

    def _steady_tally(self) -> np.void:
        self._last_tally = _steady(np.array([self._view.fleet_tally()]), self._last_tally)
        return self._last_tally[0]

    def _fleet_scores(self) -> Iterator[Metric]:
        tally = self._steady_tally()
        yield _family("forecasts_total", _FORECASTS, tally["scored"])
        covered = _sides(tally, "covered")
        yield _family("covered_total", _COVERED, covered, forecaster=FORECASTERS)
        for field, name, words in _LOSSES:
            explained = f"{words}, each over its feed's mean loss."
            losses = _sides(tally, f"scaled_{field}")
            yield _family(f"scaled_{name}_total", explained, losses, forecaster=FORECASTERS)
        for name, field, words in (
            ("forecasts", "scored", _FORECASTS),
            ("covered", "covered", _COVERED),
        ):
            explained = f"{words} By the longest gap in each bin."
            yield _family(f"gap_{name}_total", explained, tally[f"{field}_by_gap"], gap=GAP_LABELS)
        yield from _by_age("", tally["by_age"])
        below = tally["pit_below"][:PIT_BINS].tolist()
        buckets = [(str((tenth + 1) / PIT_BINS), count) for tenth, count in enumerate(below)]
        yield HistogramMetricFamily(
            "stalewise_pit",
            "The rank of each reading in its forecast. Even if forecasts are calibrated.",
            buckets=[*buckets, ("+Inf", below[-1])],
        )

    def _beliefs(
        self, slots: NDArray[np.intp], feeds: list[str], beliefs: Beliefs
    ) -> Iterator[Metric]:
        view = self._view
        heard = np.where(view.readings[slots] > 0, 1.0, np.nan)
        for name, words, values in (
            ("readings_total", "Accepted readings.", view.readings[slots]),
            ("last_value", "The last reading.", heard * view.last_values[slots]),
            ("last_timestamp_seconds", "The last reading's time.", heard * view.last_times[slots]),
            ("age_seconds", "The time since the last reading.", beliefs.age),
            ("held_value", "The last reading, while its hold lasts.", beliefs.held),
            ("belief_mean", "The mean of the belief now.", beliefs.mean),
        ):
            yield _family(f"feed_{name}", words, values, feed=feeds)
        quantiles = beliefs.quantiles[..., [QUANTILES.index(level) for level in EXPORTED_LEVELS]]
        levels = list(map(str, EXPORTED_LEVELS))
        words = "Quantiles of the belief now."
        yield _family("feed_belief_quantile", words, quantiles, feed=feeds, level=levels)

    def _explanations(self, slots: NDArray[np.intp], feeds: list[str]) -> Iterator[Metric]:
        explained = self._view.explanations(slots)
        words, labels = "The probability of each class.", {"feed": feeds, "class": CLASSES}
        yield _family("feed_class_probability", words, explained.classes, **labels)
        for name, words, values in (
            ("hypothesis_entropy", "Entropy over hypotheses, in bits.", explained.entropy),
            ("surprise", "How surprising the last reading was, in bits.", explained.surprise),
            (
                "confidence_half_life_seconds",
                "Silence that halves confidence.",
                explained.half_life,
            ),
            ("last_change_timestamp_seconds", "When the level last changed.", explained.changed_at),
        ):
            yield _family(f"feed_{name}", words, values, feed=feeds)
        # The words carry numbers that change with every reading, so only their kind is a label.
        leading = GaugeMetricFamily(
            "stalewise_feed_hypothesis_info",
            "The leading hypothesis.",
            labels=["feed", "hypothesis"],
        )
        for feed, hypothesis in zip(feeds, explained.hypotheses(), strict=True):
            leading.add_metric([feed, _WORDS_BEFORE_NUMBERS.findall(hypothesis)[0]], 1)
        yield leading

    def _challengers(self, feeds: list[str]) -> Iterator[Metric]:
        for field, name, words in _LOSSES[:2]:
            family = CounterMetricFamily(
                f"stalewise_feed_challenger_{name}_total",
                f"{words}, on the readings that a challenger forecast.",
                labels=["feed", "challenger", "forecaster"],
            )
            for challenger, feed in product(self._view.challengers, feeds):
                losses = (
                    getattr(challenger.scores[feed], field) if feed in challenger.scores else ()
                )
                for forecaster, loss in zip(("challenger", *FORECASTERS), losses, strict=False):
                    family.add_metric([feed, challenger.name, forecaster], loss)
            yield family

    def _feed_scores(self, slots: NDArray[np.intp], feeds: list[str]) -> Iterator[Metric]:
        before = np.zeros(len(feeds), Tally.dtype)
        for row, feed in enumerate(feeds):
            before[row] = self._last_tallies.get(feed, before[row])
        tallies = _steady(self._view.tallies(slots), before)
        self._last_tallies = dict(zip(feeds, tallies, strict=True))
        yield _family("feed_forecasts_total", _FORECASTS, tallies["scored"], feed=feeds)
        yield from _by_age("feed_", tallies["by_age"], feed=feeds)
        for field, name, words in (
            *((field, name, f"{words}, in the feed's units.") for field, name, words in _LOSSES),
            ("width", "interval_width", "Widths of the 90% interval, in the feed's units."),
            ("covered", "covered", _COVERED),
        ):
            sums = _sides(tallies, field)
            yield _family(f"feed_{name}_total", words, sums, feed=feeds, forecaster=FORECASTERS)


def _alerts(index: AlertIndex, chosen: Mapping[str, int], unsaid: Bits) -> Iterator[Metric]:
    active = GaugeMetricFamily("stalewise_alert", "1 while active.", labels=["feed", "alert"])
    for name, bits in chosen.items():
        for alert in alerts_in(bits):
            active.add_metric([name, alert.label], 1)
    yield active
    totals, omitted = count_alerts(index.bits), [*count_alerts(unsaid).values()]
    yield _family("alerts", "Feeds and roles with this alert.", [*totals.values()], alert=totals)
    yield _family("alerts_omitted", "Those that the cap left no series.", omitted, alert=totals)


def _runways(found: Runways, feeds: list[str]) -> Iterator[Metric]:
    words = "What a draining feed spends, in its units a second."
    yield _family("feed_burn_rate", words, found.rates[:, 0], feed=feeds)
    words, ends = "The ends of that rate's 90% interval.", ("0.05", "0.95")
    yield _family("feed_burn_rate_quantile", words, found.rates[:, 1:], feed=feeds, level=ends)
    times = found.times[:, [QUANTILES.index(level) for level in EXPORTED_LEVELS]]
    words, levels = "Until its limit or floor, if nobody tops up.", list(map(str, EXPORTED_LEVELS))
    yield _family("feed_time_to_limit_seconds", words, times, feed=feeds, level=levels)


def _roles(roles: Mapping[str, Any], feeds: list[str], beliefs: Beliefs) -> Iterator[Metric]:
    def figures(rows: Iterable[Any], *keys: str) -> NDArray[np.float64]:
        return np.array([[(row or {}).get(key) for key in keys] for row in rows], np.float64)

    z = np.append(figures(roles.values(), "z"), beliefs.role)
    yield _family("role_z", "The belief now, from -1 to +1.", z, role=[*roles, *feeds])
    half_lives = figures(roles.values(), "half_life")
    yield _family("role_half_life_seconds", "How fast it relaxes.", half_lives, role=roles)
    scores = [role["scores"] for role in roles.values()]
    for name, words in (("brier", "The Brier score"), ("auc", "The AUC")):
        sides = figures(scores, name, f"persistence_{name}")
        explained = f"{words} against the reference."
        yield _family(f"role_{name}", explained, sides, role=roles, forecaster=FORECASTERS)


def _steady(tallies: NDArray[np.void], before: NDArray[np.void]) -> NDArray[np.void]:
    """No sum is less than before, unless the count is: Prometheus takes any fall for a reset.

    Evictions change the order of a sum, and a feed that is rewound scores its readings again.
    """
    going_on = (tallies["scored"] >= before["scored"])[:, None]
    sums, earlier = (each[:, None].view(np.float64) for each in (tallies, before))
    return np.where(going_on, np.maximum(sums, earlier), sums).view(Tally.dtype)[:, 0]


def _by_age(
    prefix: str, sums: NDArray[np.void] | np.void, **labels: Iterable[str]
) -> Iterator[Metric]:
    labels["age"], words = AGE_NAMES, "Outlooks that were scored against a later value."
    yield _family(f"{prefix}outlooks_total", words, sums["scored"], **labels)
    words = "Outlooks whose 90% interval held that value."
    yield _family(f"{prefix}outlook_covered_total", words, sums["covered"], **labels)
    words = "Their losses, each over its feed's mean loss at that age."
    losses = np.stack([sums[forecaster] for forecaster in FORECASTERS], axis=-1)
    yield _family(f"{prefix}outlook_loss_total", words, losses, **labels, forecaster=FORECASTERS)


def _sides(tallies: NDArray[np.void] | np.void, field: str) -> NDArray[np.float64]:
    return np.stack([tallies[forecaster][field] for forecaster in FORECASTERS], axis=-1)


def _family(name: str, words: str, values: ArrayLike, **labels: Iterable[str]) -> Metric:
    """A counter or a gauge, by its name. Values have an axis for each label; NaN is left out."""
    return _Family(f"stalewise_{name}", words, np.ravel(values).tolist(), labels)


class _Family(Metric):
    """Its samples take most of a scrape's time, so they are made once the engine is free again."""

    def __init__(
        self, name: str, words: str, values: list[float], labels: Mapping[str, Iterable[str]]
    ) -> None:
        stem = name.removesuffix("_total")
        super().__init__(stem, words, "gauge" if stem == name else "counter")
        del self.samples
        self._series, self._values = name, values
        self._labels = {label: list(choices) for label, choices in labels.items()}

    @cached_property
    def samples(self) -> list[Sample]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return [
            Sample(self._series, dict(zip(self._labels, chosen, strict=True)), value)
            for chosen, value in zip(product(*self._labels.values()), self._values, strict=True)
            if not math.isnan(value)
        ]
