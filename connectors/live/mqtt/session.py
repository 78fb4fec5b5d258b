"""What an MQTT source keeps across restarts, as its position."""

from __future__ import annotations

import msgspec


class EdgeNode(msgspec.Struct):
    """What a Sparkplug node's births said, by device. The node's own metrics are under ""."""

    session: int | None = None  # its bdSeq
    aliases: dict[str, dict[int, str]] = {}
    datatypes: dict[str, dict[str, int]] = {}

    @property
    def size(self) -> int:
        return sum(1 + len(metrics) for metrics in self.datatypes.values())


class MqttPosition(msgspec.Struct):
    topics: tuple[str, ...] = ()  # subscriptions outlive a change of settings
    edge_nodes: dict[str, EdgeNode] = {}

    @classmethod
    def parse(cls, text: str) -> MqttPosition:
        """Up to 0.2.0 it was the list of topics."""
        found = msgspec.json.decode(text, type=cls | tuple[str, ...])
        return cls(found) if isinstance(found, tuple) else found

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()
