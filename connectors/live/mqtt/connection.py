"""Connecting to a broker, for the source and the sink alike."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol

from ..addresses import brokers
from ..credentials import Secret, Tls
from ..source import SourceDown

if TYPE_CHECKING:
    from paho.mqtt.client import Client

_KEEPALIVE = 20  # seconds
_SCHEME = ("mqtt", 1883, 8883)  # with its usual ports, plain and for TLS


class BrokerSettings(Protocol):
    @property
    def url(self) -> str: ...
    @property
    def username(self) -> str | None: ...
    @property
    def password(self) -> Secret | None: ...
    @property
    def tls(self) -> Tls | None: ...


def check_broker(settings: BrokerSettings) -> None:
    if len(brokers(settings.url, *_SCHEME).places) > 1:
        raise ValueError("url may name one broker")
    if settings.password and not settings.username:
        raise ValueError("a password needs a username")


class Broker:
    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        [self._place], encrypted = brokers(settings.url, *_SCHEME)
        self._tls = (settings.tls or Tls()).context() if encrypted or settings.tls else None

    @contextmanager
    def connected(self, client: Client) -> Generator[None]:
        """A failure of the network, also within the block, is raised as SourceDown."""
        settings = self._settings
        if settings.username:
            password = settings.password and settings.password.reveal()
            client.username_pw_set(settings.username, password)
        if self._tls:
            client.tls_set_context(self._tls)
        try:
            client.connect(*self._place, keepalive=_KEEPALIVE)
            yield
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "") or error
            raise SourceDown(f"{settings.url}: {cause}") from error
        finally:
            with suppress(OSError):
                client.disconnect()
