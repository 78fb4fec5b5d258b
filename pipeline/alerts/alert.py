"""What every alert declares about itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol


class Severity(StrEnum):
    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"  # a doubt about the model; the shipped Alertmanager routes it to nobody
    NOTICE = "notice"  # no fault: it is shown, but pages nobody and does not fail an audit

    def reaches(self, least: Severity) -> bool:
        order = list(Severity)
        return order.index(self) <= order.index(least)


class Evidence(Protocol):
    """A named tuple. One that a kernel makes has only floats, and at most `state.FIGURES`."""

    def describe(self) -> str:
        """Such as "is frozen: ...", with what was seen, against what, and the remedy."""
        ...

    def _asdict(self) -> dict[str, Any]: ...


@dataclass(frozen=True, order=True, kw_only=True)
class Alert:
    bit: int  # in a row's `active`, from 0 to 31. Rows are stored, so it must never change.
    label: str = field(compare=False)
    severity: Severity = field(compare=False, repr=False)
    evidence: Callable[..., Evidence] = field(compare=False, repr=False)
    # A kernel that gives an active alert's evidence from a row and a time.
    # None for an alert that Python raises: a stage keeps it, and lists it in `active_alerts`.
    gather: Callable[..., Evidence] | None = field(default=None, compare=False, repr=False)
    # The rest makes its Prometheus rule. In the summary, {feed} stands for the name.
    summary: str = field(compare=False, repr=False)
    remedy: str = field(compare=False, repr=False)
    wait: str = field(default="0s", compare=False, repr=False)  # the rule's `for`

    @property
    def mask(self) -> int:
        return 1 << self.bit
