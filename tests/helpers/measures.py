"""Scoring that shares no code with the product's. A forecast is a row: a mean, then quantiles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .feeds import WARM_UP, Feed, Floats

LEVELS = np.array([0.05, 0.10, 0.25, 0.50, 0.75, 0.90, 0.95])
MEAN, LOW, MEDIAN, HIGH = 0, 1, 4, 7


def quantile_loss(forecasts: Floats, values: Floats) -> Floats:
    """For each reading, the pinball loss averaged over LEVELS."""
    over = forecasts[..., 1:] - values[..., None]
    return (over * ((over > 0) - LEVELS)).mean(axis=-1)


def covered(forecasts: Floats, values: Floats) -> Floats:
    return ((forecasts[..., LOW] <= values) & (values <= forecasts[..., HIGH])).astype(float)


def around(points: Floats, values: Floats) -> Floats:
    """Give point forecasts the quantiles of their own last 500 errors."""
    errors = pd.Series(values - points).shift().rolling(500, min_periods=1)
    return np.column_stack([points, *(points + errors.quantile(level) for level in LEVELS)])


def persistence(feed: Feed) -> Floats:
    return around(np.r_[np.nan, feed.values[:-1]], feed.values)


def typical(ratios: ArrayLike) -> float:
    """The geometric mean, in which no ratio counts as beyond a factor of four."""
    return float(2 ** np.log2(np.clip(ratios, 1 / 4, 4)).mean())


def level_miss(forecasts: Floats, values: Floats) -> float:
    """How far the worst quantile's level lies outside the shares below it and not above it."""
    if len(values) < 1000:
        return np.nan
    over, slack = forecasts[:, 1:] - values[:, None], 1e-12 * abs(values[:, None])
    nearest = np.clip(LEVELS, (over > slack).mean(axis=0), (over >= -slack).mean(axis=0))
    return float(abs(nearest - LEVELS).max())


def score(feeds: Sequence[Feed], forecasts: Sequence[Floats], on_off: bool) -> dict[str, float]:
    """One source's figures. The first three are ratios to persistence."""
    ratios, long = [], []
    for feed, made in zip(feeds, forecasts, strict=True):
        values, gaps = feed.values[WARM_UP:], np.diff(feed.times)[WARM_UP - 1 :]
        ours, usual = made[WARM_UP:], persistence(feed)[WARM_UP:]
        change = values - usual[:, MEAN]
        ratios.append(
            [
                quantile_loss(ours, values).sum() / quantile_loss(usual, values).sum(),
                abs(values - ours[:, MEDIAN]).sum() / abs(change).sum(),
                np.square(values - ours[:, MEAN]).sum() / np.square(change).sum(),
            ]
        )
        long.extend(gaps > np.quantile(gaps, 0.8))
    loss, mae, brier = map(typical, np.transpose(ratios))
    if on_off:
        return {"brier": brier}
    made = np.concatenate([each[WARM_UP:] for each in forecasts])
    values = np.concatenate([feed.values[WARM_UP:] for feed in feeds])
    misses = {"miss": level_miss(made, values), "long": level_miss(made[long], values[long])}
    return {"loss": loss, "mae": mae, **misses}


def overall(by_source: pd.DataFrame) -> dict[str, float]:
    """Every source weighs the same."""
    columns = {str(name): column.dropna() for name, column in by_source.items()}
    return {
        name: float(np.mean(column)) if name in ("miss", "long") else typical(column)
        for name, column in columns.items()
    }


def show(table: pd.DataFrame, corner: str, digits: int = 3) -> None:
    """Print a table as Markdown."""
    lines = [[corner, *map(str, table.columns)], ["---"] * (1 + len(table.columns))]
    for name, *cells in table.itertuples():
        texts = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in cells)
        lines.append([str(name), *("" if text == "nan" else text for text in texts)])
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
