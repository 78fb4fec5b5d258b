"""The optional TOML file: the engine's settings and the service's."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from ..connectors.live.following import FollowSettings
from ..connectors.live.kafka.settings import KafkaSettings
from ..connectors.live.mqtt.settings import MqttSettings
from ..connectors.live.polling.ethereum import EthereumSettings
from ..connectors.live.polling.prometheus import PrometheusSettings
from ..connectors.live.polling.settings import PollSettings
from ..connectors.live.source import Source, SourceSettings
from ..connectors.parsing.messages import MessageMapping
from ..connectors.sinks.home_assistant import HomeAssistantSettings
from ..connectors.sinks.kafka import PublishSettings
from ..connectors.sinks.notify import NotifySettings, Receiver
from ..connectors.sinks.sink import Sink, SinkSettings, StateSink, StateSinkSettings
from ..pipeline.names import plain_name
from ..pipeline.readings import InputError
from ..pipeline.settings import FeedSettings, RoleSettings, Settings
from .settings_check import checked

LARGEST_CONFIG = 16 * 2**20

Kind = TypeVar("Kind")
Opened = TypeVar("Opened")


class ServiceSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    listen: str = "127.0.0.1:8471"
    public_url: Annotated[str, Meta(pattern=r"^https?://[^\s#?@]+\Z")] | None = None  # for links
    future_allowance: Annotated[float, Meta(ge=0)] = 300.0  # seconds
    reorder_allowance: Annotated[float, Meta(ge=0, le=86400)] = 0.0
    outage_allowance: Annotated[float, Meta(ge=0)] = 300.0
    checkpoint_every: Annotated[float, Meta(ge=0.05)] = 60.0
    expire_after: Annotated[float, Meta(gt=0)] = 30 * 86400.0  # inf for never
    shared_state: str | None = None  # a folder or URL for the checkpoints of Kafka partitions
    metric_feeds: tuple[str, ...] = ("*",)  # patterns of the feeds that get series of their own
    max_metric_feeds: Annotated[int, Meta(ge=0)] = 1000


class Config(Settings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each kind of source and of sink is one line here."""

    service: ServiceSettings = ServiceSettings()
    kafka: dict[str, KafkaSettings] = msgspec.field(default_factory=dict)
    mqtt: dict[str, MqttSettings] = msgspec.field(default_factory=dict)
    push: dict[str, MessageMapping] = msgspec.field(default_factory=dict)
    poll: dict[str, PollSettings] = msgspec.field(default_factory=dict)
    prometheus: dict[str, PrometheusSettings] = msgspec.field(default_factory=dict)
    ethereum: dict[str, EthereumSettings] = msgspec.field(default_factory=dict)
    follow: dict[str, FollowSettings] = msgspec.field(default_factory=dict)
    publish: PublishSettings | None = None
    notify: dict[str, NotifySettings] = msgspec.field(default_factory=dict)
    home_assistant: dict[str, HomeAssistantSettings] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for kind, named, name in (place.partition(".") for place in self.tables(msgspec.Struct)):
            if named and not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):  # it names a folder, too
                raise ValueError(f'{kind}."{name}": a name takes letters, digits, - and _')
        if sum(file.path == "-" for file in self.follow.values()) > 1:
            raise ValueError("follow: only one source can read standard input")
        for name, kafka in self.kafka.items():
            if self.publish and (topic := self.publish.read_by(kafka)):
                raise ValueError(
                    f"kafka.{name} would read {topic}, which [publish] writes. Narrow its topics"
                )

    def tables(self, kind: type[Kind]) -> dict[str, Kind]:
        """The service's tables of this type, by their place in the file, such as "poll.weather"."""
        found = {}
        for key in self.__struct_fields__[len(Settings.__struct_fields__) :]:
            value = getattr(self, key)
            named = value.items() if isinstance(value, dict) else ()
            found |= {key: value} | {f"{key}.{name}": table for name, table in named}
        return {place: table for place, table in found.items() if isinstance(table, kind)}

    @property
    def pollers(self) -> dict[str, PollSettings]:
        return self.tables(PollSettings)

    def open_sources(self) -> dict[str, Source[Any]]:
        from .sources.budgets import budget_of  # it imports the engine, which files need not await

        self._open(PollSettings, lambda table, _: budget_of(table))
        return self._open(SourceSettings, lambda table, name: table.open_source(name))

    def open_sinks(self) -> dict[str, Sink]:
        return self._open(SinkSettings, lambda table, _: table.open_sink())

    def open_state_sinks(self) -> dict[str, StateSink]:
        return self._open(StateSinkSettings, lambda table, name: table.open_state_sink(name))

    def open_receivers(self) -> dict[str, Receiver]:
        return self._open(NotifySettings, lambda table, _: table.open_receiver())

    def check_outputs(self) -> None:
        self.open_receivers()
        self.open_sinks()
        self.open_state_sinks()

    def _open(self, kind: type[Kind], opener: Callable[[Kind, str], Opened]) -> dict[str, Opened]:
        opened = {}
        for place, table in self.tables(kind).items():
            try:
                opened[place] = opener(table, place.partition(".")[2])
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
        return opened

    def stored_name(self, name: str) -> str:
        """A name as input spells it, so that a feed is found by the name that it was sent with."""
        return name if name in self.roles else plain_name(name)

    def with_budget(self, max_feeds: int | None) -> Config:
        """A budget from the command line wins over the file's."""
        return self if max_feeds is None else replace(self, max_feeds=max_feeds)

    def engine_settings(self, counters: Iterable[str] = ()) -> Settings:
        """The engine's part, with these patterns declared to be counters."""
        settings = Settings(**{name: getattr(self, name) for name in Settings.__struct_fields__})
        counting = {
            pattern: replace(self.feeds.get(pattern, FeedSettings()), counter=True)
            for pattern in counters
        }
        feeds = {plain_name(pattern): its for pattern, its in (self.feeds | counting).items()}
        roles = {name: _plainly_spelled(role) for name, role in self.roles.items()}
        groups = {
            name: replace(group, feeds=tuple(map(plain_name, group.patterns)))
            for name, group in self.groups.items()
        }
        return replace(settings, feeds=feeds, roles=roles, groups=groups)


def _plainly_spelled(role: RoleSettings) -> RoleSettings:
    """As input spells names, with no invisible marks."""
    feeds = {plain_name(name): rule for name, rule in role.feeds.items()}
    return replace(role, feeds=feeds, reference=role.reference and plain_name(role.reference))


def load_config(path: str | None) -> Config:
    """The file's settings, or the defaults if there is no file."""
    if path is None:
        return Config()
    with Path(path).open("rb") as file:
        content = file.read(LARGEST_CONFIG + 1)
    if len(content) > LARGEST_CONFIG:
        raise InputError(f"{path} is over {LARGEST_CONFIG >> 20} MiB, too large for settings.")
    try:
        return checked(tomllib.loads(content.decode("utf-8-sig")), Config)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
