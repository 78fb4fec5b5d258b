"""From a poller's settings to its budget, which connectors know nothing about spending."""

from __future__ import annotations

import math

from ...connectors.live.polling.settings import PollSettings
from ...pipeline.decisions.holdout import FEWEST
from ...pipeline.decisions.schedule import Budget
from ...pipeline.readings import InputError
from ...pipeline.wording import counted


def budget_of(endpoint: PollSettings) -> Budget | None:
    """Refuses a promise that the budget cannot keep."""
    if endpoint.budget is None:
        return None
    budget = Budget(
        polls_per_hour=endpoint.budget,
        every=endpoint.every,
        longest_wait=endpoint.longest_wait,
        carry_over=endpoint.carry_over or 0.0,
        target_error=endpoint.target_error,
        holdout=endpoint.holdout or 0.0,
        baseline=endpoint.baseline,
    )
    targets = len(endpoint.named_targets) or 1
    least = budget.shortest_promise(targets)
    if budget.longest_wait and budget.longest_wait < least - 1e-9:
        raise InputError(
            f"{budget.polls_per_hour:g} polls an hour take {least:g} s to get round "
            f"{counted(targets, 'target')}. Raise longest_wait to that, or raise the budget."
        )
    held = round(budget.holdout * targets)
    if budget.holdout and min(held, targets - held) < FEWEST:
        raise InputError(
            f"a holdout needs {FEWEST} targets on each side to give an interval, so "
            f"{budget.holdout:g} needs {math.ceil(FEWEST / budget.holdout)} in all, not {targets}."
        )
    return budget
