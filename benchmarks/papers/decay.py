"""The sweeps of "Decay is for uncertainty": its three streams, and its five public wallets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from stalewise.scoring.rates import PAPER_RATES
from stalewise.scoring.sweep import Sweep, sweep
from tests.helpers.feeds import Feed, Floats, data_folder, whole_source

from .figures import Figure, from_data

_ONE_SERIES = 0.2  # as a share of the five

STREAMS = {
    "accumulator_sparse": [
        Figure("best rate for the value", "0"),
        Figure("RMSE at that rate", "0.179089"),
        Figure("best rate for the uncertainty", "0.0003"),
        Figure("highest correlation", "0.301658"),
        Figure("correlation with no decay", "0.222637"),
    ],
    "accumulator_constant": [
        Figure("best rate for the value", "0"),
        Figure("RMSE at that rate", "0.107865"),
        Figure("best rate for the uncertainty", "unidentifiable"),
        Figure("highest correlation", "0.095711"),
        Figure("lowest correlation", "0.095711"),
    ],
    "events": [
        Figure("best rate for the value", "0.0001"),
        Figure("RMSE at that rate", "0.520383"),
        Figure("RMSE of persistence", "0.532216"),
        Figure("highest correlation", "0.031"),
    ],
}
BREAD = [
    Figure("MAE of persistence", "0.052632"),
    Figure("MAE of the smoother with no decay", "0.156716"),
    Figure("correlation with no decay", "0.267477"),
    Figure("highest correlation", "0.318607"),
    Figure("best rate for the uncertainty", "0.01"),
]
WALLETS = [
    Figure("share where decay beats persistence", "0.00", within=_ONE_SERIES),
    Figure("share where decay beats no decay", "0.10", within=_ONE_SERIES),
    Figure("share where decay helps the uncertainty", "0.77", within=_ONE_SERIES),
    Figure("mean correlation at the best rate", "0.285", within=0.1),
    Figure("mean correlation with no decay", "-0.002", within=0.1),
    Figure("share where `sweep` says that decay helps", ""),
]


def figures() -> Iterator[Figure]:
    for name, expected in STREAMS.items():
        yield from from_data(expected, partial(_stream, name), f"`{name}`")
    yield from from_data(BREAD, _bread, "`wallet_bread`")
    yield from from_data(WALLETS, _wallets, "5 wallets of 103")


def _swept(feeds: Sequence[Feed]) -> tuple[Sweep, Sweep]:
    return sweep(np.cumsum([0, *(len(feed.times) for feed in feeds)]), *np.hstack(feeds))


def _rate(rate: float) -> str:
    return "unidentifiable" if np.isnan(rate) else f"{rate:g}"


def _stream(name: str) -> dict[str, float | str]:
    """With its duplicates, which the paper scores."""
    rows = pd.read_csv(data_folder() / "reference" / f"gamma_{name}.csv")
    feeds = [Feed(*own[["time", "value"]].to_numpy(float).T) for _, own in rows.groupby("feed")]
    pooled = _swept(feeds)[1]
    errors, correlations = pooled.value.scores[0], pooled.uncertainty.scores[0]
    return {
        "best rate for the value": _rate(pooled.value.best_rate[0]),
        "RMSE at that rate": errors.min(),
        "RMSE of persistence": errors[0],
        "best rate for the uncertainty": _rate(pooled.uncertainty.best_rate[0]),
        "highest correlation": np.nanmax(correlations),
        "lowest correlation": np.nanmin(correlations),
        "correlation with no decay": correlations[0],
    }


def _moving_wallets() -> dict[str, Feed]:
    wallets = whole_source("wallet-spacewheat")
    return {name: feed for name, feed in wallets.items() if np.ptp(feed.values)}


def _smoothed(feed: Feed) -> tuple[float, Floats, Floats]:
    """Persistence's MAE. Then, by rate, the MAE of the paper's smoother and its correlation.

    Errors are in the feed's own units, and the smoother is scored on the first reading too.
    """
    half_range = np.ptp(feed.values) / 2
    scaled = (feed.values - feed.values.min()) / half_range - 1
    belief, beliefs = np.zeros(len(PAPER_RATES)), []
    for gap, value in zip(np.diff(feed.times, prepend=feed.times[0]), scaled, strict=True):
        beliefs.append(belief := belief * np.exp(-PAPER_RATES * gap))
        belief = belief + 0.5 * (value - belief)
    by_rate, changes = np.transpose(beliefs), abs(np.diff(feed.values))
    correlations = [np.corrcoef(1 - abs(each[1:]), changes)[0, 1] for each in by_rate]
    return changes.mean(), half_range * abs(by_rate - scaled).mean(axis=1), np.array(correlations)


def _bread() -> dict[str, float | str]:
    persistence, errors, correlations = _smoothed(_moving_wallets()["wallet_bread"])
    return {
        "MAE of persistence": persistence,
        "MAE of the smoother with no decay": errors[0],
        "correlation with no decay": correlations[0],
        "highest correlation": correlations.max(),
        "best rate for the uncertainty": _rate(PAPER_RATES[correlations.argmax()]),
    }


def _wallets() -> dict[str, float | str]:
    feeds = list(_moving_wallets().values())
    persistence, errors, correlations = map(np.array, zip(*map(_smoothed, feeds), strict=True))
    ours = _swept(feeds)[0]
    by_wallet = {
        "share where decay beats persistence": errors.min(axis=1) < persistence,
        "share where decay beats no decay": errors.argmin(axis=1) > 0,
        "share where decay helps the uncertainty": correlations.argmax(axis=1) > 0,
        "mean correlation at the best rate": correlations.max(axis=1),
        "mean correlation with no decay": correlations[:, 0],
        "share where `sweep` says that decay helps": ours.value.helps | ours.uncertainty.helps,
    }
    return {name: float(each.mean()) for name, each in by_wallet.items()}
