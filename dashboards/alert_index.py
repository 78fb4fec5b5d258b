"""Which feeds and roles have which alerts, and which of them come first."""

from __future__ import annotations

from collections.abc import Callable
from operator import eq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..pipeline.alerts.alert import Alert
from ..pipeline.alerts.table import ALERTS
from ..pipeline.steps import Steps, finished
from ..pipeline.views.view import View

Bits = NDArray[np.uint32]
IsMuted = Callable[[str, str], bool]  # given a feed and an alert's label

_ALERTS_IN_A_STEP = 8192


class Verdicts(NamedTuple):
    """Which alerts were muted, by the slots of that time."""

    names: list[str]
    judged: Bits
    muted: Bits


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

    def mute(self, is_muted: IsMuted, earlier: Verdicts | None = None) -> Bits:
        """Take these alerts out of `bits`, and give them. Earlier verdicts are not asked again."""
        judged, muted = np.zeros((2, len(self.bits)), np.uint32)
        if earlier:
            unmoved = np.flatnonzero(np.fromiter(map(eq, earlier.names, self._names), np.bool_))
            judged[unmoved], muted[unmoved] = earlier.judged[unmoved], earlier.muted[unmoved]
        muted &= self.bits
        muted |= finished(_muted(self.bits & ~judged, self.name, is_muted))
        self.bits &= ~muted
        return muted

    def name(self, row: int) -> str:
        return self._names[row] if row < self.slotted else self.unslotted[row - self.slotted]


def judge_in_steps(view: View, is_muted: IsMuted) -> Steps[Verdicts]:
    """Most of the work of `AlertIndex.mute`, done beforehand."""
    names, bits = list(view.names), view.alert_bits.copy()
    return Verdicts(names, bits, (yield from _muted(bits, names.__getitem__, is_muted)))


def _muted(bits: Bits, name: Callable[[int], str], is_muted: IsMuted) -> Steps[Bits]:
    muted = np.zeros_like(bits)
    for alert in ALERTS:
        rows = np.flatnonzero(bits & alert.mask)
        for first in range(0, len(rows), _ALERTS_IN_A_STEP):
            yield
            part = rows[first : first + _ALERTS_IN_A_STEP].tolist()
            muted[[row for row in part if is_muted(name(row), alert.label)]] |= alert.mask
    return muted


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
