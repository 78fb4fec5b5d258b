"""Alerts in words: what was seen, against what, and the remedy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..wording import counted, rounded, spoken
from .record import DISSIPATIVE, Alert, Evidence, Log


class Finding(NamedTuple):
    time: float
    feed: str  # or role
    alert: Alert
    evidence: Evidence

    @property
    def message(self) -> str:
        state = (
            "is past its threshold" if self.alert == Alert.THRESHOLD else f"is {self.alert.label}"
        )
        return f"{self.feed} {state}: {_WORDS[self.alert](*self.evidence)}"


def read_logs(logs: Iterable[Log], names: Sequence[str]) -> list[Finding]:
    return sorted(
        Finding(time, names[int(slot)], Alert(int(alert)), (seen, against, third, fourth))
        for log in logs
        if log[0, 0]
        for slot, time, alert, seen, against, third, fourth in log[1 : int(log[0, 0]) + 1].tolist()
    )


def _saturated(lasted: float, longest: float, readings: float, role: float) -> str:
    before = f"longest before: {spoken(longest)}" if longest else "it has never let go"
    if role == 0.0:
        heard = f"all {readings:,.0f} readings were ON" if readings > 1 else "no OFF has come"
        return (
            f"it has been ON for {spoken(lasted)} ({before}), and {heard}. "
            "Check the detector, and that its OFFs get through."
        )
    pole, said = ("below -0.9", "OFF") if role < 0.0 else ("above +0.9", "ON")
    remedy = "Check its detectors and thresholds."
    if role != DISSIPATIVE:
        remedy = "If its feeds only ever say one thing, make the role dissipative."
    return (
        f"z has stayed {pole} for {spoken(lasted)} ({before}), "
        f"on {counted(int(readings), 'reading')} of {said}. {remedy}"
    )


def _inverted(auc: float, rounded_auc: float, scored: float, _: float) -> str:
    against = f"its AUC against the reference is {auc:.2f} over {scored:,.0f} readings"
    if abs(rounded_auc - 0.5) < 0.1:
        return (
            f"{against}, but {rounded_auc:.2f} with z rounded to two decimals. The score rests on "
            "ripples in a belief that hardly moves: distrust it, and let the role relax sooner."
        )
    return f"{against}, where 0.5 is chance. Flip the polarity of its feeds."


def _frozen(run: float, longest: float, value: float, _: float) -> str:
    return (
        f"the last {run:,.0f} readings were all {value:.12g} (longest run before: {longest:,.0f}). "
        "Check the sensor, and whether something on the way is serving a cached value."
    )


def _stale(silence: float, longest: float, pace: float, _: float) -> str:
    usual = (
        f"usual gap: {spoken(pace)}, longest before: {spoken(longest)}"
        if pace
        else "past twice its hold"
    )
    return f"nothing has come for {spoken(silence)} ({usual}). Check its power, link and source."


def _starved(waited: float, *_: float) -> str:
    return (
        f"it is declared, and has heard nothing in {spoken(waited)}. "
        "Check the spelling of the name, and the source that should carry it."
    )


def _miscalibrated(missed: float, *_: float) -> str:
    return (
        f"its 90% interval has lately missed {missed:.0%} of readings, where 10% is promised. "
        "Distrust its intervals, and look for a change in the feed or a wrong declaration."
    )


def _unskilled(lost: float, *_: float) -> str:
    return (
        f"it has lately lost to persistence on {lost:.0%} of readings, by more than chance allows. "
        "Prefer the last value, and look for a change in the feed or a wrong declaration."
    )


def _threshold(probability: float, below: float, above: float, last: float) -> str:
    sides = ((below, "below"), (above, "above"))
    limits = " or ".join(
        f"{side} {rounded(limit, 12)}" for limit, side in sides if math.isfinite(limit)
    )
    return (
        f"it is {limits} with probability {probability:.0%} (last reading: {last:.12g}). "
        "Take a fresh reading, or act on it."
    )


_WORDS = {
    Alert.SATURATED: _saturated,
    Alert.INVERTED: _inverted,
    Alert.FROZEN: _frozen,
    Alert.STALE: _stale,
    Alert.STARVED: _starved,
    Alert.MISCALIBRATED: _miscalibrated,
    Alert.UNSKILLED: _unskilled,
    Alert.THRESHOLD: _threshold,
}
