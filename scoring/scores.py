"""Scores that a person can read, worked out from tallies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import Struct, to_builtins
from numpy.typing import NDArray

from .by_age import AGE_NAMES
from .columns import by_row
from .tally import GAP_EDGES, Tally

Floats = NDArray[np.float64]

PROMISED_COVERAGE = 0.9
ENOUGH_TO_RANK = 30  # forecasts; with fewer, the best and the worst are just the luckiest
GAP_LABELS = ("1s", "10s", "1m", "10m", "1h", "6h", "1d", "longer")  # each bin's upper end
assert len(GAP_LABELS) == len(GAP_EDGES)


@dataclass(frozen=True, slots=True)
class Scores:
    """One entry for each feed. A ratio below 1 beats persistence, and NaN means no evidence."""

    scored: NDArray[np.int64]
    mae_ratio: Floats
    rmse_ratio: Floats
    pinball_ratio: Floats
    coverage: Floats
    persistence_coverage: Floats
    width: Floats  # in the feed's units, so NaN overall
    width_ratio: Floats
    staleness_correlation: Floats  # of the interval's width with the error that followed
    persistence_staleness_correlation: Floats
    pit: Floats  # shares, one column a tenth
    scored_by_gap: NDArray[np.int64]  # one column for each of GAP_LABELS
    coverage_by_gap: Floats
    scored_by_age: NDArray[np.int64]  # outlooks, with one column for each of AGE_NAMES
    coverage_by_age: Floats
    loss_ratio_by_age: Floats  # against persistence at the same age

    def without_ratios(self, rows: NDArray[np.bool_]) -> Scores:
        """The next reading of a switch that reports its flips is no test of a forecaster."""
        ratios = ("mae_ratio", "rmse_ratio", "pinball_ratio", "width_ratio")
        return replace(self, **{it: np.where(rows, np.nan, getattr(self, it)) for it in ratios})

    def json(self) -> dict[str, Any]:
        """Of the only entry."""
        [entry] = self.entries()
        return to_builtins(entry)

    def entries(self) -> list[Struct]:
        """Each as JSON, with the two jobs apart."""

        def named(*names: str) -> dict[str, Any]:
            return {name: getattr(self, name) for name in names}

        uncertainty = {
            **named("pinball_ratio", "coverage", "persistence_coverage", "width", "width_ratio"),
            **named("staleness_correlation", "persistence_staleness_correlation", "pit"),
            "coverage_by_gap": _bins(GAP_LABELS, self.scored_by_gap, coverage=self.coverage_by_gap),
        }
        by_age = {"loss_ratio": self.loss_ratio_by_age, "coverage": self.coverage_by_age}
        return by_row(
            {
                "scored": self.scored,
                "value": by_row(named("mae_ratio", "rmse_ratio")),
                "uncertainty": by_row(uncertainty),
                "by_age": _bins(AGE_NAMES, self.scored_by_age, **by_age),
            }
        )


def _bins(
    labels: Sequence[str], scored: NDArray[np.int64], **figures: Floats
) -> list[dict[str, Any]]:
    """For each entry, the bins in which anything was scored."""
    found: list[dict[str, Any]] = [{} for _ in range(len(scored))]
    rows, bins = used = scored.nonzero()
    cells = by_row({name: it[used] for name, it in {"scored": scored, **figures}.items()})
    for row, place, cell in zip(rows.tolist(), bins.tolist(), cells, strict=True):
        found[row][labels[place]] = cell
    return found


def finite(number: float) -> float | None:
    """A number as JSON can hold it."""
    return float(number) if math.isfinite(number) else None


def feed_scores(tallies: NDArray[np.void]) -> Scores:
    """Each feed's scores."""
    sides = [_correlation(tallies[side], tallies["scored"]) for side in ("model", "persistence")]
    width = tallies["model"]["width"]
    return _scores(
        tallies,
        "",
        ratio(width, tallies["scored"]),
        ratio(width, tallies["persistence"]["width"]),
        sides,
    )


def overall_scores(tallies: NDArray[np.void], total: NDArray[np.void] | None = None) -> Scores:
    """One entry for all feeds, in which every reading weighs the same whatever its unit.

    `total` may add up more feeds than these. Widths and correlations are then of these alone.
    """
    feeds = feed_scores(tallies)

    def average(figures: Floats) -> Floats:
        known = np.isfinite(figures)
        return ratio(np.atleast_1d(figures[known] @ feeds.scored[known]), feeds.scored[known].sum())

    with np.errstate(divide="ignore"):
        width_ratio = np.exp(average(np.log(feeds.width_ratio)))
    sides = [feeds.staleness_correlation, feeds.persistence_staleness_correlation]
    total = added_up(tallies) if total is None else total
    return _scores(total, "scaled_", np.array([np.nan]), width_ratio, list(map(average, sides)))


def added_up(tallies: NDArray[np.void]) -> NDArray[np.void]:
    """The sum of all tallies, as an array of one. Only its counts and scaled losses have a unit."""
    sums = tallies[:, None].view(np.float64).sum(axis=0)
    return sums.view(Tally.dtype)


def ratio(top: Any, bottom: Any) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 0, top / bottom, np.nan)


def _scores(
    tallies: NDArray[np.void], prefix: str, width: Floats, width_ratio: Floats, sides: list[Floats]
) -> Scores:
    model, persistence, scored = tallies["model"], tallies["persistence"], tallies["scored"]
    by_age = tallies["by_age"]

    def against_persistence(loss: str) -> Floats:
        return ratio(model[prefix + loss], persistence[prefix + loss])

    return Scores(
        scored=scored.astype(np.int64),
        mae_ratio=against_persistence("absolute"),
        rmse_ratio=np.sqrt(against_persistence("squared")),
        pinball_ratio=against_persistence("pinball"),
        coverage=ratio(model["covered"], scored),
        persistence_coverage=ratio(persistence["covered"], scored),
        width=width,
        width_ratio=width_ratio,
        staleness_correlation=sides[0],
        persistence_staleness_correlation=sides[1],
        pit=ratio(np.diff(tallies["pit_below"], prepend=0.0), scored[:, None]),
        scored_by_gap=tallies["scored_by_gap"].astype(np.int64),
        coverage_by_gap=ratio(tallies["covered_by_gap"], tallies["scored_by_gap"]),
        scored_by_age=by_age["scored"].astype(np.int64),
        coverage_by_age=ratio(by_age["covered"], by_age["scored"]),
        loss_ratio_by_age=ratio(by_age["model"], by_age["persistence"]),
    )


def _correlation(losses: NDArray[Any], scored: NDArray[Any]) -> Floats:
    def spread(name: str) -> Floats:
        squares = scored * losses[f"{name}_squared"]
        variation = squares - losses[name] ** 2
        return np.sqrt(np.where(variation > 1e-10 * squares, variation, 0.0))  # else rounding

    together = scored * losses["width_absolute"] - losses["width"] * losses["absolute"]
    return ratio(together, spread("width") * spread("absolute"))
