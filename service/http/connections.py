"""Accepting HTTP connections, within a limit that leaves files for the state and the sources."""

from __future__ import annotations

import asyncio
import os
import socket
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

_MOST = 10_000
_SPARED = 0.5  # seconds in which a new connection can send its request
_PAUSE = 0.02


@dataclass(slots=True)
class _Connection:
    socket: socket.socket
    transport: asyncio.Transport
    since: float  # when it was accepted, or its last request began or ended
    request: web.Request | None = None


class Connections:
    """At the limit, the connection that has been idle longest makes room for a new one."""

    def __init__(self) -> None:
        files = os.sysconf("SC_OPEN_MAX") if os.name == "posix" else -1
        self._most = min(files // 2, _MOST) if files > 0 else _MOST
        self._open: OrderedDict[object, _Connection] = OrderedDict()  # by transport, oldest first
        self._draining = False

    async def accept(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol]
    ) -> None:
        """Until it is cancelled. asyncio's own server accepts without limit."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        listener.listen(socket.SOMAXCONN)
        with listener:
            while not self._draining:
                try:
                    client, _ = await loop.sock_accept(listener)
                    transport, _ = await loop.connect_accepted_socket(protocol, client)
                except OSError:  # the client has left, or the system is out of files for now
                    await asyncio.sleep(_PAUSE)
                    continue
                self._open[transport] = _Connection(client, transport, time.monotonic())
                while len(self._open) > self._most and not self._make_room():
                    await asyncio.sleep(_PAUSE)

    async def drain(self, listener: socket.socket) -> None:
        """Leave new connections in the socket's queue, and let those just accepted be served.

        Cancelling `accept` alone could drop one that it has already taken from the queue.
        """
        self._draining, end = True, time.monotonic() + _SPARED
        asyncio.get_running_loop().remove_reader(listener)
        await asyncio.sleep(_PAUSE)
        while (now := time.monotonic()) < end and any(
            each.socket.fileno() >= 0 and each.since > now - _SPARED for each in self._open.values()
        ):
            await asyncio.sleep(_PAUSE)

    @web.middleware
    async def track(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        transport = request.transport
        self._touch(transport, request)
        try:
            response = await handler(request)
            if self._draining:
                response.force_close()
            return response
        finally:
            self._touch(transport, None)

    def _touch(self, transport: object, request: web.Request | None) -> None:
        if connection := self._open.get(transport):
            connection.since, connection.request = time.monotonic(), request
            self._open.move_to_end(transport)

    def _make_room(self) -> bool:
        """A request that has arrived whole is always answered."""
        connections = self._open.values()
        if closed := [each.transport for each in connections if each.socket.fileno() < 0]:
            for transport in closed:
                del self._open[transport]
            return True
        idle = [each for each in connections if each.request is None]
        sending = (
            each for each in connections if each.request and not each.request.content.is_eof()
        )
        oldest = idle[0] if idle else next(sending, None)
        if oldest is None or oldest.since > time.monotonic() - _SPARED:
            return False
        del self._open[oldest.transport]
        oldest.transport.abort()
        return True
