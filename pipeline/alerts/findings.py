"""An alert that was raised about one feed or role."""

from __future__ import annotations

from typing import NamedTuple

from .alert import Alert, Evidence


class Finding(NamedTuple):
    time: float
    feed: str  # or role
    alert: Alert
    evidence: Evidence
    cause: str = ""  # a key that the feeds of one device's or gateway's outage share
    cause_message: str = ""  # the sentence that tells them as one, if there are several

    @property
    def message(self) -> str:
        return f"{self.feed} {self.evidence.describe()}"


class Cleared(NamedTuple):
    time: float
    feed: str
    alert: Alert
