"""Long work on the fleet, cut into steps between which a service takes in readings."""

from __future__ import annotations

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
# Feeds may come, go and change slots at each yield, so only names may be kept across one.
Steps = Generator[None, None, Result]


def take_step(steps: Steps[Result]) -> list[Result]:
    """The result once there is one, and until then nothing."""
    try:
        next(steps)
    except StopIteration as end:
        return [end.value]
    return []


def finished(steps: Steps[Result]) -> Result:
    while not (result := take_step(steps)):
        pass
    return result[0]
