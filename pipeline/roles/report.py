"""A declared role, as JSON."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...scoring.scores import finite, ratio
from ..settings import RoleSettings


def describe_role(
    declared: RoleSettings, row: np.void | None, z: float, rate: float
) -> dict[str, Any]:
    """`row` is None for a role that has heard nothing."""
    heard = 0 if row is None else int(row["model"]["role"]["heard"])
    return {
        "kind": declared.kind,
        "feeds": list(declared.feeds),
        "readings": heard,
        "last_time": float(row["cadence"]["last_time"]) if row is not None and heard else None,
        "z": z,
        "half_life": math.log(2) / rate if heard and declared.kind == "dissipative" else None,
        "reference": declared.reference,
        "scores": None
        if row is None or declared.reference is None
        else _scores(row["model"]["role"]["truth"]),
        "brier_alone": _briers(declared, row["fusion"]) if row is not None else None,
    }


def _briers(declared: RoleSettings, fusion: np.void) -> dict[str, float] | None:
    """What each of several inputs would have scored by itself."""
    if not fusion["scored"]:
        return None
    briers = fusion["squared_errors"] / fusion["scored"]
    return dict(zip(declared.feeds, briers.tolist(), strict=False))


def _scores(truth: np.void) -> dict[str, float | None]:
    ons, offs, turned_on, turned_off = (
        truth[n] for n in ("ons", "offs", "turned_on", "turned_off")
    )
    scored = ons + offs
    figures = {
        "brier": ratio(truth["squared_error"], scored),
        "persistence_brier": ratio(turned_on + turned_off, scored),
        "auc": ratio(truth["in_order"], ons * offs),
        "rounded_auc": ratio(truth["in_order_rounded"], ons * offs),
        "persistence_auc": 1 - (ratio(turned_on, ons) + ratio(turned_off, offs)) / 2,
    }
    return {"scored": int(scored)} | {name: finite(float(value)) for name, value in figures.items()}
