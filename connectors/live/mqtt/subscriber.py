"""MQTT as a source: QoS 1 on a persistent session, acknowledged once a message is on disk."""

from __future__ import annotations

import math
import secrets
import selectors
import time
from itertools import compress
from typing import TYPE_CHECKING, Any

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from ....pipeline.readings import InputError
from ...extras import needing_extra
from ...parsing.messages import Envelope, Messages, receipt
from ...parsing.messages.envelopes import Documents
from ...sinks.discovery import OWN_TOPIC
from ..backlog import LONGEST_WAIT, BacklogDetector, QueueWatch
from ..source import SourceContext, SourceDown
from .buffering import BufferedClient, Publication
from .connection import Broker
from .liveness import LivenessProbe
from .session import MqttPosition
from .settings import MqttSettings

if TYPE_CHECKING:
    from .sparkplug import SparkplugHost

_LEAST_OUTAGE = 2.0  # seconds for which a broker does not answer
_SPARKPLUG = "spBv1.0/"
_MOST_MESSAGES, _MOST_BYTES = 1000, 16 * 2**20  # in one delivery


class MqttSource:
    keeps_backlog = True

    def __init__(self, settings: MqttSettings) -> None:
        self.mapping = self._settings = settings
        self._broker = Broker(settings)
        if any(topic.startswith(_SPARKPLUG) for topic in settings.topics):
            _sparkplug_host()

    def run(self, context: SourceContext) -> None:
        settings, lasting = self._settings, context.identity is not None
        name = settings.client_id or (f"stalewise{context.identity}" if lasting else None)
        client = BufferedClient(
            CallbackAPIVersion.VERSION2,
            name or f"stalewise{secrets.token_hex(7)}",
            clean_session=not lasting,
            reconnect_on_failure=False,
            manual_ack=True,
            clock=context.clock,
        )
        with self._broker.connected(client):
            _Subscription(client, settings, context).read()


class _Subscription:
    """One connection. A single thread reads, delivers and acknowledges, in that order."""

    def __init__(
        self, client: BufferedClient, settings: MqttSettings, context: SourceContext
    ) -> None:
        self._client, self._settings, self._context = client, settings, context
        self._subscribed = False
        self._position = MqttPosition(settings.topics)
        self._sparkplug: SparkplugHost | None = None
        self._liveness, self._backlog = (
            LivenessProbe(client, context.clock),
            QueueWatch(context.clock),
        )
        self._drain: BacklogDetector | None = None  # while messages come out of a queue
        self._began = time.monotonic()
        self._round_trip = 0.0
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe

    def read(self) -> None:
        while not self._context.stopping.is_set():
            failure = self._gather() or self._wait() or self._gather()
            self._note_pauses()
            if received := self._client.take(_MOST_MESSAGES):
                self._deliver(received)
            # At QoS 0 nothing is kept for a client that is away, so those say nothing of a queue.
            kept, full = sum(it.qos > 0 for it in received), len(received) == _MOST_MESSAGES
            if failure:
                raise SourceDown(f"{self._settings.url} closed the connection")
            if self._drain and self._drain.has_ended(_MOST_MESSAGES if full else kept):
                self._drain = None
            if self._subscribed:
                self._context.report_up(None if self._drain else self._liveness.watermark)

    def _note_pauses(self) -> None:
        """Messages pile up while this process, the broker or the network stands still."""
        own, watermark = self._backlog.look(), self._liveness.watermark
        silence = self._liveness.look(bool(self._client.received)) if self._subscribed else 0.0
        if silence > max(own, _LEAST_OUTAGE):
            self._context.report_outage(watermark)
        if max(own, silence) > LONGEST_WAIT and not self._drain:
            self._drain = BacklogDetector(max(own, silence), self._round_trip)

    def _wait(self) -> int:
        """Unlike the client's own loop, this adds no system calls to each acknowledgement."""
        client, socket = self._client, self._client.socket()
        if socket is not None and not client.received:
            events = selectors.EVENT_READ | selectors.EVENT_WRITE * client.want_write()
            with selectors.DefaultSelector() as selector:  # select() takes no descriptor past 1023
                selector.register(socket, events)
                selector.select(0.1)
        return client.loop_write() or client.loop_misc()

    def _gather(self) -> int:
        """Take all that has arrived, so that one write to disk serves many messages."""
        return self._client.gather(_MOST_MESSAGES, _MOST_BYTES)

    def _deliver(self, taken: list[Publication]) -> None:
        received, topics = taken, [message.topic.decode(errors="replace") for message in taken]
        if OWN_TOPIC.search("\n".join(topics)):  # the service's output is no reading
            kept = [not OWN_TOPIC.search(topic) for topic in topics]
            received, topics = list(compress(received, kept)), list(compress(topics, kept))
        payloads = [message.payload for message in received]
        decoded, position = self._decode_sparkplug(topics, payloads)
        self._context.deliver(
            Messages(
                payloads,
                lambda index: Envelope(topics[index], received[index].arrival, topics[index]),
                position,
                receipts=[receipt(b"%d %b %b" % (it.mid, it.topic, it.payload)) for it in received],
                retained=[message.retain for message in received],
                topical=True,
                queued=self._drain is not None,
                decoded=decoded,
            )
        )
        self._client.acknowledge(taken)

    def _decode_sparkplug(
        self, topics: list[str], payloads: list[bytes]
    ) -> tuple[Documents | None, str | None]:
        """The documents of any Sparkplug messages, and the position if births have changed it."""
        if not any(topic.startswith(_SPARKPLUG) for topic in topics):
            return None, None
        if not self._sparkplug:
            try:
                host = _sparkplug_host()
            except InputError as error:  # met under a wildcard, so the other topics go on
                return Documents([None] * len(topics), [""] * len(topics), [str(error)]), None
            publish = self._client.publish if self._settings.rebirth else None
            self._sparkplug = host(self._position, publish)
        now = self._context.clock()
        return self._sparkplug.decode(topics, payloads, now), self._sparkplug.new_position(now)

    def _on_connect(
        self, client: Client, _: None, flags: ConnectFlags, reason: ReasonCode, __: Any
    ) -> None:
        url, topics = self._settings.url, self._settings.topics
        if reason.is_failure:
            raise SourceDown(f"{url} refused the connection: {reason}")
        self._round_trip = min(time.monotonic() - self._began, LONGEST_WAIT)
        if flags.session_present:
            self._drain = BacklogDetector(math.inf, self._round_trip)
        if (stored := self._context.position()) is not None:
            position = MqttPosition.parse(stored)
            self._position.edge_nodes = position.edge_nodes
            if not flags.session_present:
                self._context.report_gap(
                    f"{url} has lost the session, and any messages queued in it."
                )
            elif dropped := set(position.topics) - set(topics):
                client.unsubscribe(sorted(dropped))
        client.subscribe([(topic, 1) for topic in topics])

    def _on_subscribe(self, _: Client, __: None, ___: int, reasons: list[Any], ____: Any) -> None:
        url, topics = self._settings.url, self._settings.topics
        for topic, reason in zip(topics, reasons, strict=False):
            if reason.is_failure:
                raise SourceDown(f"{url} refused the subscription to {topic}: {reason}")
        position = str(self._position)
        self._context.deliver(Messages([], lambda _: Envelope("", 0.0, ""), position))
        self._subscribed = True


def _sparkplug_host() -> type[SparkplugHost]:
    with needing_extra("sparkplug", "Reading Sparkplug B"):
        from .sparkplug import SparkplugHost
    return SparkplugHost
