"""Sparkplug B's edge nodes: a birth names their metrics, and later messages give only aliases."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...parsing.messages.envelopes import LONGEST_MESSAGE, UNREADABLE, Documents
from ...parsing.messages.field_rows import MOST_CHANNELS, MOST_FIELDS
from ...parsing.wire.sparkplug import members, parse_payload, rebirth_request, value_of
from .session import EdgeNode, MqttPosition

REBIRTH_PAUSE = 60.0  # seconds between requests to one node; it doubles while none is heeded
MOST_METRICS = 200_000  # whose aliases are remembered

_TOPIC = re.compile(r"spBv1\.0/([^/]+)/([ND])(BIRTH|DATA|DEATH)/([^/]+)(?:/([^/]+))?")
_STORED_A_SECOND = 5000  # metrics
_METRICS_A_RECORD = MOST_FIELDS // MOST_CHANNELS  # each may be an array
_NO_BIRTH = (
    "A Sparkplug node sent aliases whose birth was not heard. They are read once it is born "
    "again. Restart the node, or let `stalewise run` publish its request to spBv1.0/+/NCMD/+."
)


class SparkplugHost:
    """Decodes one connection's messages, and keeps the births in its position."""

    def __init__(
        self, position: MqttPosition, publish: Callable[[str, bytes], object] | None
    ) -> None:
        self._position, self._nodes, self._publish = position, position.edge_nodes, publish
        self._born: set[str] = set()  # the nodes whose latest birth cannot have been missed
        self._asked: dict[str, tuple[float, float]] = {}  # when, and the pause until the next time
        self._metrics = sum(node.size for node in self._nodes.values())
        self._changed, self._stored_at = False, 0.0

    def new_position(self, now: float) -> str | None:
        """It is stored whole, so the larger it is, the less often."""
        if not self._changed or now < self._stored_at + self._metrics // _STORED_A_SECOND:
            return None
        self._changed, self._stored_at = False, now
        return str(self._position)

    def decode(self, topics: Sequence[str], payloads: Sequence[bytes], now: float) -> Documents:
        documents: list[Any] = [None] * len(topics)
        notes: list[str] = []
        for index, (topic, sent) in enumerate(zip(topics, payloads, strict=True)):
            if not (parts := _TOPIC.fullmatch(topic)):
                continue
            group, level, verb, edge, device = parts.groups("")
            try:
                if len(sent) > LONGEST_MESSAGE or bool(device) != (level == "D"):
                    raise ValueError("no Sparkplug message")
                payload = parse_payload(sent, 16 * LONGEST_MESSAGE)
                documents[index] = self._records(f"{group}/{edge}", device, verb, payload)
            except ValueError:
                documents[index] = UNREADABLE
                continue
            unknown = UNREADABLE in documents[index]
            notes += [_NO_BIRTH] * (unknown and not notes)
            if verb != "DEATH" and (unknown or f"{group}/{edge}" not in self._born):
                self._ask_for_birth(group, edge, now)
        return Documents(documents, [""] * len(topics), notes)

    def _records(self, key: str, device: str, verb: str, payload: Any) -> list[Any]:
        node, name = self._nodes.get(key) or EdgeNode(), f"{key}/{device}".removesuffix("/")
        named = (it for it in payload.metrics if it.name == "bdSeq")
        session = next((it.long_value or it.int_value for it in named), None)
        if verb == "DEATH":  # the broker may send the will of a session after the next has begun
            stale = not device and None not in (session, node.session) and session != node.session
            return [] if stale and key in self._born else [{"edge": name, "state": "offline"}]
        if verb == "BIRTH":
            node = self._note_birth(key, device, session, payload)
        by_time: dict[int | None, list[dict[str, Any]]] = {}
        records: list[Any] = [{"edge": name, "state": "online"}] * (verb == "BIRTH")
        for path, metric in _named(payload.metrics, node.aliases.get(device, {})):
            if path is None:
                records.append(UNREADABLE)
                continue
            datatype = metric.datatype or node.datatypes.get(device, {}).get(path, 0)
            if (value := value_of(metric, datatype)) is not None:
                groups = by_time.setdefault(metric.timestamp or payload.timestamp or None, [{}])
                if path in groups[-1] or len(groups[-1]) == _METRICS_A_RECORD:
                    groups.append({})
                groups[-1][path] = value
        for time, groups in by_time.items():
            records += [{"edge": name, "timestamp": time, "metrics": each} for each in groups]
        return records

    def _note_birth(self, key: str, device: str, session: int | None, payload: Any) -> EdgeNode:
        """A node's birth voids all that it and its devices have said before."""
        before = self._nodes.pop(key, EdgeNode())
        self._metrics -= before.size
        node = before if device else EdgeNode(session)
        metrics = [(path, it) for path, it in _named(payload.metrics, {}) if path]
        node.aliases[device] = {it.alias: path for path, it in metrics if it.HasField("alias")}
        node.datatypes[device] = {path: it.datatype for path, it in metrics}
        if self._metrics + node.size <= MOST_METRICS:
            self._nodes[key], self._metrics = node, self._metrics + node.size
            if not device:
                self._born.add(key)
                self._asked[key] = self._asked.get(key, (0.0,))[0], REBIRTH_PAUSE
        self._changed = True
        return node

    def _ask_for_birth(self, group: str, edge: str, now: float) -> None:
        last, pause = self._asked.get(f"{group}/{edge}", (0.0, REBIRTH_PAUSE / 2))
        has_room = max(len(self._asked), self._metrics) < MOST_METRICS
        if self._publish and has_room and now >= last + pause:
            self._asked[f"{group}/{edge}"] = now, 2 * pause
            self._publish(f"spBv1.0/{group}/NCMD/{edge}", rebirth_request(now))


def _named(
    metrics: Any, aliases: dict[int, str], within: str = ""
) -> Iterator[tuple[str | None, Any]]:
    """Each metric with its name, or None. Those within a template are named by their path."""
    for metric in metrics:
        name = within + metric.name if type(metric.name) is str and metric.name else None
        name = name or (aliases.get(metric.alias) if metric.HasField("alias") else None)
        yield name, metric
        if name:
            yield from _named(members(metric), aliases, f"{name}/")
