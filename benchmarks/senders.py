"""Senders that cost little, since they share the machine with what is measured."""

from __future__ import annotations

import socket
from collections.abc import Callable, Sequence
from http.client import HTTPConnection
from itertools import cycle

import confluent_kafka

from .running import Message

Send = Callable[[Sequence[Message]], None]


def http_sender(address: str) -> Send:
    connection = HTTPConnection(address, timeout=60)

    def send(messages: Sequence[Message]) -> None:
        body = b"\n".join(payload for _, payload in messages)
        connection.request("POST", "/readings", body, {"Content-Type": "application/x-ndjson"})
        answer = connection.getresponse()
        if (text := answer.read()) and answer.status != 200:
            raise ConnectionError(text)

    return send


def kafka_sender(address: str, topic: str) -> Send:
    producer = confluent_kafka.Producer({"bootstrap.servers": address, "log_level": 0})

    def send(messages: Sequence[Message]) -> None:
        for feed, payload in messages:
            producer.produce(topic, payload, feed)
        producer.flush(60)

    return send


def mqtt_sender(port: int) -> Send:
    """QoS 1 in MQTT 3.1.1, written out here because paho sends no faster than it receives."""
    connection, ids = socket.create_connection(("127.0.0.1", port)), cycle(range(1, 2**16))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00")
    acknowledgements = connection.makefile("rb")
    acknowledgements.read(4)

    def packet(feed: str, payload: bytes) -> bytes:
        topic = f"bench/{feed}".encode()
        content = len(topic).to_bytes(2) + topic + next(ids).to_bytes(2) + payload
        high, low = divmod(len(content), 128)
        return bytes([0x32, low + 128, high] if high else [0x32, low]) + content

    def send(messages: Sequence[Message]) -> None:
        for first in range(0, len(messages), 1000):
            some = messages[first : first + 1000]
            connection.sendall(b"".join(packet(*message) for message in some))
            acknowledgements.read(4 * len(some))

    return send
