"""A request for a silence or a maintenance window, and how one is shown."""

from __future__ import annotations

import secrets
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta

from ...pipeline.alerts.table import ALERTS
from ...pipeline.names import plain_name
from ...pipeline.readings import LONGEST_FEED_NAME, InputError
from ...pipeline.wording import duration, moment, quote
from ...storage.silences import DAY, SilenceRule
from ..advice_query import read_moment

LONGEST = 3660 * DAY  # for a length, a period, or the wait for a start

Comment = Annotated[str, Meta(max_length=1000)]


class SilenceRequest(msgspec.Struct, forbid_unknown_fields=True):
    feeds: Annotated[str, Meta(min_length=1, max_length=LONGEST_FEED_NAME)]
    length: str | float | None = msgspec.field(default=None, name="for")
    start: str | float | None = msgspec.field(default=None, name="from")
    until: str | float | None = None
    every: str | float | None = None
    zone: str = "UTC"
    alerts: tuple[str, ...] = ()
    comment: Comment = ""

    def silence(self, now: float) -> SilenceRule:
        try:
            zone = ZoneInfo(self.zone)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise InputError(f"zone: {quote(self.zone)} is no zone like Europe/Berlin.") from error
        for label in self.alerts:
            check_label("alerts", label)
        if (self.length is None) == (self.until is None):
            raise InputError('Give either "for", such as "2h", or "until", a time.')
        start = now if self.start is None else read_moment("from", str(self.start), zone).after(now)
        if self.length is None:
            length = read_moment("until", str(self.until), zone).after(now) - start
        else:
            length = _seconds("for", self.length)
        every = None if self.every is None else _seconds("every", self.every)
        if length <= 0:
            raise InputError(f"It must end after its start, which is {moment(start)}.")
        if max(length, abs(start - now), every or 0) > LONGEST:
            raise InputError("A silence may reach ten years from now at most.")
        if every is None and start + length <= now:
            raise InputError(f"That silence ended at {moment(start + length)}.")
        if every is not None and every <= max(length, 60):
            raise InputError("every: it must be over a minute, and longer than the window itself.")
        key, alerts = secrets.token_hex(4), tuple(sorted(set(self.alerts)))
        pattern = plain_name(self.feeds)
        return SilenceRule(key, pattern, start, length, alerts, every, self.zone, self.comment)


def check_label(key: str, label: str) -> None:
    if label not in (labels := [alert.label for alert in ALERTS]):
        raise InputError(f"{key}: {quote(label)} is not one of {', '.join(labels)}.")


def describe_silence(silence: SilenceRule, now: float) -> dict[str, Any]:
    start, end = silence.window(now)
    shown = {key: getattr(silence, key) for key in ("id", "feeds", "alerts", "every", "zone")}
    when = {"from": start, "until": end, "active": silence.holds(now)}
    return shown | when | {"comment": silence.comment}


def _seconds(key: str, given: str | float) -> float:
    try:
        return duration(given) if isinstance(given, str) else given
    except ValueError as error:
        raise InputError(f"{key}: {error}") from error
