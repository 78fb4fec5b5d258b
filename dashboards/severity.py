"""Which alerts come first, on the page and under the cap on series."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..pipeline.alerts.record import Alert
from ..pipeline.views.view import View

GRAVEST_FIRST = (
    Alert.THRESHOLD,
    Alert.SATURATED,
    Alert.INVERTED,
    Alert.FROZEN,
    Alert.STALE,
    Alert.STARVED,
    Alert.MISCALIBRATED,
    Alert.UNSKILLED,
)
_STARVED = 1 << Alert.STARVED


def alerts_in(bits: int) -> list[Alert]:
    return [alert for alert in GRAVEST_FIRST if bits >> alert & 1]


# For each byte of alert bits, the place of its gravest alert. No alert comes last.
RANKS = np.array(
    [min(map(GRAVEST_FIRST.index, alerts_in(bits)), default=len(Alert)) for bits in range(256)]
)


class Roll:
    """Every feed and role with its alert bits: those with a slot, and then the starved."""

    def __init__(self, view: View, at: float) -> None:
        self._names, self.slotted = view.names, len(view.names)
        starved = [finding.feed for finding in view.starved(at)]
        self.unslotted = [name for name in starved if name not in view.slots]
        self.bits = np.pad(view.alert_bits, (0, len(self.unslotted)), constant_values=_STARVED)
        # A feed whose readings were all dropped has a slot, and is starved all the same.
        self.bits[[view.slots[name] for name in starved if name in view.slots]] |= _STARVED

    def name(self, row: int) -> str:
        return self._names[row] if row < self.slotted else self.unslotted[row - self.slotted]


def count_alerts(bits: NDArray[np.uint8]) -> dict[str, int]:
    alerting = bits[bits > 0]
    return {alert.label: int(np.count_nonzero(alerting & 1 << alert)) for alert in GRAVEST_FIRST}
