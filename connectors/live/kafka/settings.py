"""What a user declares about Kafka."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import fields

from ...parsing.messages import MessageMapping
from ..addresses import brokers
from ..credentials import Secret, Tls
from ..source import PartitionContext, Source
from .registry import RegistrySettings

Name = Annotated[str, Meta(pattern=r"^[a-zA-Z0-9_-][a-zA-Z0-9._-]{0,199}\Z")]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
Version = Annotated[str, Meta(pattern=r"^[0-9]{1,2}(\.[0-9]{1,2}){1,2}\Z")]

_SCHEME = ("kafka", 9092, 9093)  # with its usual ports, plain and for TLS


class KafkaConnection(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str
    username: str | None = None
    password: Secret | None = None
    mechanism: Mechanism = "PLAIN"
    tls: Tls | None = None
    api_version: Version | None = None

    def __post_init__(self) -> None:
        if bool(self.username) != bool(self.password):
            raise ValueError("username and password go together")
        brokers(self.url, *_SCHEME)

    def client_options(self) -> dict[str, Any]:
        """What kafka-python's consumer and producer both take."""
        places, encrypted = brokers(self.url, *_SCHEME)
        encrypted = encrypted or self.tls is not None
        options: dict[str, Any] = {
            "bootstrap_servers": [f"[{h}]:{p}" if ":" in h else f"{h}:{p}" for h, p in places],
            "security_protocol": "SASL_" * bool(self.username)
            + ("SSL" if encrypted else "PLAINTEXT"),
            "bootstrap_timeout_ms": 5000,
            "reconnect_backoff_max_ms": 2000,
            "metrics_enabled": False,
        }
        if encrypted:
            options["ssl_context"] = (self.tls or Tls()).context()
        if self.password:
            options["sasl_mechanism"] = self.mechanism
            options["sasl_plain_username"] = self.username
            options["sasl_plain_password"] = self.password.reveal()
        if self.api_version:
            options["api_version"] = tuple(map(int, self.api_version.split(".")))
        return options


if TYPE_CHECKING:

    class _MappedConnection(MessageMapping, KafkaConnection, frozen=True, kw_only=True): ...

else:  # a Struct can inherit fields from one base only, so those of the second are copied
    _MappedConnection = msgspec.defstruct(
        "_MappedConnection",
        [(each.name, each.type, each.default) for each in fields(KafkaConnection)],
        bases=(MessageMapping,),
        namespace={"client_options": KafkaConnection.client_options},
        kw_only=True,
    )


class KafkaSettings(_MappedConnection, frozen=True, kw_only=True):
    topics: tuple[Name, ...] = ()
    pattern: str | None = None
    group: Name | None = None
    start: Literal["earliest", "latest"] = "earliest"
    expired_offset: Literal["stop", "skip"] = "stop"
    schema_registry: str | RegistrySettings | None = None
    session_timeout: Annotated[float, Meta(ge=1, le=300)] = 10.0  # seconds

    def __post_init__(self) -> None:
        MessageMapping.__post_init__(self)
        KafkaConnection.__post_init__(self)
        self.registry()
        if bool(self.topics) == bool(self.pattern):
            raise ValueError("give either topics or pattern")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"pattern is no regular expression: {error}") from error

    def registry(self) -> RegistrySettings | None:
        given = self.schema_registry
        return RegistrySettings(url=given) if isinstance(given, str) else given

    def open_source(self, name: str) -> Source[PartitionContext]:
        from .consumer import KafkaSource

        return KafkaSource(self)
