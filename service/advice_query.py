"""What `stalewise advise` and `GET /advice` may be asked, and the report that answers it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from msgspec.structs import astuple

from ..pipeline.decisions.advice import USUAL_SPACING, USUAL_TOP, Advisor, DeadlinePlan, FleetAdvice
from ..pipeline.decisions.schedule import Spending
from ..pipeline.readings import EARLIEST_TIME, LATEST_TIME, InputError
from ..pipeline.steps import Steps
from ..pipeline.wording import duration, spoken

KEYS = ("at", "top", "deadline", "spacing")
MOST_ROWS = 100_000
MOST_TIMES = 500


class Report(FleetAdvice, frozen=True):
    deadline: DeadlinePlan | None
    pollers: dict[str, Spending]


class Moment(NamedTuple):
    seconds: float
    relative: bool

    def since(self, last_heard: float, now: float) -> float:
        """For a service, which keeps no readings and so cannot answer for before the last one."""
        at = self.after(now)
        if at < min(last_heard, now):
            raise InputError(
                f"at: that is {spoken(last_heard - at)} before the last reading, and a service "
                "cannot unlearn its readings. Leave it out for now, or replay files for the past."
            )
        return at

    def after(self, origin: float) -> float:
        return min(self.seconds + origin, LATEST_TIME) if self.relative else self.seconds


class AdviceQuery(NamedTuple):
    at: Moment
    top: int
    deadline: Moment | None  # a relative one counts from `at`
    spacing: float

    @classmethod
    def read(cls, words: Mapping[str, str]) -> AdviceQuery:
        if unknown := set(words) - set(KEYS):
            raise InputError(f'"{min(unknown)[:40]}" is not one of {", ".join(KEYS)}.')
        if "spacing" in words and "deadline" not in words:
            raise InputError("spacing is the time between polls before a deadline. Give one.")
        top = words.get("top", str(USUAL_TOP))
        if not (top.isdecimal() and len(top) < 10 and 0 < int(top) <= MOST_ROWS):
            raise InputError(f"top is a number of rows from 1 to {MOST_ROWS:,}.")
        try:
            spacing = duration(words["spacing"]) if "spacing" in words else USUAL_SPACING
        except ValueError as error:
            raise InputError(f"spacing: {error}") from error
        deadline = read_moment("deadline", words["deadline"]) if "deadline" in words else None
        return cls(read_moment("at", words.get("at", "+0")), int(top), deadline, spacing)

    def answer(self, advisor: Advisor, now: float, pollers: dict[str, Spending]) -> Steps[Report]:
        at, plan = self.at.after(now), None
        if self.deadline:
            plan = yield from advisor.plan_in_steps(self.deadline.after(at), at, self.spacing)
            yield
        advice = yield from advisor.advice_in_steps(at, self.top)
        return Report(*astuple(advice), deadline=plan, pollers=pollers)


def read_moments(key: str, text: str) -> list[Moment]:
    if text.count(",") >= MOST_TIMES:
        raise InputError(f"{key}: ask about {MOST_TIMES} times at most.")
    return [read_moment(key, each) for each in text.split(",")]


def read_moment(key: str, text: str, zone: tzinfo = UTC) -> Moment:
    """A duration needs no plus if it has a unit, since a query's "+" arrives as a space."""
    text, seconds = text.strip(), math.nan
    with suppress(ValueError):
        if text.startswith("+") or (text[-1:].isalpha() and not text.endswith("Z")):
            return Moment(duration(text.removeprefix("+")), True)
        try:
            seconds = float(text)
        except ValueError:
            stamp = datetime.fromisoformat(text)
            seconds = (stamp if stamp.tzinfo else stamp.replace(tzinfo=zone)).timestamp()
    if not EARLIEST_TIME <= seconds <= LATEST_TIME:
        raise InputError(
            f'{key}: "{text[:40]}" is no time. Write it like 2026-09-21T14:00Z or +2h, '
            "or in Unix seconds."
        )
    return Moment(seconds, False)
