"""The role, hold and decisiveness results of "Decay is for uncertainty", through a Tracker."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from stalewise.api import FeedSettings, RoleInput, RoleSettings, Settings, Tracker
from stalewise.pipeline.beliefs.on_off.role import POLE
from tests.helpers.feeds import Floats

from .figures import Figure, ranking, roughly

HOUR, DAY = 3600.0, 86400.0
_Z_TOLERANCE = 0.15  # the paper's own


def figures() -> Iterator[Figure]:
    yield from _one_polarity()
    yield from _hold()
    yield from _ladder()


def tape(times: Floats, values: Floats, looks: Floats, hold: float | None, **role: Any) -> Floats:
    """A role's z at each look, which comes before any reading at the same time."""
    roles = {"role": RoleSettings(feeds={"feed": RoleInput()}, **role)}
    tracker = Tracker(Settings(feeds={"feed": FeedSettings(hold=hold)}, roles=roles))
    seen, heard = [], 0
    for look in looks:
        while heard < len(times) and times[heard] < look:
            tracker.update("feed", values[heard], times[heard])
            heard += 1
        seen.append(tracker.roles(look)["role"]["z"])
    return np.array(seen)


def _one_polarity() -> Iterator[Figure]:
    """Thirteen days of a detector that only ever says ON, and then four quiet hours."""
    times = np.random.default_rng(0).exponential(HOUR / 2, 13 * 48).cumsum()
    ons, hourly = np.ones(len(times)), np.arange(times[0] + 1, times[-1], HOUR)
    stuck = tape(times, ons, hourly, None, kind="unitary")
    yield Figure("ON only, unitary: mean z over 13 days", "0.95", stuck.mean(), _Z_TOLERANCE)
    (quiet,) = tape(times, ons, times[-1:] + 4 * HOUR, None)
    yield Figure("ON only, dissipative: z after 4 quiet hours", "0.09", quiet, _Z_TOLERANCE)


def _hold() -> Iterator[Figure]:
    """One steady input, sent hourly or daily. z is scaled to the paper's input of 0.8."""
    looks = np.arange(DAY, 14 * DAY, 600.0) + 300
    for name, gap, hold, published in (
        ("hourly", HOUR, HOUR, "0.800"),
        ("daily, with a hold", DAY, DAY, "0.796"),
        ("daily, with no hold", DAY, 0.0, "0.207"),
    ):
        times = np.arange(0, 14 * DAY, gap)
        z = tape(times, np.ones(len(times)), looks, hold, half_life=4 * HOUR) * 0.8 / POLE
        yield Figure(f"steady input, {name}: mean z", published, z.mean(), _Z_TOLERANCE)


def _ladder() -> Iterator[Figure]:
    """A decay that is 16 times as fast. Surprise is half the distance from z to the reading."""
    random = np.random.default_rng(0)
    times = random.exponential(HOUR, 2000).cumsum()
    signs = np.cumprod(np.where(random.random(len(times)) < 0.3, -1.0, 1.0), dtype=np.float64)
    slow, fast = (tape(times, signs, times, 0.0, half_life=300 / scale) for scale in (0.25, 4))
    decisiveness = abs(slow).mean() / abs(fast).mean()
    surprise = abs(signs - fast).mean() / abs(signs - slow).mean()
    yield roughly("decay ladder: mean abs z falls by a factor of", "6.5", decisiveness)
    yield roughly("decay ladder: surprise changes by, %", "-2.5", 100 * (surprise - 1))
    moved = {"surprise": abs(np.log(surprise)), "mean abs z": abs(np.log(decisiveness))}
    yield Figure("decay ladder: relative change", "surprise < mean abs z", ranking(moved))
