"""Which feeds and roles have which alerts, and which of them come first."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..pipeline.alerts.alert import Alert
from ..pipeline.alerts.table import ALERTS
from ..pipeline.views.view import View

Bits = NDArray[np.uint32]
IsMuted = Callable[[str, str], bool]  # given a feed and an alert's label


class AlertIndex:
    """Every feed and role with its alert bits: those with a slot, and then those without."""

    def __init__(self, view: View, at: float) -> None:
        self._names, self.slotted = view.names, len(view.names)
        staged = view.staged_alerts(at)
        rowless = dict.fromkeys(each.feed for each in staged if each.feed not in view.slots)
        self.unslotted = list(rowless)
        rows = {name: self.slotted + place for place, name in enumerate(rowless)}
        self.bits: Bits = np.pad(view.alert_bits, (0, len(rowless)))
        for each in staged:
            self.bits[(rows if each.feed in rows else view.slots)[each.feed]] |= each.alert.mask

    def mute(self, is_muted: IsMuted) -> Bits:
        """Take these alerts out of `bits`, and give them."""
        muted = np.zeros_like(self.bits)
        for alert in ALERTS:
            rows = np.flatnonzero(self.bits & alert.mask).tolist()
            muted[[row for row in rows if is_muted(self.name(row), alert.label)]] |= alert.mask
        self.bits &= ~muted
        return muted

    def name(self, row: int) -> str:
        return self._names[row] if row < self.slotted else self.unslotted[row - self.slotted]


def alerts_in(bits: int) -> list[Alert]:
    return [alert for alert in ALERTS if bits & alert.mask] if bits else []


def ranks(bits: Bits) -> NDArray[np.uint8]:
    """For each row, the place in the table of its most urgent alert. No alert comes last."""
    found, alerting = np.full(len(bits), len(ALERTS), np.uint8), np.flatnonzero(bits)
    having = [bits[alerting] & alert.mask > 0 for alert in ALERTS]
    found[alerting] = np.argmax(having, axis=0)
    return found


def count_alerts(bits: Bits) -> dict[str, int]:
    alerting = bits[bits > 0]
    return {alert.label: int(np.count_nonzero(alerting & alert.mask)) for alert in ALERTS}
