"""Run stalewise on feeds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import FeedSettings, Settings

from .feeds import Feed, Floats, is_on_off, selection, source_names
from .measures import score


def engine_with(**declared: Any) -> Engine:
    """A one-thread engine in which every feed has these settings."""
    return Engine(Settings(feeds={"*": FeedSettings(**declared)}), threads=1)


def batch_of(feeds: Sequence[Feed]) -> Batch:
    """Each feed is named by its place."""
    places = np.repeat(np.arange(len(feeds)), [len(feed.times) for feed in feeds])
    return Batch.of([str(place) for place in range(len(feeds))], places, *np.hstack(feeds))


def forecast(feeds: Sequence[Feed], engine: Engine | None = None) -> list[Floats]:
    """For each feed, the forecast made before each of its readings."""
    made = (engine or engine_with()).ingest(batch_of(feeds), forecasts=True).forecasts
    return np.split(made, np.cumsum([len(feed.times) for feed in feeds])[:-1])


def scores_by_source() -> pd.DataFrame:
    rows = {}
    for source in source_names():
        feeds = selection(source)
        rows[source] = score(feeds, forecast(feeds), is_on_off(source))
    return pd.DataFrame(rows).T.reindex(columns=["loss", "mae", "miss", "long", "brier"])
