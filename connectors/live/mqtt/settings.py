"""What a user declares about an MQTT source."""

from __future__ import annotations

from ...parsing.messages import MessageMapping
from ..credentials import Secret, Tls
from ..source import Source, SourceContext
from .connection import check_broker


class MqttSettings(MessageMapping, frozen=True, kw_only=True):
    url: str
    topics: tuple[str, ...]
    client_id: str | None = None
    rebirth: bool = True  # ask a Sparkplug node for the birth that names its metrics
    username: str | None = None
    password: Secret | None = None
    tls: Tls | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_broker(self)
        if not self.topics or not all(map(_is_filter, self.topics)):
            raise ValueError("give topics such as home/+/power or home/#, with # only at the end")

    def open_source(self, name: str) -> Source[SourceContext]:
        from .subscriber import MqttSource

        return MqttSource(self)


def _is_filter(topic: str) -> bool:
    *levels, last = topic.split("/")
    plain = [level for level in (*levels, last.replace("#", "+", last == "#")) if level != "+"]
    return 0 < len(topic.encode()) < 2**16 and not any(
        {*level} & {"+", "#", "\0"} for level in plain
    )
