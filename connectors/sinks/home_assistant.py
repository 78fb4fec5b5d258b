"""The service's present state, kept on an MQTT broker as retained messages."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

from ..live.credentials import Secret, Tls
from ..live.mqtt.connection import Broker, check_broker
from ..live.source import SourceDown
from .discovery import Discovery, topics_of
from .sink import FleetState, Patterns

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

# Seconds for which an earlier run's entity stays, as its feed may come with a Kafka partition.
ORPHAN_GRACE = 60.0

_TIMEOUT = 10.0  # seconds for the broker to answer


class HomeAssistantSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str
    username: str | None = None
    password: Secret | None = None
    tls: Tls | None = None
    client_id: str = ""  # by default, the broker chooses
    feeds: Patterns = "*"
    max_feeds: Annotated[int, Meta(ge=1, le=5000)] = 500
    every: Annotated[float, Meta(ge=0.1, le=86400)] = 10.0  # seconds
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z")] = "homeassistant"

    def __post_init__(self) -> None:
        check_broker(self)

    def open_state_sink(self, name: str) -> HomeAssistantSink:
        return HomeAssistantSink(self, name)


class HomeAssistantSink:
    def __init__(self, settings: HomeAssistantSettings, name: str) -> None:
        self._settings, self._broker = settings, Broker(settings)
        self._discovery = Discovery(settings.discovery_prefix, name)

    @contextmanager
    def connect(self) -> Generator[Callable[[FleetState | None], None]]:
        """Nothing is published before the first snapshot, so a trial leaves no trace."""
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client_id = self._settings.client_id
        client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.will_set(self._discovery.availability, "offline", 1, retain=True)
        mirror = _Mirror(client, self._discovery, self._settings.url)
        with self._broker.connected(client), mirror.running():
            yield mirror.write


class _Mirror:
    """One connection. It sends what has changed, and so everything after a new connection."""

    def __init__(self, client: Client, discovery: Discovery, url: str) -> None:
        self._client, self._discovery, self._url = client, discovery, url
        self._sent: dict[str, bytes] = {}
        self._inherited: list[str] = []  # configurations that the broker had already
        self._answered, self._failure = Event(), "did not answer"
        self._began = time.monotonic()
        client.on_connect, client.on_message = self._on_connect, self._on_message

    @contextmanager
    def running(self) -> Generator[None]:
        self._client.loop_start()
        try:
            self._answered.wait(_TIMEOUT)
            self.write(None)
            self._client.subscribe(self._discovery.configs)
            yield
        finally:
            if self._sent:  # a broker drops the will of a client that says goodbye
                with suppress(SourceDown):
                    self._publish({self._discovery.availability: b"offline"})
            self._client.disconnect()
            self._client.loop_stop()

    def write(self, snapshot: FleetState | None) -> None:
        if not self._client.is_connected():
            raise SourceDown(f"{self._url} {self._failure}")
        if snapshot is None:
            return
        wanted = self._discovery.messages(snapshot) | {self._discovery.availability: b"online"}
        known = list(self._sent)
        while self._inherited and time.monotonic() > self._began + ORPHAN_GRACE:
            known += topics_of(self._inherited.pop())
        removed = {topic: b"" for topic in known if topic not in wanted}
        changed = {topic: it for topic, it in wanted.items() if self._sent.get(topic) != it}
        self._publish(removed | changed)
        self._sent = wanted

    def _publish(self, messages: dict[str, bytes]) -> None:
        sent = [self._client.publish(*message, qos=1, retain=True) for message in messages.items()]
        for each in sent:
            with suppress(RuntimeError):  # paho's way to say that the connection has gone
                each.wait_for_publish(_TIMEOUT)
                if each.is_published():
                    continue
            raise SourceDown(f"{self._url} did not acknowledge what was published")

    def _on_connect(self, _: Client, __: None, ___: Any, reason: Any, ____: Any) -> None:
        refusal = f"refused the connection: {reason}"
        self._failure = refusal if reason.is_failure else "closed the connection"
        self._answered.set()

    def _on_message(self, _: Client, __: None, message: MQTTMessage) -> None:
        if message.retain:
            self._inherited.append(message.topic)
