"""What a `Tracker` answers with."""

from __future__ import annotations

from typing import NamedTuple

from ..pipeline.alerts.findings import Finding


class Belief(NamedTuple):
    """A distribution's mean and quantiles. For an on/off feed, the mean is P(on)."""

    mean: float
    q05: float
    q10: float
    q25: float
    q50: float
    q75: float
    q90: float
    q95: float


class TimeToReach(NamedTuple):
    """Quantiles, in seconds. Infinity is never, or too far ahead to tell."""

    q05: float
    q10: float
    q25: float
    q50: float
    q75: float
    q90: float
    q95: float


class Update(NamedTuple):
    outcome: str  # "accepted", or the reason for the drop
    forecast: Belief | None  # made before the reading was seen; None for a first or dropped one
    alerts: list[Finding]  # raised by the reading, or in the silence before it
