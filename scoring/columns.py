"""Arrays as the values of JSON, a column at a time, since a fleet may have a million feeds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import starmap
from typing import Any

import numpy as np
from msgspec import Struct, defstruct
from numpy.typing import NDArray


def listed(numbers: NDArray[Any]) -> list[Any]:
    """As `tolist`, with None for NaN and infinity."""
    known = np.isfinite(numbers)
    if known.all():
        return numbers.tolist()
    found = np.full(numbers.shape, None)
    found[known] = numbers[known]
    return found.tolist()


def by_row(columns: Mapping[str, Iterable[Any]]) -> list[Struct]:
    """An object for each row, with a member for each column. An array is `listed`.

    A cell that is `msgspec.UNSET` is left out. `msgspec.to_builtins` makes dictionaries of them.
    """
    values = (listed(it) if isinstance(it, np.ndarray) else it for it in columns.values())
    return list(starmap(_struct(tuple(columns)), zip(*values, strict=True)))


@cache
def _struct(names: tuple[str, ...]) -> type[Struct]:
    """These are made and encoded several times faster than dictionaries."""
    return defstruct("Row", names, gc=False)
