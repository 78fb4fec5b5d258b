"""What a group costs in time and memory, and how much sooner it shows a drift."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.playback import play
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import GroupSettings, Settings
from tests.helpers.feeds import Feed, data_folder, read
from tests.helpers.measures import show
from tests.helpers.product import batch_of

DAY = 86400.0
WAYS = {"alone": Settings(), "in a group": Settings(groups={"all": GroupSettings(feeds="*")})}
SIZES, READINGS, BATCH = (10, 100, 500), 500_000, 50_000
SITES = ("sensor-house", "sensor-airquality")
TURNS = 6  # one feed in so many drifts in a replay


def thermometers(feeds: int) -> Batch:
    """They share five slow influences, and each reports at random, every ten minutes on average."""
    random, span = np.random.default_rng(0), 600.0 * READINGS / feeds
    times, which = np.sort(random.uniform(0, span, READINGS)), random.integers(feeds, size=READINGS)
    weather = random.normal(0, 0.1 / np.sqrt(feeds), (READINGS, 5)).cumsum(axis=0)
    values = (weather * random.random((feeds, 5))[which]).sum(axis=1)
    values = np.round(20 + values + random.normal(0, 0.05, READINGS), 2)
    return Batch.of(list(map(str, range(feeds))), which, 1.7e9 + times, values)


def costs(feeds: int) -> dict[str, float]:
    history, rates, beliefs, held = thermometers(feeds), {}, {}, {}
    for way, settings in [*WAYS.items()] * 3:
        engine, start = Engine(settings, threads=1), time.process_time()
        play(engine, (history[first : first + BATCH] for first in range(0, READINGS, BATCH)))
        rates[way] = max(READINGS / (time.process_time() - start), rates.get(way, 0.0))
        engine.ingest(Batch.of(history.names, range(1, feeds), *_later(engine, feeds - 1)))
        start = time.process_time()
        engine.beliefs(np.full(200, engine.latest_time), [engine.fleet.slots["0"]])
        beliefs[way] = 1e6 * (time.process_time() - start) / 200
    for way, settings in WAYS.items():
        tracemalloc.start()
        engine = Engine(settings, threads=1)
        engine.ingest(history[:BATCH])
        held[way] = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    return {
        **{f"million a second, {way}": rate / 1e6 for way, rate in rates.items()},
        "ratio": rates["in a group"] / rates["alone"],
        **{f"us a silent belief, {way}": taken for way, taken in beliefs.items()},
        "more MB": (held["in a group"] - held["alone"]) / 1e6,
    }


def _later(engine: Engine, feeds: int) -> tuple[np.ndarray, np.ndarray]:
    """The others repeat their values an hour on."""
    slots = engine.fleet.find([str(feed) for feed in range(1, feeds + 1)])
    return np.full(feeds, engine.latest_time + 3600), engine.fleet.states["last_value"][slots]


def alert_times(feeds: Sequence[Feed], settings: Settings) -> list[set[float]]:
    given = batch_of(feeds)
    alerts = play(Engine(settings), [given[np.argsort(given.times, kind="stable")]]).alerts
    return [{it.time for it in alerts if it.feed == str(feed)} for feed in range(len(feeds))]


def drifts(feeds: Sequence[Feed], settings: Settings) -> dict[str, float]:
    """Each feed creeps up by three times its 10% to 90% range, over a fifth of its life."""
    random, untouched, waits = np.random.default_rng(0), alert_times(feeds, settings), []
    for turn in range(TURNS):
        given, spans = list(feeds), {}
        for number in range(turn, len(feeds), TURNS):
            times, values = feeds[number].times, feeds[number].values
            onset, length = times[0] + np.ptp(times) * random.uniform(0.5, 0.75), np.ptp(times) / 5
            passed, spread = (times - onset) / length, np.ptp(np.quantile(values, [0.1, 0.9]))
            given[number] = Feed(times, values + 3 * spread * passed.clip(0, 1))
            spans[number] = onset, length
        raised = alert_times(given, settings)
        for number, (onset, length) in spans.items():
            new = [it - onset for it in raised[number] - untouched[number]]
            waits.append(min((it for it in new if 0 < it <= length), default=np.nan) / DAY)
    months = sum(np.ptp(feed.times) for feed in feeds) / (30 * DAY)
    return {
        "feeds": len(waits),
        "found": np.isfinite(waits).mean(),
        "median days": float(np.nanmedian(waits)),
        "alerts a month, untouched": sum(map(len, untouched)) / months,
    }


def main() -> None:
    show(pd.DataFrame({feeds: costs(feeds) for feeds in SIZES}), "feeds", 2)
    rows = {}
    for site in SITES:
        feeds = list(read(data_folder() / "sites" / f"{site}.csv.gz").values())
        rows |= {f"{site}, {way}": drifts(feeds, settings) for way, settings in WAYS.items()}
    show(pd.DataFrame(rows).T, "drift", 2)


if __name__ == "__main__":
    main()
