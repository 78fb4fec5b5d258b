"""Alerts on real feeds with a fault put in, on the same feeds untouched, and on healthy ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from stalewise.pipeline.alerts.findings import Finding
from stalewise.pipeline.engine.playback import play
from tests.helpers.feeds import Feed, Floats, is_on_off, source_names, whole_source
from tests.helpers.measures import show
from tests.helpers.product import batch_of, engine_with

ONSET, SETTLED = 0.7, 0.3  # shares of a feed's readings
LASTS = 0.3  # of its life


def findings(feed: Feed, until: float) -> list[Finding]:
    engine = engine_with()
    return play(engine, [batch_of([feed])]).alerts + engine.watch(until)


def repeating(before: Feed, value: float, pace: float, end: float) -> Feed:
    times = np.arange(before.times[-1] + pace, end, pace)
    return Feed(np.r_[before.times, times], np.r_[before.values, np.full(len(times), value)])


def with_fault(alert: str, feed: Feed) -> tuple[Feed, float, float]:
    """The faulty feed, and when its fault starts and ends."""
    before, life = feed.rows(slice(int(ONSET * len(feed.times)))), float(np.ptp(feed.times))
    onset, pace = float(before.times[-1]), life / len(feed.times)
    end = onset + LASTS * life
    if alert == "stale":
        return before, onset, end
    if alert == "frozen":
        return repeating(before, before.values[-1], pace, end), onset, end
    reports_changes = np.abs(np.diff(feed.values)).mean() > 0.5
    stuck = repeating(before, 1.0, *((1.0, onset + 2) if reports_changes else (pace, end)))
    return stuck, onset, end


def polled(log: Feed) -> Feed:
    times = np.arange(log.times[0], log.times[-1], 600.0)
    return Feed(times, log.values[log.times.searchsorted(times, "right") - 1])


def subjects() -> Iterator[tuple[str, Feed]]:
    for source in source_names():
        feeds = list(whole_source(source).values())
        if is_on_off(source):
            feeds += [f for f in map(polled, feeds) if np.count_nonzero(np.diff(f.values)) >= 10]
        for feed in (f.rows(slice(5000)) for f in feeds if len(f.times) >= 300):
            yield "saturated" if is_on_off(source) else "stale", feed
            if source.startswith("sensor") and np.mean(np.diff(feed.values) == 0) < 0.5:
                yield "frozen", feed


def on_real_feeds() -> pd.DataFrame:
    rows = []
    for alert, feed in subjects():
        faulty, onset, end = with_fault(alert, feed)
        times = [each.time for each in findings(faulty, end) if each.alert.label == alert]
        first = min((time for time in times if onset <= time <= end), default=np.nan)
        settled = feed.times[int(SETTLED * len(feed.times))]
        untouched = findings(feed, feed.times[-1])
        false = sum(each.alert.label == alert and each.time >= settled for each in untouched)
        rows.append((alert, not np.isnan(first), (first - onset) / (end - onset), false))
    table = pd.DataFrame(rows, columns=["alert", "found", "delay", "false"]).groupby("alert")
    return table.agg(
        feeds=("found", "size"),
        found=("found", "mean"),
        delay=("delay", "median"),
        false=("false", "mean"),
    )


def on_healthy_feeds(feeds: int = 500, readings: int = 10_000) -> pd.DataFrame:
    random = np.random.default_rng(1)
    paces: dict[str, Callable[[], Floats]] = {
        "regular": lambda: np.full(readings, 60.0),
        "Poisson": lambda: random.exponential(60, readings),
        "log-normal, 1": lambda: random.lognormal(4, 1, readings),
        "log-normal, 1.5": lambda: random.lognormal(4, 1.5, readings),
    }
    kinds: list[Callable[[Floats], Floats]] = [
        lambda gaps: random.normal(0, np.sqrt(gaps)).cumsum(),
        lambda _: random.normal(20, 0.2, readings).round(1),
        lambda _: (random.standard_t(2, readings) * 10).cumsum().round(2),
        lambda _: np.arange(readings, dtype=np.float64) % 2,
        lambda _: (random.random(readings) < 0.1).cumsum(dtype=np.float64) % 2,
    ]
    shares = {}
    for name, pace in paces.items():
        gaps = (pace() for _ in range(feeds))
        made = (Feed(each.cumsum(), kinds[n % len(kinds)](each)) for n, each in enumerate(gaps))
        raised = [{each.alert.label for each in findings(feed, feed.times[-1])} for feed in made]
        shares[name] = np.mean([("stale" in alerts, bool(alerts)) for alerts in raised], axis=0)
    return pd.DataFrame(shares, index=["ever stale", "ever any alert"]).T


if __name__ == "__main__":
    show(on_real_feeds(), "alert")
    show(on_healthy_feeds(), "gaps")
