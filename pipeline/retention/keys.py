"""A hash of each name that is the same in every process, which Python's own is not."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry
from ..readings import spelled

Keys = NDArray[np.uint64]

# Keys are stored, so these are part of the state's format.
_START, _PRIME, _HALF = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3), np.uint64(32)
_PLACES_FOR_EACH = 64


def keys(names: Sequence[str]) -> Keys:
    hashed = np.empty(len(names), np.uint64)
    _fnv(*spelled(names), hashed)
    return hashed


def may_be_among(wanted: Keys, present: Keys) -> NDArray[np.bool_]:
    """True for every key that is present, and for one in 64 of the others."""
    taken = np.zeros(_PLACES_FOR_EACH * len(present) + 1, np.bool_)
    taken[places(present, len(taken))] = True
    return taken[places(wanted, len(taken))]


def places(hashed: Keys, size: int) -> NDArray[np.intp]:
    return (hashed % np.uint64(size)).astype(np.intp)


@entry
def _fnv(bounds: NDArray[np.int64], letters: NDArray[np.uint8], hashed: Keys) -> None:
    """FNV-1a, with its well-mixed upper half folded into the lower."""
    for name in range(len(hashed)):
        key = _START
        for letter in letters[bounds[name] : bounds[name + 1]]:
            key = (key ^ np.uint64(letter)) * _PRIME
        hashed[name] = key ^ (key >> _HALF)
