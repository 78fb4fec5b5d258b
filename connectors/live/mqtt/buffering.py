"""Fewer system calls for paho, which makes three to read a message and one to acknowledge it."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from paho.mqtt.client import Client, MQTTMessage

_READ_AHEAD = 2**16
_CORK = getattr(socket, "TCP_CORK", None)  # Linux alone has it


class BufferedClient(Client):
    """For one connection."""

    _ahead = BytesIO()
    reads = 0  # that brought anything

    def _sock_recv(self, bufsize: int) -> bytes:
        if part := self._ahead.read(bufsize):
            return part
        self._ahead = BytesIO(super()._sock_recv(_READ_AHEAD))
        self.reads += 1
        return self._ahead.read(bufsize)

    def ping(self) -> None:
        self._send_pingreq()

    def acknowledge(self, messages: Iterable[MQTTMessage]) -> None:
        """In as few packets as they fit."""
        self._cork(True)
        for message in messages:
            self.ack(message.mid, message.qos)
        self._cork(False)

    def _cork(self, corked: bool) -> None:
        connection: Any = self.socket()
        if _CORK and connection:
            connection.setsockopt(socket.IPPROTO_TCP, _CORK, corked)
