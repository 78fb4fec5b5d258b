"""The belief through a long silence, beside Chronos-2, a seasonal naive and persistence.

Each feed is cut off at a few points of its life, and asked about sixteen later times.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from stalewise.pipeline.engine.core import Engine
from tests.helpers.feeds import Feed, Floats, data_folder, is_on_off, read
from tests.helpers.measures import LEVELS, covered, quantile_loss, show, typical
from tests.helpers.product import batch_of, engine_with

HOUR, DAY, WEEK = 3600.0, 86400.0, 604800.0
SILENCES = (900.0, HOUR, 6 * HOUR, DAY, WEEK, 30 * DAY)  # the longest that fits a life 12 times
STEPS = 16  # times asked about in each silence
CONTEXT = 512  # earlier values, a step apart, that the rivals are given
CHRONOS_PYTHON = Path(".venv-chronos/bin/python")


class Case(NamedTuple):
    feed: int
    past: Feed
    times: Floats
    values: Floats  # NaN where no reading was within a step
    context: Floats  # ends with the last reading


def on_grid(feed: Feed, times: Floats, step: float) -> Floats:
    latest = feed.times.searchsorted(times, "right") - 1
    return np.where(
        (latest >= 0) & (feed.times[latest] > times - step), feed.values[latest], np.nan
    )


def cases_of(number: int, feed: Feed, cuts: int) -> Iterator[Case]:
    life = np.ptp(feed.times)
    length = max((each for each in SILENCES if 12 * each <= life), default=0.0)
    step, random = length / STEPS, np.random.default_rng(number)
    for share in (np.arange(cuts) + random.random(cuts)) / cuts if length else ():
        cut = feed.times[0] + life / 3 + share * (2 * life / 3 - length)
        past = feed.rows(feed.times <= cut)
        times = past.times[-1] + step * np.arange(1 - CONTEXT, STEPS + 1)
        values = on_grid(feed, times[CONTEXT:], step)
        if len(past.times) >= 30 and np.isfinite(values).any():
            yield Case(number, past, times[CONTEXT:], values, on_grid(past, times[:CONTEXT], step))


def stalewise(engine: Engine, cases: Sequence[Case]) -> tuple[Floats, float]:
    """Seconds are those of the questions. Learning costs what replay does."""
    start, answers = time.process_time(), []
    for place, case in enumerate(cases):
        slot = engine.fleet.slots[str(place)]
        answers.append(engine.beliefs(case.times, [slot]).looks[0, :, : 1 + len(LEVELS)])
    return np.array(answers), time.process_time() - start


def seconds_a_day_ahead(engine: Engine) -> float:
    """For one belief, when the whole fleet is asked at once."""
    start, feeds = time.process_time(), len(engine.fleet)
    for _ in range(20):
        engine.beliefs(DAY, ages=np.zeros(feeds))
    return (time.process_time() - start) / (20 * feeds)


def naive(case: Case, season: float) -> Floats:
    """The value whole seasons before, plus the quantiles of that rule's errors on the past.

    A season of 0 is persistence.
    """
    past, last, step = case.past, case.past.times[-1], case.times[1] - case.times[0]
    answers = []
    for asked in case.times:
        lag = np.ceil((asked - last) / season) * season if season else asked - last
        later = past.times - lag >= past.times[0]
        before = past.values[past.times.searchsorted(past.times[later] - lag, "right") - 1]
        errors = past.values[later] - before if later.sum() >= 10 else np.diff(past.values)
        point = past.values[max(past.times.searchsorted(asked - lag + 1e-6 * step) - 1, 0)]
        answers.append(point + np.r_[0.0, np.quantile(errors, LEVELS)])
    return np.array(answers)


def chronos(contexts: Floats, futures: Floats | None = None) -> tuple[Floats, float]:
    """Contexts are indexed by case, series and time. The first series of each is the target.

    `futures` continues the other series through the silence.
    """
    futures = np.empty((len(contexts), 0, STEPS)) if futures is None else futures
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "given.npz"), Path(folder, "answer.npz")
        np.savez(given, contexts=contexts, futures=futures, steps=STEPS, levels=LEVELS)
        worker = Path(__file__).with_name("chronos_worker.py")
        subprocess.run([CHRONOS_PYTHON, "-P", worker, given, answer], check=True)
        with np.load(answer) as made:
            quantiles, seconds = made["quantiles"], made["seconds"]
    return np.concatenate([quantiles[..., 3:4], quantiles], axis=-1), float(seconds)


def scored(
    cases: Sequence[Case], made: Mapping[str, tuple[Floats, float]]
) -> dict[tuple[str, str], float]:
    """`made` has each forecaster's forecasts, and the seconds that they took."""
    values, feeds = np.array([case.values for case in cases]), [case.feed for case in cases]

    def loss_by_feed(forecasts: Floats) -> Floats:
        losses = np.nansum(quantile_loss(forecasts, values), axis=1)
        return np.bincount(feeds, losses).astype(np.float64)

    theirs, figures = loss_by_feed(np.array([naive(case, 0.0) for case in cases])), {}
    for name, (forecasts, seconds) in made.items():
        figures["loss", name] = typical(loss_by_feed(forecasts)[theirs > 0] / theirs[theirs > 0])
        figures["coverage", name] = covered(forecasts, values)[np.isfinite(values)].mean()
        figures["ms for a silence", name] = 1000 * seconds / len(cases)
    return figures


def compare(cases: Sequence[Case], with_chronos: bool) -> dict[tuple[str, str], float]:
    start = time.process_time()
    seasons = [WEEK if case.times[-1] - case.past.times[-1] > 2 * DAY else DAY for case in cases]
    seasonal = np.array(list(map(naive, cases, seasons))), time.process_time() - start
    engine = engine_with()
    engine.ingest(batch_of([case.past for case in cases]))
    made = {"stalewise": stalewise(engine, cases), "seasonal naive": seasonal}
    if with_chronos:
        made["Chronos-2"] = chronos(np.array([[case.context] for case in cases]))
    figures = scored(cases, made)
    figures["ms for a silence", "stalewise, one time"] = 1000 * seconds_a_day_ahead(engine)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=12, help="at most, of each source")
    parser.add_argument("--cuts", type=int, default=8, help="in each feed's life")
    parser.add_argument("--chronos", action="store_true", help=f"needs {CHRONOS_PYTHON}")
    args = parser.parse_args()
    engine_with().beliefs(0.0)  # so that loading the kernels is not timed
    rows = {}
    for path in sorted(data_folder().glob("[fs]*s/*.csv.gz"), key=lambda path: path.name):
        if is_on_off(source := path.name.split(".")[0]):
            continue
        feeds = [feed.rows(slice(30_000)) for feed in read(path).values()]
        feeds = [feed for feed in feeds if np.count_nonzero(np.diff(feed.values)) >= 100]
        feeds = feeds[:: max(len(feeds) // args.feeds, 1)][: args.feeds]
        if cases := [c for n, feed in enumerate(feeds) for c in cases_of(n, feed, args.cuts)]:
            rows[source] = compare(cases, args.chronos)
    table = pd.DataFrame(rows).T
    for figure, overall in (
        ("loss", typical),
        ("coverage", np.mean),
        ("ms for a silence", np.mean),
    ):
        part = pd.DataFrame(table[figure])
        part.loc["all"] = [overall(part[name].to_numpy()) for name in part]
        show(part, figure, 4 if figure.startswith("ms") else 2)


if __name__ == "__main__":
    main()
