"""`changed_at` against the change points that people marked in the Turing Change Point Dataset."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import pandas as pd
from river import drift
from river.base import DriftDetector

from stalewise.pipeline.views.view import View
from tests.helpers.feeds import Feed, data_folder, whole_source
from tests.helpers.measures import show
from tests.helpers.product import batch_of, engine_with

MARGIN = 5  # readings


def stalewise(feed: Feed) -> set[int]:
    """Every time that the explanation has named, reading by reading."""
    engine, batch, named = engine_with(), batch_of([feed]), []
    for row in range(len(batch)):
        engine.ingest(batch[row : row + 1])
        named.append(View(engine).explanations().changed_at[0])
    return set(np.flatnonzero(np.isin(feed.times, named)).tolist())


def river(detector: DriftDetector, feed: Feed) -> set[int]:
    """Its thresholds have units, so it is given the series standardised in hindsight."""
    detector, found = detector.clone(), set()
    for row, value in enumerate((feed.values - feed.values.mean()) / feed.values.std()):
        detector.update(value)
        if detector.drift_detected:
            found.add(row)
    return found


def hits(marked: Collection[int], found: Collection[int]) -> int:
    """The marks with a detection of their own within the margin."""
    unused = set(found)
    for mark in sorted(marked):
        near = sorted((abs(row - mark), row) for row in unused if abs(row - mark) <= MARGIN)
        unused -= {row for _, row in near[:1]}
    return len(found) - len(unused)


def accuracy(annotators: list[set[int]], found: set[int]) -> tuple[float, float, float]:
    """F1, precision against all marks, and recall by annotator. The start counts as a change."""
    annotators, found = [marks | {0} for marks in annotators], found | {0}
    precision = hits(set().union(*annotators), found) / len(found)
    recall = float(np.mean([hits(marks, found) / len(marks) for marks in annotators]))
    return 2 * precision * recall / (precision + recall), precision, recall


def main() -> None:
    feeds = whole_source("regime-tcpd")
    labels = pd.read_csv(data_folder() / "feeds" / "regime-tcpd.labels.csv")
    marks = {
        name: [
            set(feed.times.searchsorted(rows["time"].dropna()).tolist())
            for _, rows in labels[labels["feed"] == name].groupby("annotator")
        ]
        for name, feed in feeds.items()
        if name in set(labels["feed"])
    }
    detectors: dict[str, Callable[[Feed], set[int]]] = {
        "stalewise": stalewise,
        "River ADWIN": partial(river, drift.ADWIN()),
        **{
            f"River Page-Hinkley, threshold {threshold}": partial(
                river, drift.PageHinkley(least, threshold=threshold)
            )
            for least, threshold in ((30, 50), (10, 10), (10, 5), (10, 2))
        },
        "never a change": lambda _: set(),
    }
    rows = {
        detector: np.mean([accuracy(marks[name], find(feeds[name])) for name in marks], axis=0)
        for detector, find in detectors.items()
    }
    show(pd.DataFrame(rows, ["F1", "precision", "recall"]).T, f"{len(marks)} series")


if __name__ == "__main__":
    main()
