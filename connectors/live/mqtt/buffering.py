"""Messages read and acknowledged in bulk. paho takes longer over one than the rest of the service.

paho keeps the connection, and gets every other packet. Only this file uses its insides.
https://docs.oasis-open.org/mqtt/mqtt/v3.1.1/mqtt-v3.1.1.html
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import msgspec
from paho.mqtt.client import PINGRESP, PUBACK, Client, MQTTMessage

_READ_AHEAD = 2**16
_PUBLISH, _AT_LEAST_ONCE, _RETAIN = 0x30, 0x02, 0x01  # of a packet's first byte
_KIND = 0xF4  # its type, and the bit of QoS 2
_SIGN_OF_LIFE = bytes([PINGRESP, 0])  # paho's keepalive would take a busy link for a silent one
_acknowledgement = struct.Struct(">BBH").pack


class Publication(msgspec.Struct, gc=False):
    topic: bytes
    payload: bytes
    mid: int
    qos: int
    retain: bool
    arrival: float = 0.0


class BufferedClient(Client):
    """For one connection, in MQTT 3.1.1."""

    def __init__(self, *arguments: Any, clock: Callable[[], float], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.received: list[Publication] = []
        self.reads = 0  # that brought anything
        self._clock, self._bytes = clock, 0
        self._partial, self._for_paho = bytearray(), BytesIO()
        self._unread = 0  # bytes of those for paho
        self.on_message = self._on_exactly_once

    def gather(self, most_messages: int, most_bytes: int) -> int:
        """Read all that has arrived, or enough. Gives paho's code for a failure."""
        while self._unread or (len(self.received) < most_messages and self._bytes < most_bytes):
            before = self.reads, self._unread
            if (failure := self.loop_read()) or (self.reads, self._unread) == before:
                return failure
        return 0

    def take(self, most: int) -> list[Publication]:
        taken, self.received = self.received[:most], self.received[most:]
        self._bytes = sum(len(each.payload) for each in self.received)
        return taken

    def acknowledge(self, messages: Sequence[Publication]) -> None:
        if packets := [_acknowledgement(PUBACK, 2, each.mid) for each in messages if each.qos == 1]:
            self._packet_queue(PUBACK, b"".join(packets), 0, 1)
        for each in messages:
            if each.qos == 2:
                self.ack(each.mid, each.qos)

    def ping(self) -> None:
        self._send_pingreq()

    def _sock_recv(self, bufsize: int) -> bytes:
        if not self._unread:
            if not (fresh := super()._sock_recv(_READ_AHEAD)):
                return fresh
            self.reads += 1
            self._partial += fresh
            messages, others, used = split_packets(self._partial)
            del self._partial[:used]
            for message in messages:
                message.arrival = self._clock()
            self.received += messages
            self._bytes += used
            others += _SIGN_OF_LIFE
            self._for_paho, self._unread = BytesIO(others), len(others)
        part = self._for_paho.read(bufsize)
        self._unread -= len(part)
        return part

    def _on_exactly_once(self, _: Client, __: None, it: MQTTMessage) -> None:
        """Only a session that another program began has these."""
        content = it.topic.encode(), bytes(it.payload)
        self.received.append(Publication(*content, it.mid, it.qos, it.retain, self._clock()))


def split_packets(stream: bytearray) -> tuple[list[Publication], bytes, int]:
    """The messages at QoS 0 and 1, the other packets, and the bytes that whole packets took."""
    messages, others, at, size = [], [], 0, len(stream)
    view = b""
    while at + 1 < size:
        kind, length, start = stream[at], stream[at + 1], at + 2
        if length > 0x7F:
            length, start = _long_length(stream, at + 1)
        if (end := start + length) > size:
            break
        view = view or bytes(stream)  # only now, or a huge message would be copied at each read
        if kind & _KIND == _PUBLISH:
            qos = (kind & _AT_LEAST_ONCE) >> 1
            past_topic = start + 2 + (view[start] << 8 | view[start + 1]) if length > 1 else end + 1
            if (body := past_topic + 2 * qos) > end:
                raise ConnectionError("a message is shorter than its topic")
            mid = qos and view[past_topic] << 8 | view[past_topic + 1]
            topic = view[start + 2 : past_topic]
            messages.append(Publication(topic, view[body:end], mid, qos, kind & _RETAIN > 0))
        else:
            others.append(view[at:end])
        at = end
    return messages, b"".join(others), at


def _long_length(stream: bytearray, at: int) -> tuple[int, int]:
    """A length in up to four bytes of seven bits, and its end, which may be past the stream."""
    length, digits = 0, stream[at : at + 4]
    for place, digit in enumerate(digits):
        length |= (digit & 0x7F) << 7 * place
        if digit < 0x80:
            return length, at + place + 1
    if len(digits) == 4:
        raise ConnectionError("a packet's length is malformed")
    return 0, len(stream) + 1
