"""A silent feed's belief in a group, beside Chronos-2 with the neighbours as covariates.

One feed at a time is silent, while the others of its source go on. Chronos-2 gets the neighbours
whose changes best match the feed's, over the whole silence at once, which is in its favour.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.settings import GroupSettings, Settings
from tests.helpers.feeds import Feed, Floats, data_folder, read
from tests.helpers.measures import LEVELS, show, typical
from tests.helpers.product import batch_of

from .silence import CHRONOS_PYTHON, CONTEXT, STEPS, Case, cases_of, chronos, on_grid, scored

SOURCES = (
    "sensor-house",
    "sensor-airquality",
    "sensor-occupancy",
    "wallet-meters",
    "wallet-parking",
)
COVARIATES = 5
GROUPED = Settings(groups={"site": GroupSettings(feeds="*")})


def stalewise(feeds: Sequence[Feed], case: Case) -> tuple[Floats, Floats, float]:
    """The beliefs alone and in the group, and the seconds that the second took."""
    given = batch_of([case.past if n == case.feed else feed for n, feed in enumerate(feeds)])
    given = given[np.argsort(given.times, kind="stable")]
    engine, done, looks, seconds = Engine(GROUPED), 0, [], 0.0
    for at in case.times:
        due = int(given.times.searchsorted(at, "right"))
        engine.ingest(given[done:due])
        done, slots, start = due, [engine.fleet.slots[str(case.feed)]], time.process_time()
        together = engine.beliefs(at, slots)
        seconds += time.process_time() - start
        looks.append([engine.beliefs(at, slots, neighbours="ignored").looks, together.looks])
    alone, together = np.array(looks)[:, :, 0, 0, : 1 + len(LEVELS)].swapaxes(0, 1)
    return alone, together, seconds


def covariates(feeds: Sequence[Feed], case: Case) -> Floats:
    """The best neighbours on the case's grid, through its context and its silence."""
    step = case.times[1] - case.times[0]
    times = case.past.times[-1] + step * np.arange(1 - CONTEXT, STEPS + 1)
    others = np.array([on_grid(f, times, step) for n, f in enumerate(feeds) if n != case.feed])
    changes = pd.DataFrame(np.diff(others[:, :CONTEXT]).T)
    likeness = changes.corrwith(pd.Series(np.diff(case.context))).abs().fillna(0.0).to_numpy()
    return others[np.argsort(-likeness)[:COVARIATES]]


def compare(
    feeds: Sequence[Feed], cases: Sequence[Case], with_chronos: bool
) -> dict[tuple[str, str], float]:
    alone, together, seconds = zip(*(stalewise(feeds, case) for case in cases), strict=True)
    made = {"alone": (np.array(alone), np.nan), "in a group": (np.array(together), sum(seconds))}
    if with_chronos:
        own = np.array([[case.context] for case in cases])
        others = np.array([covariates(feeds, case) for case in cases])
        made["Chronos-2 alone"] = chronos(own)
        made["with covariates"] = chronos(
            np.concatenate([own, others[..., :CONTEXT]], axis=1), others[..., CONTEXT:]
        )
    return scored(cases, made)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=6, help="silent ones, of each source")
    parser.add_argument("--cuts", type=int, default=3, help="in each feed's life")
    parser.add_argument("--chronos", action="store_true", help=f"needs {CHRONOS_PYTHON}")
    args, rows = parser.parse_args(), {}
    warm = Engine(GROUPED)  # so that loading the kernels is not timed
    warm.ingest(batch_of([Feed(np.zeros(1), np.zeros(1))]))
    warm.beliefs(0.0)
    for source in SOURCES:
        [path] = data_folder().glob(f"*/{source}.csv.gz")
        feeds = list(read(path).values())
        silent = range(len(feeds))[:: max(len(feeds) // args.feeds, 1)][: args.feeds]
        cases = [case for n in silent for case in cases_of(n, feeds[n], args.cuts)]
        rows[source] = compare(feeds, cases, args.chronos)
    table = pd.DataFrame(rows).T
    for figure in ("loss", "coverage", "ms for a silence"):
        part = pd.DataFrame(table[figure])
        part.loc["all"] = part.apply(typical) if figure == "loss" else part.mean()
        show(part, figure, 2)


if __name__ == "__main__":
    main()
