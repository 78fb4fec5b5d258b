"""The names under which devices say whether they are online."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

# Of zigbee2mqtt and Home Assistant, Tasmota, and Shelly.
_ENDINGS = ("/availability", "/availability/state", "/LWT", "/lwt", "/online")


def are_availability(names: Sequence[str]) -> NDArray[np.bool_]:
    return np.fromiter(map(str.endswith, names, repeat(_ENDINGS)), np.bool_, len(names))


def device_of(name: str) -> str:
    """The device that an availability feed speaks for."""
    return name.removesuffix("/state").rpartition("/")[0]
