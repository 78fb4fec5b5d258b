"""`inverted`: a role runs against its reference, or its score rests on ripples."""

from __future__ import annotations

from typing import NamedTuple

from ....simd.compiling import kernel
from ...beliefs.on_off.role_score import aucs
from ...detectors.state import Log, clear_alert, raise_alert
from ...fleet.row import Feed
from ..alert import Alert, Severity

BIT = 1
FEWEST_OF_EACH = 30  # reference readings of ON, and of OFF
FEWEST_FLIPS = 3  # each way, since one run of each state proves nothing


class Discrimination(NamedTuple):
    auc: float
    rounded_auc: float  # with z rounded to two decimals
    readings: float

    def describe(self) -> str:
        seen = (
            f"is inverted: its AUC against the reference is {self.auc:.2f} "
            f"over {self.readings:,.0f} readings"
        )
        if abs(self.rounded_auc - 0.5) >= 0.1:
            return f"{seen}, where 0.5 is chance. Flip the polarity of its feeds."
        return (
            f"{seen}, but {self.rounded_auc:.2f} with z rounded to two decimals. The score rests "
            "on ripples in a belief that hardly moves: distrust it, and let the role relax sooner."
        )


@kernel
def gather(row: Feed, time: float) -> Discrimination:
    scores = row.model.role.truth
    auc, rounded = aucs(scores)
    return Discrimination(float(auc), float(rounded), float(scores.ons + scores.offs))


ALERT = Alert(
    bit=BIT,
    label="inverted",
    severity=Severity.WARNING,
    evidence=Discrimination,
    gather=gather,
    summary="{feed} runs against its reference, or its score rests on ripples",
    remedy="Check the polarity of its feeds, and distrust its score.",
)


@kernel
def note_reference(row: Feed, slot: int, time: float, log: Log) -> None:
    scores = row.model.role.truth
    flips = min(scores.turned_on, scores.turned_off)
    if min(scores.ons, scores.offs) < FEWEST_OF_EACH or flips < FEWEST_FLIPS:
        return
    seen = gather(row, time)
    if seen.auc < 0.35 or (seen.auc > 0.7 and seen.rounded_auc < 0.55):
        raise_alert(row.health, slot, BIT, time, seen, log)
    elif seen.auc > 0.45 and (seen.auc < 0.6 or seen.rounded_auc > 0.6):
        clear_alert(row.health, BIT)
