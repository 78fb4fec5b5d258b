"""`parted`: a member of a group no longer agrees with the others. `groups.parting` raises it."""

from __future__ import annotations

from typing import NamedTuple

from ...wording import rounded
from ..alert import Alert, Severity

REMEDY = "Check its calibration and its placing. The group has stopped leaning on it."


class Disagreement(NamedTuple):
    value: float  # its mean over three hours
    expected: float
    usual: float  # difference between the two
    neighbours: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"has parted from its group: it reads {rounded(self.value, 4)} where "
            f"{', '.join(self.neighbours) or 'its neighbours'} would put it at "
            f"{rounded(self.expected, 4)} (usual difference: {rounded(self.usual, 2)}). {REMEDY}"
        )


ALERT = Alert(
    bit=25,
    label="parted",
    severity=Severity.WARNING,
    evidence=Disagreement,
    summary="{feed} no longer agrees with its group",
    remedy=REMEDY,
)
