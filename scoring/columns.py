"""Arrays as the values of JSON, a column at a time, since a fleet may have a million feeds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray


def listed(numbers: NDArray[Any]) -> list[Any]:
    """As `tolist`, with None for NaN and infinity."""
    known = np.isfinite(numbers)
    if known.all():
        return numbers.tolist()
    found = np.full(numbers.shape, None)
    found[known] = numbers[known]
    return found.tolist()


def by_row(columns: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """An object for each row, with a member for each column. An array is `listed`."""
    values = (listed(it) if isinstance(it, np.ndarray) else it for it in columns.values())
    return list(map(dict, map(zip, repeat(tuple(columns)), zip(*values, strict=True))))
