"""What is reported, counted and stored about evictions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

# Too few readings to be established; lowest by the policy; the same, though it was alerting.
Reason = Literal["newcomer", "least_worth", "alerting"]
REASONS: tuple[Reason, ...] = get_args(Reason)


class Evicted(NamedTuple):
    """Feeds that leave together."""

    time: float  # of the latest reading that the budget knows of
    reason: Reason
    policy: str
    names: Sequence[str]
    readings: NDArray[np.int64]
    last_times: NDArray[np.float64]
    last_values: NDArray[np.float64]
    worth: NDArray[np.float64]  # by the policy; NaN for a newcomer


class Counts(msgspec.Struct):
    evictions: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(REASONS, 0))
    returns: int = 0  # of names that were still remembered
    loss: float = 0.0  # that those returns are estimated to cost, in persistence's losses

    @property
    def evicted(self) -> int:
        return sum(self.evictions.values())


class RetentionState(msgspec.Struct):
    """What a restart must keep, beside each feed's entry in `Retention.uses`."""

    counts: Counts
    time: float
    totals: bytes  # a Tally
    # The bytes of USE entries, which are too many to copy once more.
    usage: Any = msgspec.field(name="ghosts")
