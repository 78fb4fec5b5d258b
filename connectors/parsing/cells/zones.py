"""Local times in a zone, and the hour that comes twice when its clocks go back."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..notes import Notes


def to_utc(
    local: NDArray[np.float64], feeds: NDArray[np.int32], zone: str, notes: Notes
) -> NDArray[np.float64]:
    """Local microseconds as UTC. A time that the clocks skipped is NaN."""
    import pandas as pd

    index = pd.DatetimeIndex(local.astype(np.int64).view("datetime64[us]"))
    both = [
        index.tz_localize(zone, ambiguous=np.full(len(local), summer), nonexistent="NaT")
        .tz_convert(None)
        .to_numpy()
        for summer in (True, False)
    ]
    early, late = (pick(*both).view(np.int64) for pick in (np.minimum, np.maximum))
    micros = early.astype(np.float64)
    if (skipped := np.isnat(both[0])).any():
        notes.add(f"Some times do not exist in {zone}, whose clocks skipped them.")
        micros[skipped] = np.nan

    folds: dict[tuple[int, int], list[int]] = {}
    for row in np.flatnonzero(early != late).tolist():
        folds.setdefault((feeds[row], local[row] // 86_400e6), []).append(row)
    newest_first = local[0] > local[-1] and np.mean(np.diff(local) <= 0) > 0.5
    for rows in folds.values():
        rows = rows[::-1] if newest_first else rows
        steps = np.diff(local[rows])
        # The second pass begins where the feed's clock steps back or, if hourly, stands still.
        turns = np.flatnonzero(steps < 0 if steps.any() else steps == 0)
        if len(turns) == 1:
            second = rows[turns[0] + 1 :]
            micros[second] = late[second]
        elif len(steps) % 2 and not steps[::2].any() and (steps[1::2] > 0).all():
            second = rows[1::2]  # sorted by the clock, so each time stands twice in a row
            micros[second] = late[second]
        else:
            notes.add(
                f"Some times came twice in {zone}, and the order of rows does not show which "
                "is meant. They were read as the first."
            )
    return micros
