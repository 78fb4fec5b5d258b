"""What each family of hypotheses is worth: the figures, and the kernel's time, without it."""

from __future__ import annotations

import time
from typing import get_args

import numpy as np
import pandas as pd

from stalewise.pipeline.settings import FamilyName
from tests.helpers.feeds import is_on_off, selection, source_names
from tests.helpers.measures import overall, score, show
from tests.helpers.product import batch_of, engine_with, forecast


def main() -> None:
    sources = {source: selection(source) for source in source_names()}
    choices = {"nothing": (), **{family: (family,) for family in get_args(FamilyName)}}
    rows, full = {}, None
    for name, without in choices.items():
        scores = {
            source: score(feeds, forecast(feeds, engine_with(without=without)), is_on_off(source))
            for source, feeds in sources.items()
        }
        table = pd.DataFrame(scores).T
        ratios = table["loss"].fillna(table["brier"])
        full = ratios if full is None else full
        rise = ratios / full - 1
        most = f"{rise.idxmax()} {rise.max():+.1%}" if without else ""
        rows[name] = overall(table) | {"hurts most": most}

    batch, seconds = batch_of([feed for feeds in sources.values() for feed in feeds]), []
    for without in [*choices.values()] * 5:
        engine, start = engine_with(without=without), time.process_time()
        engine.ingest(batch)
        seconds.append(time.process_time() - start)
    nanoseconds = np.reshape(seconds, (5, -1)).min(axis=0) / len(batch) * 1e9
    table = pd.DataFrame(rows).T[["loss", "mae", "miss", "brier", "hurts most"]]
    show(table.assign(**{"ns a reading": nanoseconds.astype(int)}), "without")


if __name__ == "__main__":
    main()
