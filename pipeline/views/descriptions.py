"""Feeds as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import UNSET, Struct, UnsetType
from numpy.typing import NDArray

from ...scoring.columns import by_row
from ...scoring.scores import Scores
from ..detectors.rearm import suggested_delay
from ..fleet.row import YES
from ..recurrence.arguments import FORECAST_COLUMNS
from ..recurrence.calls import Beliefs
from .explanation import Explanations
from .runways import Runways


@dataclass(frozen=True, slots=True, kw_only=True)
class Descriptions:
    """What the engine says of some feeds at one time. Iterating gives each name and its JSON."""

    at: float
    names: list[str]
    dropped: list[dict[str, int]]
    beliefs: Beliefs
    outlooks: Beliefs
    explained: Explanations
    scores: Scores
    alerts: dict[str, list[dict[str, str]]]  # by name
    standings: list[dict[str, Any]]
    runways: Runways

    def __iter__(self) -> Iterator[tuple[str, Struct]]:
        states, beliefs = self.explained.states, self.beliefs
        heard, times = states["readings"] > 0, np.full(len(states), self.at, np.float64)
        moment = {"time": times, "age": beliefs.age[:, 0], "held": beliefs.held[:, 0]}
        z, counter = beliefs.role[:, 0], states["counter"]
        counts = states["declared"]["counter"] == YES
        feeds = by_row(
            {
                "readings": states["readings"],
                "dropped": self.dropped,
                "last_time": np.where(heard, states["cadence"]["last_time"], np.nan),
                "last_value": np.where(heard, states["last_value"], np.nan),
                "belief": by_row(moment | _forecast(beliefs)),
                "outlook": by_row(_forecast(self.outlooks)),
                "explanation": self.explained.entries(),
                "scores": self.scores.entries(),
                "alerts": [self.alerts.get(name, []) for name in self.names],
                "role": _where(np.isfinite(z), z=z, suggested_rearm=suggested_delay(states)),
                "challengers": [each or UNSET for each in self.standings],
                "group": [each.json() if each else UNSET for each in self.explained.leanings],
                "drain": [
                    self.runways.json(row, states[row]) if known else UNSET
                    for row, known in enumerate(self.runways.known.tolist())
                ],
                "counter": _where(counts, increase=counter["increase"], resets=counter["resets"]),
            }
        )
        return zip(self.names, feeds, strict=True)


def _where(wanted: NDArray[np.bool_], **columns: NDArray[Any]) -> list[Struct | UnsetType]:
    entries = iter(by_row({name: column[wanted] for name, column in columns.items()}))
    return [next(entries) if each else UNSET for each in wanted.tolist()]


def _forecast(beliefs: Beliefs) -> dict[str, NDArray[np.float64]]:
    return dict(zip(FORECAST_COLUMNS, beliefs.looks[:, 0].T, strict=False))
