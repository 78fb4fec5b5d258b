"""Advice as DataFrames."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import pandas as pd

from ..pipeline.decisions import advice


@dataclass(frozen=True)
class Advice:
    """Each frame is indexed by feed."""

    ranked: pd.DataFrame  # the feeds that can be polled, the highest score first
    unpollable: pd.DataFrame  # the valuable ones that cannot
    decisions: pd.DataFrame  # act, then consult, then wait
    running_out: pd.DataFrame  # the feeds that drain, by the seconds until their limit

    @classmethod
    def of(cls, found: advice.FleetAdvice) -> Advice:
        decisions = _frame(found.decisions, advice.Decision)
        return cls(
            _frame(found.ranked, advice.Ranked),
            _frame(found.unpollable, advice.Ranked),
            decisions.astype(dict.fromkeys(["below", "above", "consult_cost"], float)),
            _frame(found.running_out, advice.RunningOut).astype(float).fillna(math.inf),
        )


@dataclass(frozen=True)
class PollPlan:
    polls: pd.DataFrame  # in time order, indexed by feed
    error: float  # expected at the deadline, summed over feeds, each in its own mean moves
    naive_error: float  # had the stalest feed gone first
    premium: float  # the share of that error which this order avoids

    @classmethod
    def of(cls, plan: advice.DeadlinePlan) -> PollPlan:
        return cls(_frame(plan.polls, advice.TimedPoll), plan.error, plan.naive_error, plan.premium)


def _frame(rows: Sequence[msgspec.Struct], kind: type[msgspec.Struct]) -> pd.DataFrame:
    cells = list(map(msgspec.structs.astuple, rows))
    return pd.DataFrame(cells, columns=list(kind.__struct_fields__)).set_index("feed")
