"""The text of notifications. The link comes early, as a receiver may cut the end off."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from urllib.parse import quote

import msgspec

from ...connectors.sinks.notify import Notification, Tone
from ...pipeline.alerts.alert import Severity
from ...pipeline.wording import counted, moment, printable, spoken

DOWN = "down"  # the alert of a source or of the state, neither of which has a page
CLEARED, MOVED = "cleared", "moved"  # why an alert ended; one that moved is another worker's now

_MOST_LINES, _MOST_NAMES = 10, 100
_TONES: dict[Severity, Tone] = {Severity.CRITICAL: "failure", Severity.WARNING: "warning"}


class IncidentAlert(msgspec.Struct):
    """One alert about one feed, role or source."""

    time: float
    feed: str
    alert: str
    severity: Severity
    message: str
    cause: str = ""  # the same for all the alerts of one device's or gateway's outage
    cause_message: str = ""
    episode: int | None = None  # in the history of alerts
    ended: float | None = None
    reason: str = CLEARED
    silenced: bool = False  # when it was last due to be told

    @property
    def key(self) -> str:
        return alert_key(self.alert, self.feed)


def alert_key(alert: str, feed: str) -> str:
    return f"{alert} {feed}"


def raised(causes: Sequence[Sequence[IncidentAlert]], page: str) -> Notification:
    members = [member for cause in causes for member in cause]
    feeds = list(dict.fromkeys(member.feed for member in members))
    kinds = ", ".join(kind for kind, _ in Counter(each.alert for each in members).most_common())
    title = f"{feeds[0] if len(feeds) == 1 else counted(len(feeds), 'feed')}: {kinds}"
    first, *others = (cause[-1].cause_message or cause[0].message for cause in causes)
    link = _link(page, [member.key for member in members])
    lines = [first, f"Raised {moment(min(each.time for each in members))}.", link]
    lines += others[:_MOST_LINES]
    if len(feeds) > 1:
        lines.append(f"Feeds: {_names(feeds)}")
    gravest = min((member.severity for member in members), key=list(Severity).index)
    return _notification(title, lines, _TONES.get(gravest, "info"))


def all_clear(
    subject: str, cleared: Mapping[str, str], began: float, ended: float, page: str
) -> Notification:
    """`cleared` says why each alert ended, by its key. A feed that was removed did not recover."""
    word = "Cleared" if CLEARED in cleared.values() else "Ended"
    when = f"{word} {moment(ended)}, after {spoken(max(ended - began, 0.0))}."
    lines = [when, _link(page, cleared), f"Feeds: {_with_reasons(cleared)}"]
    return _notification(f"{word}: {subject}", lines, "success" if word == "Cleared" else "info")


def partly_clear(
    subject: str, cleared: Mapping[str, str], left: Collection[str], page: str
) -> Notification:
    lines = [_link(page, left), f"Still active: {_names(map(_feed, left))}"]
    lines.append(f"Cleared: {_with_reasons(cleared)}")
    return _notification(f"{len(cleared):,} cleared, {len(left):,} left: {subject}", lines, "info")


def trial_message(receiver: str, page: str) -> Notification:
    lines = [f"This is a trial of [{receiver}], sent by stalewise check.", page]
    return _notification("stalewise: a trial", lines, "info")


def _notification(title: str, lines: Sequence[str], tone: Tone) -> Notification:
    return Notification(printable(title), "\n".join(map(printable, lines)), tone)


def _feed(key: str) -> str:
    return key.partition(" ")[2]


def _link(page: str, keys: Collection[str]) -> str:
    key = next(iter(keys))
    alone = len(set(map(_feed, keys))) == 1 and key != alert_key(DOWN, _feed(key))
    return f"{page}/#feed={quote(_feed(key), safe='')}" if alone else f"{page}/"


def _with_reasons(cleared: Mapping[str, str]) -> str:
    return _names(_feed(key) + f" ({why})" * (why != CLEARED) for key, why in cleared.items())


def _names(feeds: Iterable[str]) -> str:
    names = sorted(set(feeds))
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)
