"""The history of alerts: when each began and ended, and who has acknowledged it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count, groupby
from sqlite3 import Connection
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import msgspec

from ..pipeline.alerts.findings import Finding
from .database import Database
from .silences import Covers

MOST_ENDED = 100_000  # episodes; active ones are all kept
_PRUNE_EVERY = 1000  # endings
_ACKNOWLEDGED_AT_ONCE = 5000

# All but the first say that the alert ended with no recovery.
Reason = Literal["cleared", "forgotten", "reset", "renamed", "expired", "evicted", "moved"]
Change = Literal["raised", "cleared"]

_SEQUENCES: dict[str, Change] = {"id": "raised", "closed": "cleared"}
# `id` and `closed` come from one counter, which so orders all beginnings and endings.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS episodes (
    id INTEGER PRIMARY KEY, feed TEXT, alert TEXT, severity TEXT, began REAL, message TEXT,
    evidence BLOB, cause TEXT, cause_message TEXT, recorded REAL, ended REAL, reason TEXT,
    acknowledged REAL, comment TEXT DEFAULT '', closed INTEGER, forgotten INTEGER DEFAULT 0
);
CREATE UNIQUE INDEX IF NOT EXISTS active ON episodes (feed, alert) WHERE closed IS NULL;
CREATE INDEX IF NOT EXISTS by_feed ON episodes (feed, alert, ended);
CREATE INDEX IF NOT EXISTS by_ending ON episodes (closed);
CREATE INDEX IF NOT EXISTS acknowledged ON episodes (cause) WHERE closed IS NULL AND acknowledged;
"""
# Kafka's messages are read again after a crash, and raise again what is already here.
# A late member of an acknowledged outage is acknowledged too.
_BEGIN = """
INSERT OR IGNORE INTO episodes
    (id, feed, alert, severity, began, message, evidence, cause, cause_message, recorded,
    acknowledged)
SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, (
    SELECT acknowledged FROM episodes
    WHERE cause = ?8 AND ?8 != '' AND closed IS NULL AND acknowledged
) WHERE NOT EXISTS (
    SELECT 1 FROM episodes WHERE feed = ?2 AND alert = ?3 AND ended >= ?5
    AND (ended > ?5 OR began = ?5) AND reason = 'cleared' AND NOT forgotten
)
"""
_END = """
UPDATE episodes
SET closed = ?1, ended = CASE WHEN ?2 > began THEN ?2 ELSE max(?5, began) END, reason = ?6
WHERE feed = ?3 AND alert = ?4 AND closed IS NULL AND (began <= max(?2, ?5) OR ?6 != 'cleared')
"""
_NEXT_OF_CAUSE = """
SELECT id FROM episodes NOT INDEXED WHERE id > ?1 AND closed IS NULL
AND (id = ?2 OR (cause = ?3 AND cause != '')) ORDER BY id LIMIT ?4
"""
_ACKNOWLEDGE = f"UPDATE episodes SET acknowledged = ?5, comment = ?6 WHERE id IN ({_NEXT_OF_CAUSE})"
_CAUSES = """
SELECT cause, feeds, active, first, cause_message FROM episodes JOIN (
    SELECT max(id) FILTER (WHERE cause_message != '') AS latest, min(began) AS first,
        count(DISTINCT feed) AS feeds, count(DISTINCT feed) FILTER (WHERE closed IS NULL) AS active
    FROM episodes WHERE cause != '' AND {} GROUP BY cause
) ON id = latest ORDER BY first DESC LIMIT 100
"""
_BY_CAUSE = """
SELECT count(*) OVER (), coalesce(max(id) FILTER (WHERE closed IS NULL), max(id)) AS latest,
    max(id) FILTER (WHERE cause_message != ''), min(began) AS first, max(ended),
    count(DISTINCT feed), count(DISTINCT feed) FILTER (WHERE closed IS NULL) AS active
FROM episodes WHERE {} GROUP BY CASE WHEN cause = '' OR ? THEN id ELSE cause END
ORDER BY active = 0, CASE WHEN active THEN first ELSE max(ended) END DESC, latest DESC
LIMIT ? OFFSET ?
"""
_RENAME = """
UPDATE OR IGNORE episodes SET feed = ?2, message = ?2 || substr(message, length(?1) + 1)
WHERE feed = ?1 AND NOT forgotten
"""


class Episode(msgspec.Struct):
    """One alert on one feed or role, from when it was raised until it ended."""

    id: int
    feed: str
    alert: str
    severity: str
    began: float
    ended: float | None
    reason: Reason | None
    message: str
    cause: str  # the same for the alerts of one outage, and otherwise empty
    cause_message: str  # of that outage, if other feeds share it
    recorded: float  # by the wall clock
    acknowledged: float | None
    comment: str
    evidence: dict[str, Any]

    def json(self, silenced: bool = False) -> dict[str, Any]:
        return msgspec.structs.asdict(self) | {"active": self.ended is None, "silenced": silenced}


_COLUMNS = ", ".join(Episode.__struct_fields__)


class Filters(TypedDict, total=False):
    active: bool
    feeds: str  # a pattern
    feed: str
    text: str  # a part of the name, in any case
    alert: str
    cause: str
    since: float  # it had not ended by then


_FILTERS = {
    "active": "(closed IS NULL) = ?",
    "feeds": "feed GLOB replace(?, '[', '[[]')",
    "feed": "feed = ?",
    "text": "feed GLOB ?",
    "alert": "alert = ?",
    "cause": "cause = ?",
    "since": "(ended IS NULL OR ended >= ?)",
}


class Ending(NamedTuple):
    time: float  # when it ended, if that is after it began
    feed: str
    alert: str
    noticed: float  # or else this
    reason: Reason = "cleared"


class EpisodeGroup(NamedTuple):
    """The alerts of one outage, or one alert that is part of none."""

    episode: Episode  # the latest, with the times and the latest words of them all
    feeds: int
    active_feeds: int


class Event(NamedTuple):
    sequence: int
    kind: Change
    episode: Episode  # as it is now


class AlertLog:
    """For any thread. A failure to write is an OSError, and changes nothing."""

    def __init__(self, database: Database) -> None:
        self._transaction, self._snapshot = database.transaction, database.snapshot
        with self._transaction() as sql:
            sql.executescript(_SCHEMA)
        self._sequence = count(self.last_sequence + 1)
        self._unpruned = _PRUNE_EVERY

    @property
    def last_sequence(self) -> int:
        [(raised,)] = self._rows("SELECT max(id) FROM episodes")
        [(cleared,)] = self._rows("SELECT max(closed) FROM episodes")
        return max(raised or 0, cleared or 0)

    @property
    def changes(self) -> int:
        """A number that grows with every write."""
        with self._transaction() as sql:
            return sql.total_changes

    @property
    def last_recorded(self) -> float | None:
        """The wall clock when an alert was last raised."""
        rows = self._rows("SELECT recorded FROM episodes ORDER BY id DESC LIMIT 1")
        return rows[0][0] if rows else None

    def record(self, changes: Sequence[Finding | Ending], wall: float) -> list[Finding]:
        """In their order, but for what the log already has. Gives the findings that were new."""
        if not changes:
            return []
        with self._transaction() as sql:
            numbered: dict[int, Any] = {next(self._sequence): each for each in changes}
            for kind, run in groupby(numbered.items(), lambda item: type(item[1])):
                if kind is Ending:
                    rows = [(number, *each) for number, each in run]
                    self._unpruned += sql.executemany(_END, rows).rowcount
                else:
                    sql.executemany(_BEGIN, ((n, *_columns(each), wall) for n, each in run))
            added = sql.execute("SELECT id FROM episodes WHERE id >= ?", [min(numbered)]).fetchall()
            if self._unpruned >= _PRUNE_EVERY:
                last = "SELECT closed FROM episodes ORDER BY closed DESC LIMIT 1 OFFSET ?"
                sql.execute(f"DELETE FROM episodes WHERE closed <= ({last})", [MOST_ENDED])
                self._unpruned = 0
        return [numbered[number] for (number,) in added]

    def end_all(self, feeds: Iterable[str], now: float, reason: Reason) -> None:
        """End these feeds' alerts. A forgotten feed's are also left out of `find` from now on."""
        feeds, query = list(feeds), "SELECT alert FROM episodes WHERE feed = ? AND closed IS NULL"
        active = [(feed, alert) for feed in feeds for (alert,) in self._rows(query, feed)]
        self.record([Ending(now, feed, alert, now, reason) for feed, alert in active], now)
        if reason == "forgotten":
            with self._transaction() as sql:
                sql.executemany("UPDATE episodes SET forgotten = 1 WHERE feed = ?", zip(feeds))

    def rename(self, old: str, new: str, now: float) -> None:
        """Where both have one alert active, that of the old name ends."""
        with self._transaction() as sql:
            sql.execute(_RENAME, [old, new])
        self.end_all([old], now, "renamed")
        with self._transaction() as sql:
            sql.execute(_RENAME, [old, new])

    def acknowledge(self, episode: int, time: float | None, comment: str = "") -> None:
        """It and the other active alerts of its cause. With no time, that is withdrawn."""
        if (named := self.get(episode)) is None or named.ended is not None:
            return
        part = [0, episode, named.cause, _ACKNOWLEDGED_AT_ONCE]  # so the engine may write between
        while last := self._rows(f"SELECT max(id) FROM ({_NEXT_OF_CAUSE})", *part)[0][0]:
            with self._transaction() as sql:
                sql.execute(_ACKNOWLEDGE, [*part, time, comment])
            part[0] = last

    def acknowledged(self) -> set[tuple[str, str]]:
        """The feed and label of each active alert that is."""
        where = "INDEXED BY acknowledged WHERE closed IS NULL AND acknowledged"
        with self._snapshot() as sql:
            return set(sql.execute(f"SELECT feed, alert FROM episodes {where}"))

    def muting(self, silenced: Covers | None) -> Covers | None:
        """Tells what is acknowledged or silenced. None if nothing is."""
        if not (acknowledged := self.acknowledged()):
            return silenced
        return lambda *alert: alert in acknowledged or bool(silenced and silenced(*alert))

    def active_after(self, episode: int, limit: int) -> list[tuple[int, str, str]]:
        """The id, feed and label of the next active alerts."""
        where = "closed IS NULL AND id > ? ORDER BY id LIMIT ?"
        return self._rows(f"SELECT id, feed, alert FROM episodes WHERE {where}", episode, limit)

    def get(self, episode: int) -> Episode | None:
        with self._snapshot() as sql:
            return next(iter(_episodes(sql, "id = ?", episode)), None)

    def find(
        self, limit: int = 1000, offset: int = 0, **filters: Unpack[Filters]
    ) -> tuple[int, list[Episode]]:
        """How many match, and some of them: the active first, and then the latest first."""
        where, values = _where(filters)
        order = "ORDER BY closed IS NOT NULL, began DESC, id DESC"
        page = f"id IN (SELECT id FROM episodes WHERE {where} {order} LIMIT ? OFFSET ?) {order}"
        with self._snapshot() as sql:
            [(total,)] = sql.execute(f"SELECT count(*) FROM episodes WHERE {where}", values)
            return total, _episodes(sql, page, *values, limit, offset)

    def by_cause(
        self, limit: int, offset: int = 0, **filters: Unpack[Filters]
    ) -> tuple[int, list[EpisodeGroup]]:
        """As `find`, with each outage as one, unless the filters ask for one outage's alerts."""
        (where, values), groups = _where(filters), []
        with self._snapshot() as sql:
            values += "cause" in filters, limit, offset
            rows = sql.execute(_BY_CAUSE.format(where), values).fetchall()
            for _, latest, told, began, ended, feeds, active in rows:
                [episode] = _episodes(sql, "id = ?", latest)
                episode.began, episode.ended = began, None if active else ended
                if told not in (None, latest):
                    episode.cause_message = _episodes(sql, "id = ?", told)[0].cause_message
                groups.append(EpisodeGroup(episode, feeds, active))
        return rows[0][0] if rows else 0, groups

    def causes(self, **filters: Unpack[Filters]) -> list[dict[str, Any]]:
        """The latest outages among the alerts that match, each in its latest words."""
        where, values = _where(filters)
        keys = "cause", "feeds", "active", "began", "message"
        rows = self._rows(_CAUSES.format(where), *values)
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def events(self, after: int, limit: int = 1000) -> list[Event]:
        """The beginnings and endings that follow this sequence number, in order."""
        query = f"SELECT {{0}}, {_COLUMNS} FROM episodes WHERE {{0}} > ? ORDER BY {{0}} LIMIT ?"
        with self._snapshot() as sql:
            events = [
                Event(sequence, kind, _episode(row))
                for column, kind in _SEQUENCES.items()
                for sequence, *row in sql.execute(query.format(column), [after, limit])
            ]
        return sorted(events)[:limit]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._snapshot() as sql:
            return sql.execute(query, values).fetchall()


def _episodes(sql: Connection, where: str, *values: object) -> list[Episode]:
    rows = sql.execute(f"SELECT {_COLUMNS} FROM episodes WHERE {where}", values)
    return list(map(_episode, rows))


def _where(filters: Filters) -> tuple[str, list[object]]:
    tests = [_FILTERS[key] for key in filters]
    if filters.get("active"):
        tests.append("closed IS NULL")  # in this form it uses the index
    values = [_holding(str(value)) if key == "text" else value for key, value in filters.items()]
    return " AND ".join(["NOT forgotten", *tests]), values


def _holding(text: str) -> str:
    """A pattern for this text in any case. SQLite itself knows the cases of ASCII alone."""
    cases = ("".join({it for it in (char, char.upper()) if len(it) == 1}) for char in text)
    return f"*{''.join(each if each in ']^' else f'[{each}]' for each in cases)}*"


def _columns(finding: Finding) -> tuple[object, ...]:
    evidence = msgspec.json.encode(finding.evidence._asdict(), enc_hook=_plain)
    what = finding.feed, finding.alert.label, finding.alert.severity.value, finding.time
    return *what, finding.message, evidence, finding.cause, finding.cause_message


def _plain(number: Any) -> object:
    return number.tolist()


def _episode(row: Sequence[Any]) -> Episode:
    *fields, evidence = row
    return Episode(*fields, evidence=msgspec.json.decode(evidence))  # pyright: ignore[reportCallIssue]
